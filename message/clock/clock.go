// Package clock names the two kinds of time that Weir keeps apart: the steady
// time that durations are measured in, and the wall time that calendars follow.
package clock

import (
	"math"
	"time"
)

// Steady is a point, in nanoseconds, on a timeline that never steps. It carries
// on across restarts, so it can be stored.
type Steady int64

// Never is the deadline of something that is not due.
const Never Steady = math.MaxInt64

// Add returns s+d for d >= 0, saturating instead of overflowing.
func (s Steady) Add(d time.Duration) Steady {
	if sum := s + Steady(d); sum >= s {
		return sum
	}
	return Never
}

// Sub returns the time from earlier to s.
func (s Steady) Sub(earlier Steady) time.Duration { return time.Duration(s - earlier) }

// Instant is one moment on both clocks.
type Instant struct {
	Steady Steady
	// Skew is wall time minus steady time. It changes only when the system
	// clock is set.
	Skew time.Duration
}

// At returns the instant at t on a virtual clock that is never set.
func At(t time.Time) Instant { return Instant{Steady: Steady(t.UnixNano())} }

// Wall returns the instant's wall time, in UTC.
func (i Instant) Wall() time.Time { return time.Unix(0, int64(i.Steady)+int64(i.Skew)).UTC() }

// When returns the steady time at which the wall clock will show t, if nobody sets it.
func (i Instant) When(t time.Time) Steady { return Steady(t.UnixNano() - int64(i.Skew)) }

// Resume returns the instant at which a timeline saved at i goes on when the wall
// clock shows wall. Downtime counts as elapsed; a clock that went back counts as none.
func (i Instant) Resume(wall time.Time) Instant {
	steady := max(i.Steady, i.When(wall))
	return Instant{Steady: steady, Skew: time.Duration(wall.UnixNano() - int64(steady))}
}
