// Package window says when a window closes: after a time, at a length, or on a
// Quartz cron schedule. It sees no payload, reads no clock and keeps no groups.
package window

import (
	"time"

	"weir/message/clock"
)

// Rule is one kind of window. The caller keeps each group's deadline and count.
type Rule interface {
	// Open returns the deadline of a window whose first message arrives at now.
	Open(now clock.Instant) (at clock.Steady, kind Deadline)
	// Full reports whether a window closes on its count-th message.
	Full(count int64) bool
	// Follow returns the deadline of the window that starts by itself when one
	// with messages closes at its deadline, if the rule has such a window.
	Follow(closed clock.Steady) (at clock.Steady, follows bool)
}

// Deadline says whether time closes a window.
type Deadline uint8

// The kinds of deadline.
const (
	// Timed windows close at the returned time.
	Timed Deadline = iota
	// Untimed windows wait for their length.
	Untimed
	// Ended means that no window can open any more.
	Ended
)

// Time is a window of fixed duration. Windows follow back to back, without drift.
type Time time.Duration

// Open implements Rule.
func (t Time) Open(now clock.Instant) (clock.Steady, Deadline) {
	return now.Steady.Add(time.Duration(t)), Timed
}

// Full implements Rule.
func (Time) Full(int64) bool { return false }

// Follow implements Rule.
func (t Time) Follow(closed clock.Steady) (clock.Steady, bool) {
	return closed.Add(time.Duration(t)), true
}

// Length is a window of Count messages. A Timeout above zero closes it that long
// after its first.
type Length struct {
	Count   int64
	Timeout time.Duration
}

// Open implements Rule.
func (l Length) Open(now clock.Instant) (clock.Steady, Deadline) {
	if l.Timeout == 0 {
		return 0, Untimed
	}
	return now.Steady.Add(l.Timeout), Timed
}

// Full implements Rule.
func (l Length) Full(count int64) bool { return count >= l.Count }

// Follow implements Rule.
func (Length) Follow(clock.Steady) (clock.Steady, bool) { return 0, false }

// Cron is a window that closes at a schedule's next time on the wall clock.
type Cron struct {
	Schedule *Schedule
	// No time of the schedule lies between asked and next, which spares most
	// groups the search.
	asked, next time.Time
}

// Open implements Rule.
func (c *Cron) Open(now clock.Instant) (clock.Steady, Deadline) {
	wall := now.Wall()
	if c.asked.IsZero() || wall.Before(c.asked) || (!c.next.IsZero() && !wall.Before(c.next)) {
		c.asked, c.next = wall, c.Schedule.Next(wall)
	}
	if c.next.IsZero() {
		return 0, Ended
	}
	return now.When(c.next), Timed
}

// Full implements Rule.
func (*Cron) Full(int64) bool { return false }

// Follow implements Rule.
func (*Cron) Follow(clock.Steady) (clock.Steady, bool) { return 0, false }
