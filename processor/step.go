package processor

import (
	"errors"
	"time"

	"weir/config"
	"weir/message/clock"
	"weir/window"
)

// step is the behaviour of one kind of step. Its state for a group is in the
// cursor's slot, and every message that it takes ends in the cursor's pass, block
// or fail, at once or after being held.
type step interface {
	take(c cursor, m item)
	// expire is called when the slot's timer, set for due, has run out.
	expire(c cursor, due clock.Steady)
}

// releaser is a step that does not simply pass what it holds when released early.
type releaser interface{ release(c cursor) }

// untimed is embedded by steps that set no timer.
type untimed struct{}

func (untimed) expire(cursor, clock.Steady) {}

// stage is a step in its place in a pipeline.
type stage struct {
	step
	place Place
	// cron is set for a step whose deadlines follow the wall clock.
	cron *window.Cron
}

func (p *pipeline) newStage(spec config.Step) (stage, error) {
	var s stage
	var err error
	switch {
	case spec.Window != nil:
		s.step, s.cron, err = newWindow(spec.Window)
	case spec.Throttle != nil:
		s.step, err = newThrottle(spec.Throttle)
	case spec.Debounce != nil:
		s.step = debounce(*spec.Debounce)
	case spec.Deadband != nil:
		s.step, err = newDeadband(spec.Deadband)
	case spec.Gate != nil:
		s.step, err = p.newGate(spec.Gate)
	case spec.Hours != nil:
		s.step, err = newHours(spec.Hours)
	case spec.Delay != nil:
		s.step = delay(time.Duration(*spec.Delay))
	case spec.Repeat != nil:
		s.step = repeat(*spec.Repeat)
	case spec.Await != nil:
		s.step = await(*spec.Await)
	default:
		err = errors.New("a step is of no known kind")
	}
	return s, err
}

// deliver gives m to a group's step, or to the output if that is past the last.
func (e *Engine) deliver(g *group, step int, m item) {
	if step == len(g.slots) {
		g.table.pipeline.pass(g, &m)
		return
	}
	c := e.cursor(g, step)
	// What is due in a step comes before a message that arrives at the same instant.
	for e.timers.dueBy(e.now.Steady) && c.timing() && c.deadline() <= e.now.Steady {
		c.expire()
	}
	c.stage().take(c, m)
}
