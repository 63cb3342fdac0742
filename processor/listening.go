package processor

import (
	"math"
	"slices"

	"weir/message/clock"
)

// never is the deadline of a timer that stands still.
const never clock.Steady = math.MaxInt64

// StopListening says that no input has reached the engine since the given time, nor
// will until StartListening. A device is not silent just because nobody hears it, so
// the steps that count silence leave that time out.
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
			for t.row = 0; s.traits.CountsSilence && t.row < t.groups.Len(); t.row++ {
				if s.Timing() {
					s.postpone()
					e.journal.note(t, t.row, true)
				}
			}
		}
	}
}

func (s *stage) postpone() {
	e := s.engine
	if s.clocks == nil {
		s.Postpone(s, s.table.row, min(e.deafSince, e.now.Steady))
		return
	}
	c := s.clock()
	c.reached += max(0, e.now.Steady-max(e.deafSince, c.reached))
	s.placeTimer(s.deviceDeadline(), s.timer().order)
}

func (e *Engine) countsSilence() bool {
	return slices.ContainsFunc(e.pipelines, func(p *pipeline) bool {
		return slices.ContainsFunc(p.groups.stages, func(s *stage) bool { return s.traits.CountsSilence })
	})
}
