package processor

import (
	"weir/message"
	"weir/message/clock"
)

// Chain drives an engine that has no broker, and does the broker's part: it
// delivers output to the pipelines that take it.
type Chain struct {
	engine    *Engine
	handle    func([]Effect)
	returning []message.Incoming
}

// NewChain returns a chain that shows all effects, in order, to handle, which must
// not keep the slice.
func NewChain(engine *Engine, handle func([]Effect)) *Chain {
	return &Chain{engine: engine, handle: handle}
}

// Add does all that is due by now, then takes the message and what comes of it.
func (c *Chain) Add(now clock.Instant, in message.Incoming) {
	c.Advance(now)
	c.engine.Add(now, in)
	c.finish(now)
	c.feedBack(now)
}

// Advance does all that is due by now, each thing at its own deadline.
func (c *Chain) Advance(now clock.Instant) {
	for {
		at, pending := c.engine.NextDeadline()
		if !pending || at > now.Steady {
			return
		}
		due := clock.Instant{Steady: at, Skew: now.Skew}
		for c.engine.FireNext(due) {
			c.drain()
		}
		c.feedBack(due)
	}
}

// ReleaseAll releases what is held, as at a limit, until no pipeline holds anything.
func (c *Chain) ReleaseAll(now clock.Instant) {
	c.Advance(now)
	for c.engine.groupCount > 0 {
		c.engine.ReleaseAll(now)
		c.finish(now)
		c.feedBack(now)
	}
}

func (c *Chain) feedBack(now clock.Instant) {
	for ; len(c.returning) > 0; c.returning = c.returning[1:] {
		c.engine.Add(now, c.returning[0])
		c.finish(now)
	}
	c.returning = nil
}

// finish takes the effects of the last call, and of all the work that it has left.
func (c *Chain) finish(now clock.Instant) {
	c.drain()
	for c.engine.Busy() {
		c.engine.FireNext(now)
		c.drain()
	}
}

func (c *Chain) drain() {
	effects := c.engine.Effects()
	for i := range effects {
		for _, side := range message.Sides {
			if effect := &effects[i]; effect.Publishes() && c.engine.Takes(effect, side) {
				c.returning = append(c.returning, effect.Returning(side))
			}
		}
	}
	c.handle(effects)
}
