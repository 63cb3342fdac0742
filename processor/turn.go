package processor

import (
	"fmt"
	"time"
	"unsafe"

	"weir/message/clock"
	"weir/message/ref"
	"weir/processor/step"
)

// turn is one group's place in one stage. It is the step's Turn, and keeps the accounts as the step acts.
type turn struct {
	*stage
	row int
}

func (s turn) group() group { return s.table.at(s.row) }

// lend returns the turn for the step, without the allocation that making an interface of it would take.
func (s turn) lend() step.Turn {
	s.lent = s
	return &s.lent
}

func (s turn) Now() clock.Instant {
	if s.clocks != nil {
		return clock.Instant{Steady: s.clock().now}
	}
	if s.byListening() {
		return clock.Instant{Steady: s.table.pipeline.input().listened(s.engine.now.Steady)}
	}
	return s.engine.now
}

func (s *stage) Wall() time.Time { return s.engine.now.Wall().In(s.engine.zone) }

func (s turn) Group() int { return s.row }

func (s *stage) Fields() *ref.Reader { return &s.engine.fields }

func (s *stage) Scale() float64 { return max(1, min(s.engine.scale, s.table.pipeline.spec.MaxScale)) }

func (s *stage) Explains() bool { return s.engine.options.Trace && !s.engine.options.Brief }

func (s turn) Changed() { s.group().record().changed = true }

func (s turn) Pass(m step.Item, why string) step.Fate {
	if why != "" {
		m.Why = why
	}
	if held := &s.slot().held; held.leaving() > 0 {
		m.Copies = 0
		s.Hold(0, m)
		held.exit().messages++
		return step.Held
	}
	return s.handOn(&m)
}

func (s turn) handOn(m *step.Item) step.Fate {
	s.engine.spend(len(m.Payload))
	m.Copies = 0
	return s.group().deliver(s.position+1, m)
}

func (s turn) PassFirst(n int, why string) {
	for ; n > 0 && s.traits.Copies == 0 && !s.isLeaving() && !s.Exhausted(); n-- {
		s.Pass(s.Unhold(0), why)
	}
	if n > 0 {
		s.letLeave(n, why)
	}
}

func (s *stage) Exhausted() bool { return s.engine.exhausted() }

func (s turn) Block(m step.Item, why string) step.Fate {
	return s.group().block(&m, s.place, why)
}

func (s turn) Fail(m step.Item, fault ref.Fault) step.Fate {
	return s.table.pipeline.fail(&m, s.place, fault)
}

func (s turn) Announce(m step.Item, news step.News) {
	p := s.table.pipeline
	p.counters.Urgent++
	if news != step.Warning {
		p.publishIfPossible(PublishUrgent, p.spec.ClearTo, &m)
	}
	if news != step.AllClear || len(p.spec.ClearTo) == 0 {
		p.publishIfPossible(PublishUrgent, p.spec.UrgentTo, &m)
	}
}

func (s turn) NoteAlarm(name fmt.Stringer, on bool, at clock.Steady) {
	if !s.engine.options.Trace {
		return
	}
	kind := AlarmEnded
	if on {
		kind = AlarmStarted
	}
	s.group().reportFate(kind, &step.Item{Time: at}, Place{}, name.String())
}

func (s *stage) Copied() { s.table.pipeline.counters.Copies++ }

func (s turn) Hold(i int, m step.Item) step.Fate {
	s.suspect.clearIfStandingIn(&m)
	s.group().trace(Held, &m, s.place, "")
	s.putIn(s.index(i), s.engine.packer.pack(&m))
	return step.Held
}

// index returns where in the list the step's i-th message is.
func (s turn) index(i int) int { return s.slot().held.leaving() + i }

func (s turn) Holds() int { return s.slot().held.len() - s.slot().held.leaving() }

func (s turn) Due(i int) clock.Steady { return s.slot().held.at(s.index(i)).head().Due }

func (s turn) Unhold(i int) step.Item {
	item := s.takeOut(s.index(i))
	s.engine.packer.discard(item)
	return item.unpack()
}

func (s turn) BlockHeld(i int, why string) {
	p := s.table.pipeline
	s.engine.spendOverhead()
	s.suspect.displace(s.slot().held.at(s.index(i)))
	if s.engine.options.Trace || len(p.spec.BlockedTo) > 0 {
		s.Block(s.Unhold(i), why)
		return
	}
	item := s.takeOut(s.index(i))
	s.engine.packer.discard(item)
	p.counters.countBlocked(item.payloadLength())
}

func (s turn) putIn(i int, item packed) {
	slot := s.slot()
	slot.held.insert(i, item)
	slot.saved = min(slot.saved, int32(i))
	s.table.pipeline.held++
	s.engine.heldBytes += slot.held.charge(item)
	s.Changed()
}

func (s turn) takeOut(i int) packed {
	slot := s.slot()
	if i > 0 && slot.saved > maxListed {
		slot.saved = 0 // a record can only say that a long list has lost its first
	} else if i < int(slot.saved) {
		slot.saved--
	}
	s.table.pipeline.held--
	s.engine.heldBytes -= slot.held.charge(slot.held.at(i))
	s.Changed()
	return slot.held.remove(i)
}

func (s turn) Timing() bool { return s.slot().timer != 0 }

func (s turn) timer() *timer { return &s.engine.timers[s.slot().timer-1] }

func (s turn) SetTimer(at clock.Steady) {
	if s.clocks != nil {
		if s.Timing() && s.clock().due == at {
			return
		}
		s.clock().due = at
		at = s.deviceDeadline()
	}
	at += s.timerShift()
	s.engine.sequence++
	s.placeTimer(at, s.engine.sequence)
}

func (s turn) placeTimer(at clock.Steady, order uint64) {
	e, t := s.engine, timer{at: at, order: order, stage: s.stage, row: int32(s.row)}
	s.Changed()
	if slot := s.slot(); slot.timer != 0 {
		e.timers.replace(int(slot.timer-1), t)
		return
	}
	e.timers.push(t)
	s.countTimer(1)
}

func (s turn) StopTimer() {
	if slot := s.slot(); slot.timer != 0 {
		s.engine.timers.remove(int(slot.timer - 1))
		s.countTimer(-1)
		s.Changed()
	}
}

func (s *stage) countTimer(more int) {
	s.engine.heldBytes += int64(more * int(unsafe.Sizeof(timer{})))
	if s.calendar != nil {
		s.engine.wallTimers += more
	}
}
