package clock

import (
	"sync/atomic"
	"time"
)

// stepThreshold separates a set clock from the jitter between reading two clocks.
const stepThreshold = 20 * time.Millisecond

// System reads the machine's clocks. It is safe for concurrent use.
type System struct {
	started time.Time
	origin  Steady
	skew    atomic.Int64
	wall    func() time.Time
}

// NewSystem continues the timeline that was saved at the given instant; the zero
// Instant starts a new one. Wall time comes from wall, normally time.Now.
func NewSystem(saved Instant, wall func() time.Time) *System {
	started := time.Now()
	resumed := saved.Resume(wall())
	s := &System{started: started, origin: resumed.Steady, wall: wall}
	s.skew.Store(int64(resumed.Skew))
	return s
}

// Steady returns the present steady time.
func (s *System) Steady() Steady { return s.origin.Add(time.Since(s.started)) }

// Now returns the present instant.
func (s *System) Now() Instant {
	for {
		steady := s.Steady()
		skew := time.Duration(s.wall().UnixNano() - int64(steady))
		known := time.Duration(s.skew.Load())
		if (skew - known).Abs() < stepThreshold {
			return Instant{Steady: steady, Skew: known}
		}
		// Being descheduled between the two readings looks like a step too.
		if s.Steady().Sub(steady) < stepThreshold/4 {
			s.skew.Store(int64(skew))
			return Instant{Steady: steady, Skew: skew}
		}
	}
}
