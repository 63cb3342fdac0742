package processor

import (
	"fmt"
	"time"

	"weir/config"
	"weir/message/clock"
)

// Reasons that several steps give for blocking a held message.
const (
	replaced  = "replaced by a later message"
	overtaken = "overtaken by an urgent message"
)

// In every mode of throttle, the slot's timer runs for the present interval.
func newThrottle(spec *config.Throttle) (step, error) {
	switch spec.Mode {
	case config.Leading:
		return leading{interval: spec.Interval}, nil
	case config.Trailing:
		return trailing(spec.Interval), nil
	case config.Both:
		return both(spec.Interval), nil
	case config.Queue:
		return queue(spec.Interval), nil
	}
	return nil, fmt.Errorf("%q is no throttle mode", spec.Mode)
}

func passAndStartInterval(c cursor, m item, interval time.Duration) {
	if c.pass(m) {
		c.setTimer(c.after(interval))
	}
}

type leading struct {
	untimed  // the interval's end needs no action
	interval time.Duration
}

func (t leading) take(c cursor, m item) {
	if c.timing() && !m.urgent {
		c.block(m, "too soon after the last message passed")
		return
	}
	passAndStartInterval(c, m, t.interval)
}

type trailing time.Duration

func (t trailing) take(c cursor, m item) {
	if holdLatest(c, m) && !c.timing() {
		c.setTimer(c.after(time.Duration(t)))
	}
}

func (trailing) expire(c cursor, _ clock.Steady) { c.passHeld() }

// holdLatest holds m in place of any other. An urgent message passes instead, and
// the step starts anew.
func holdLatest(c cursor, m item) (held bool) {
	if m.urgent {
		c.blockHeld(overtaken)
		c.reset()
		c.pass(m)
		return false
	}
	c.blockHeld(replaced)
	c.hold(m)
	return true
}

type both time.Duration

func (t both) take(c cursor, m item) {
	if c.timing() && !m.urgent {
		holdLatest(c, m)
		return
	}
	c.blockHeld(overtaken)
	passAndStartInterval(c, m, time.Duration(t))
}

func (t both) expire(c cursor, due clock.Steady) { queue(t).expire(c, due) }

type queue time.Duration

func (t queue) take(c cursor, m item) {
	if c.timing() {
		c.hold(m)
		return
	}
	passAndStartInterval(c, m, time.Duration(t))
}

func (t queue) expire(c cursor, _ clock.Steady) {
	for len(c.held) > 0 && !c.timing() {
		passAndStartInterval(c, c.remove(0), time.Duration(t))
	}
}
