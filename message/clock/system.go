package clock

import (
	"sync/atomic"
	"time"
)

// stepThreshold separates a set clock from the jitter between reading two clocks.
const stepThreshold = 20 * time.Millisecond

// Source is a machine's two clocks.
type Source struct {
	// Elapsed is the time since any fixed moment. It never steps.
	Elapsed func() time.Duration
	Wall    func() time.Time
}

// Machine returns this machine's clocks.
func Machine() Source {
	started := time.Now()
	return Source{func() time.Duration { return time.Since(started) }, time.Now}
}

// System keeps Weir's timeline on a machine's clocks. It is safe for concurrent use.
type System struct {
	source Source
	origin Steady
	skew   atomic.Int64
}

// NewSystem continues the timeline that was saved at the given instant; the zero Instant starts a new one.
func NewSystem(saved Instant, source Source) *System {
	elapsed := source.Elapsed()
	resumed := saved.Resume(source.Wall())
	s := &System{source: source, origin: resumed.Steady - Steady(elapsed)}
	s.skew.Store(int64(resumed.Skew))
	return s
}

// Steady returns the present steady time.
func (s *System) Steady() Steady { return s.origin.Add(s.source.Elapsed()) }

// Now returns the present instant.
func (s *System) Now() Instant {
	for {
		steady := s.Steady()
		skew := time.Duration(s.source.Wall().UnixNano() - int64(steady))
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
