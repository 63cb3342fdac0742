package processor

import (
	"slices"
	"time"

	"weir/message/clock"
	"weir/message/ref"
)

// cursor is what a step works through: its slot in one group. Steps read the
// slot's fields directly, but change them only through these methods, which keep
// the accounts.
type cursor struct {
	*slot
	engine *Engine
	group  *group
	step   int
}

func (e *Engine) cursor(g *group, step int) cursor { return cursor{&g.slots[step], e, g, step} }

func (c cursor) stage() *stage { return &c.group.table.steps[c.step] }

func (c cursor) now() clock.Instant { return c.engine.now }

func (c cursor) after(d time.Duration) clock.Steady { return c.engine.now.Steady.Add(d) }

// pass hands m to the next step. It returns false if m turned out to be an error
// there and then, in which case it should spend nothing in this step.
func (c cursor) pass(m item) bool {
	c.engine.lastFailed = 0
	c.engine.deliver(c.group, c.step+1, m)
	return c.engine.lastFailed != m.arrival
}

func (c cursor) block(m item, reason string) {
	c.group.table.pipeline.block(c.group, &m, c.stage().place, reason)
}

func (c cursor) fail(m item, fault ref.Fault) {
	c.engine.lastFailed = m.arrival
	c.group.table.pipeline.fail(&m, c.stage().place, fault)
}

// hold keeps m after the items held already.
func (c cursor) hold(m item) {
	c.held = append(c.held, m)
	c.account(1, m.size())
}

// holdAt keeps m at position i.
func (c cursor) holdAt(i int, m item) {
	c.held, c.saved = slices.Insert(c.held, i, m), 0
	c.account(1, m.size())
}

// remove takes out the held item at position i.
func (c cursor) remove(i int) item {
	const maxIdleCapacity = 16
	m := c.held[i]
	switch {
	case len(c.held) == 1 && cap(c.held) > maxIdleCapacity:
		c.held, c.saved = nil, 0
	case i == 0 && len(c.held) > 1:
		c.held[0] = item{}
		c.held, c.saved = c.held[1:], max(c.saved-1, 0)
	default:
		c.held, c.saved = slices.Delete(c.held, i, i+1), 0
	}
	c.account(-1, -m.size())
	return m
}

// remark changes the mark of the held item at position i.
func (c cursor) remark(i int, mark int64) {
	if c.held[i].mark != mark {
		c.held[i].mark, c.saved, c.group.changed = mark, 0, true
	}
}

func (c cursor) account(items int, bytes int64) {
	c.group.table.pipeline.held += items
	c.engine.heldBytes += bytes
	c.group.changed = true
}

func (c cursor) passHeld() {
	for len(c.held) > 0 {
		c.pass(c.remove(0))
	}
}

func (c cursor) blockHeld(reason string) {
	for len(c.held) > 0 {
		c.block(c.remove(0), reason)
	}
}

func (c cursor) setMark(mark int64) {
	if c.mark != mark {
		c.mark, c.group.changed = mark, true
	}
}

func (c cursor) setMemo(memo []byte) {
	if c.memo != string(memo) {
		c.account(0, int64(len(memo)-len(c.memo)))
		c.memo = string(memo)
	}
}

func (c cursor) deadline() clock.Steady { return c.engine.timers[c.timer-1].at }

// setTimer starts the slot's one timer, or moves it.
func (c cursor) setTimer(at clock.Steady) {
	c.engine.sequence++
	c.placeTimer(at, c.engine.sequence)
}

func (c cursor) placeTimer(at clock.Steady, order uint64) {
	t := timer{at: at, order: order, group: c.group, step: c.step}
	c.group.changed = true
	if c.timing() {
		c.engine.timers.replace(int(c.timer-1), t)
		return
	}
	c.engine.timers.push(t)
	if c.stage().cron != nil {
		c.engine.wallTimers++
	}
}

func (c cursor) stopTimer() {
	if !c.timing() {
		return
	}
	c.engine.timers.remove(int(c.timer - 1))
	c.group.changed = true
	if c.stage().cron != nil {
		c.engine.wallTimers--
	}
}

func (c cursor) expire() {
	due := c.deadline()
	c.stopTimer()
	c.stage().expire(c, due)
}

// reset makes the step forget the group, dropping what it still holds.
func (c cursor) reset() {
	for len(c.held) > 0 {
		c.remove(0)
	}
	c.stopTimer()
	c.setMark(0)
	c.setMemo(nil)
}
