package processor

import (
	"math"

	"weir/config"
	"weir/message/clock"
)

// debounce holds a burst's latest message. The slot's mark is when max_wait ends.
type debounce config.Debounce

func (d debounce) take(c cursor, m item) {
	if !holdLatest(c, m) {
		return
	}
	if !c.timing() {
		limit := clock.Steady(math.MaxInt64)
		if d.MaxWait > 0 {
			limit = c.after(d.MaxWait)
		}
		c.setMark(int64(limit))
	}
	c.setTimer(min(c.after(d.Quiet), clock.Steady(c.mark)))
}

func (debounce) expire(c cursor, _ clock.Steady) {
	c.passHeld()
	c.reset()
}
