package processor

import (
	"unsafe"

	"weir/message/clock"
	"weir/processor/paged"
	"weir/processor/step"
	"weir/window"
)

// stage is a step in its place in a table. It keeps what the engine knows of each group there.
type stage struct {
	step.Step
	engine *Engine
	table  *table
	// position counts from 0 among the table's stages; place is for people.
	position int
	place    Place
	traits   step.Traits
	slots    paged.List[slot]
	// calendar is set if the step's deadlines follow the wall clock.
	calendar *window.Cron
	// clocks is set if the step goes by the messages' own times.
	clocks *deviceClocks
	// suspect is the suspected copy that the step is taking, if it is.
	suspect suspect
	// undecided counts the first groups, whose waiting messages a gate has yet to pass or block.
	undecided int
	// lent is the turn that the step has been handed.
	lent turn
}

// slot is a group's held messages and timer in one stage.
type slot struct {
	held heldList
	// timer is one more than the position in the timer queue, or zero.
	timer int32
	// saved counts the leading held messages that are in the saved state already.
	saved int32
}

// addSteps puts urgent behind the steps that decide what is a reading, and ahead of the others.
func (t *table) addSteps(spec *Spec) {
	t.screens = spec.Screens()
	add := func(from, to int) {
		for i := from; i < to; i++ {
			t.addStage(spec.Steps[i].Spec, spec.Steps[i].Start(), Place{Kind: spec.Steps[i].Kind, Number: i + 1})
		}
	}
	add(0, t.screens)
	if spec.Urgent != nil {
		urgent := spec.Urgent.Start()
		for _, countdown := range urgent.Alarms.Countdowns() {
			t.addStage(countdown, countdown.Start(), Place{})
		}
		t.addStage(spec.Urgent, urgent, Place{})
		t.alarms = urgent.Alarms
	}
	add(t.screens, len(spec.Steps))
}

// keepsAlarms reports whether the stage is urgent, or one of its countdowns.
func (s *stage) keepsAlarms() bool { return s.Alarms != nil || s.Countdown != nil }

func (t *table) addStage(spec step.Spec, started step.Step, place Place) {
	s := &stage{Step: started, engine: t.engine, table: t, position: len(t.stages), place: place, traits: spec.Traits()}
	t.stages = append(t.stages, s)
	if s.Switch != nil && t.engine.options.Live {
		s.Switch.Doubt()
	}
	t.width += int(unsafe.Sizeof(slot{})) + s.Width()
	if own := t.pipeline.spec.Time; own != nil && s.traits.FollowsTime {
		s.clocks = &deviceClocks{wait: own.Wait}
		t.width += int(unsafe.Sizeof(deviceClock{}))
	} else if s.traits.Schedule != nil {
		s.calendar = &window.Cron{Schedule: s.traits.Schedule}
	}
}

func (s turn) slot() *slot { return s.slots.At(s.row) }

func (s *stage) add() {
	s.slots.Grow()
	s.Add()
	if s.clocks != nil {
		s.clocks.Grow()
	}
}

func (s turn) remove() {
	row := s.row
	s.slots.Remove(row)
	s.Remove(row)
	if s.clocks != nil {
		s.clocks.Remove(row)
	}
	if row < s.slots.Len() && s.Timing() {
		s.timer().row = int32(row)
	}
}

func (s turn) remembers() bool {
	slot := s.slot()
	return slot.timer != 0 || slot.held.first != nil || s.Remembers(s.row)
}

// take gives the step a message, after what is due in it by then.
func (s turn) take(m *step.Item) step.Fate {
	e, row := s.engine, s.row
	for e.timers.dueBy(e.now.Steady) && s.Timing() && s.timer().at <= e.now.Steady {
		s.ring()
		if s.traits.Copies > 0 && e.exhausted() {
			break
		}
	}
	if fate, spared := s.screenCopy(m); spared {
		return fate
	}
	if s.clocks != nil {
		s.follow(m)
	}
	before := s.Size(row)
	s.suspect = suspect{Suspicion: m.Suspicion}
	fate := s.Take(s.lend(), row, *m)
	s.suspect = suspect{}
	s.recharge(before)
	if s.clocks != nil && s.remembers() {
		s.Changed()
	}
	return fate
}

// recharge accounts for a change in the size of the step's state.
func (s turn) recharge(before int) { s.engine.heldBytes += int64(s.Size(s.row) - before) }

// ring is called when the timer has run out.
func (s turn) ring() {
	if s.table.pipeline.input().deaf && s.heedsSilence() {
		s.placeTimer(clock.Never, s.timer().order)
		return
	}
	if at, awaits := s.awaitsVerdict(); awaits {
		s.placeTimer(max(at, s.engine.now.Steady)+1, s.timer().order)
		return
	}
	s.expire()
}

// awaitsVerdict reports whether a screen holds a message which may yet end the silence that the stage counts, and until when.
func (s turn) awaitsVerdict() (until clock.Steady, awaits bool) {
	if s.Countdown == nil || s.Countdown.Silent == 0 {
		return 0, false
	}
	for _, stage := range s.table.stages[:s.table.screens] {
		if screen := s.group().in(stage); screen.Timing() && screen.timer().at != clock.Never {
			return screen.timer().at, true
		}
	}
	return 0, false
}

func (s turn) expire() {
	due := s.timer().at - s.timerShift()
	if s.clocks != nil {
		due = s.goOff()
	}
	s.StopTimer()
	before := s.Size(s.row)
	s.Expire(s.lend(), s.row, due)
	s.recharge(before)
}

// release passes on what the step holds, and makes it forget the group.
func (s turn) release() {
	before := s.Size(s.row)
	s.Release(s.lend(), s.row)
	s.recharge(before)
	s.reset()
}

// reset makes the step forget the group, dropping what it still holds.
func (s turn) reset() {
	for s.Holds() > 0 {
		s.takeOut(s.index(0))
	}
	s.StopTimer()
	s.forget()
}

func (s turn) forget() {
	before := s.Size(s.row)
	s.Forget(s.row)
	s.recharge(before)
	s.Changed()
}
