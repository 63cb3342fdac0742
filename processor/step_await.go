package processor

import (
	"cmp"
	"slices"

	"weir/config"
	"weir/message/clock"
	"weir/message/topic"
)

// await holds one message a filter, in list order, each marked with its filter's position.
type await config.Await

func (a await) take(c cursor, m item) {
	filter := slices.IndexFunc(a.Topics, func(filter string) bool { return topic.Match(filter, m.Topic) })
	if filter < 0 {
		c.block(m, "its topic is not one of those awaited")
		return
	}
	if len(c.held) == 0 && a.Timeout > 0 {
		c.setTimer(c.after(a.Timeout))
	}
	m.mark = int64(filter)
	i, taken := slices.BinarySearchFunc(c.held, m.mark, func(held item, mark int64) int { return cmp.Compare(held.mark, mark) })
	if taken {
		c.block(c.remove(i), replaced)
	}
	c.holdAt(i, m)
	if len(c.held) == len(a.Topics) {
		c.passHeld()
		c.reset()
	}
}

func (await) expire(c cursor, _ clock.Steady) {
	c.blockHeld("its set was still incomplete at the timeout")
}
