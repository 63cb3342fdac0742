package processor

import (
	"slices"

	"weir/message/clock"
)

// StopListening says that no input has reached the engine since the given time, nor
// will until StartListening. A device is not silent just because nobody hears it, so
// meanwhile no timer goes off that takes it for that.
func (e *Engine) StopListening(since clock.Steady) {
	if !e.deaf {
		e.deaf, e.deafSince = true, since
		e.journal.noteListening(e)
	}
}

// StartListening says that input reaches the engine again.
func (e *Engine) StartListening(now clock.Instant) {
	if !e.deaf {
		return
	}
	e.Skip(now)
	e.deaf = false
	e.journal.noteListening(e)
	for _, t := range e.tables() {
		for _, s := range t.stages {
			for t.row = 0; s.heedsSilence() && t.row < t.groups.Len(); t.row++ {
				if s.Timing() && s.postpone() {
					e.journal.note(t, t.row, true)
				}
			}
		}
	}
}

// heedsSilence reports whether the step's timer goes off because a device has sent nothing.
func (s *stage) heedsSilence() bool { return s.traits.CountsSilence || s.clocks != nil }

// postpone leaves the deaf time out of a silence that is counted. Any other deadline
// on a device's clock gives the backlog, which may well set it off, its wait to arrive.
func (s *stage) postpone() (moved bool) {
	e := s.engine
	if s.clocks == nil {
		s.Postpone(s, s.table.row, min(e.deafSince, e.now.Steady))
		return true
	}
	c := s.clock()
	if s.traits.CountsSilence {
		c.reached += max(0, e.now.Steady-max(e.deafSince, c.reached))
	}
	c.reached += max(0, e.now.Steady.Add(s.clocks.wait)-s.deviceDeadline())
	if moved = s.timer().at != s.deviceDeadline(); moved {
		s.placeTimer(s.deviceDeadline(), s.timer().order)
	}
	return moved
}

func (e *Engine) countsSilence() bool {
	return slices.ContainsFunc(e.running, func(p *pipeline) bool {
		return slices.ContainsFunc(p.groups.stages, func(s *stage) bool { return s.traits.CountsSilence })
	})
}
