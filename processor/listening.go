package processor

import (
	"slices"

	"weir/message"
	"weir/message/clock"
)

// StopListening says that no input from a side has reached the engine since the given time, nor
// will until StartListening. A device is not silent just because nobody hears it, so
// meanwhile no timer goes off that takes it for that.
func (e *Engine) StopListening(side message.Side, since clock.Steady) {
	if in := &e.inputs[side]; !in.deaf {
		in.deaf, in.deafSince = true, since
		e.journal.noteListening(e, side)
		e.shiftTimers(in)
	}
}

// StartListening says that input from a side reaches the engine again.
func (e *Engine) StartListening(side message.Side, now clock.Instant) {
	in := &e.inputs[side]
	if !in.deaf {
		return
	}
	e.Skip(now)
	in.deaf = false
	if e.countsSilence(side) { // or nothing would store it
		in.missed += max(0, e.now.Steady-in.deafSince)
	}
	e.journal.noteListening(e, side)
	e.shiftTimers(in)
	for _, t := range e.tables() {
		for _, s := range t.stages {
			if t.pipeline.input() == in && s.heedsSilence() {
				s.postponeAll()
			}
		}
	}
}

// listened returns the time on a clock that stands still while no input comes.
func (in *input) listened(now clock.Steady) clock.Steady {
	if in.deaf {
		now = min(now, in.deafSince)
	}
	return now - in.missed
}

func (s *stage) byListening() bool { return s.traits.ByListening && s.clocks == nil }

// timerShift is what turns a time on the step's clock into one in the engine's queue.
func (s *stage) timerShift() clock.Steady {
	if s.byListening() {
		return s.table.pipeline.input().shift
	}
	return 0
}

// shiftTimers moves those that go by listening: out of reach while no input comes, and then back. They
// are stored on their own clock, so no group changes. While they are being restored, they stay on it.
func (e *Engine) shiftTimers(in *input) {
	const outOfReach = 1 << 61
	shift := in.missed
	if in.deaf {
		shift += outOfReach
	}
	if e.restoration != nil || shift == in.shift {
		return
	}
	moved := false
	for i := range e.timers {
		if t := &e.timers[i]; t.stage.byListening() && t.stage.table.pipeline.input() == in {
			t.at, moved = t.at+shift-in.shift, true
		}
	}
	in.shift = shift
	if moved {
		e.timers.reorder()
	}
}

// heedsSilence reports whether the step's timer must be postponed group by group, since it goes off because a device has sent nothing.
func (s *stage) heedsSilence() bool {
	return (s.traits.CountsSilence && !s.byListening()) || s.clocks != nil
}

func (s *stage) postponeAll() {
	for row := range s.table.groups.Len() {
		g := s.table.at(row)
		if !g.in(s).Timing() {
			continue
		}
		if moved := g.in(s).postpone(); moved {
			s.engine.journal.note(g, true)
		}
	}
}

// postpone leaves the deaf time out of a silence that is counted. Any other deadline
// on a device's clock gives the backlog, which may well set it off, its wait to arrive.
func (s turn) postpone() (moved bool) {
	e, deafSince := s.engine, s.table.pipeline.input().deafSince
	if s.clocks == nil {
		s.Postpone(s.lend(), s.row, min(deafSince, e.now.Steady))
		return true
	}
	c := s.clock()
	if s.traits.CountsSilence {
		c.reached += max(0, e.now.Steady-max(deafSince, c.reached))
	}
	c.reached += max(0, e.now.Steady.Add(s.clocks.wait)-s.deviceDeadline())
	moved = s.timer().at != s.deviceDeadline()
	if moved {
		s.placeTimer(s.deviceDeadline(), s.timer().order)
	}
	return moved
}

func (e *Engine) countsSilence(side message.Side) bool {
	return slices.ContainsFunc(e.running, func(p *pipeline) bool {
		return p.spec.Direction.Source() == side && slices.ContainsFunc(p.groups.stages, func(s *stage) bool { return s.traits.CountsSilence })
	})
}
