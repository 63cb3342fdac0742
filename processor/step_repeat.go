package processor

import (
	"weir/config"
	"weir/message/clock"
)

// repeat holds each message once, with the number of its copies still to leave. A
// message goes to the back of the queue after each copy, which interleaves copies
// by time, the older message first.
type repeat config.Repeat

func (r repeat) take(c cursor, m item) {
	if r.Count == 0 {
		c.block(m, "the count is 0")
		return
	}
	m.copies = r.Count
	r.send(c, m)
}

func (r repeat) expire(c cursor, _ clock.Steady) { releaseDue(c, func(m item) { r.send(c, m) }) }

func (repeat) release(c cursor) {
	for len(c.held) > 0 {
		repeat{}.send(c, c.remove(0))
	}
}

// send passes the copies of m that are due now.
func (r repeat) send(c cursor, m item) {
	for {
		c.pass(m)
		if m.copies--; m.copies <= 0 {
			return
		}
		c.group.table.pipeline.counters.Copies++
		if r.Pause > 0 {
			holdFor(c, m, r.Pause)
			return
		}
	}
}
