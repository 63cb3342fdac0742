package processor

import (
	"time"

	"weir/message/clock"
)

// delay holds messages in order, each marked with when it is due.
type delay time.Duration

func (d delay) take(c cursor, m item) {
	if d == 0 {
		c.pass(m)
		return
	}
	holdFor(c, m, time.Duration(d))
}

func (delay) expire(c cursor, _ clock.Steady) { releaseDue(c, func(m item) { c.pass(m) }) }

// holdFor queues m for d, which must be the same for all of the slot's messages.
func holdFor(c cursor, m item, d time.Duration) {
	m.mark = int64(c.after(d))
	c.hold(m)
	if !c.timing() {
		c.setTimer(clock.Steady(c.held[0].mark))
	}
}

// releaseDue hands over each message whose holdFor is up, and waits for the next.
func releaseDue(c cursor, release func(item)) {
	for len(c.held) > 0 && clock.Steady(c.held[0].mark) <= c.now().Steady {
		release(c.remove(0))
	}
	if len(c.held) == 0 {
		c.stopTimer()
	} else {
		c.setTimer(clock.Steady(c.held[0].mark))
	}
}
