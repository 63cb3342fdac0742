package processor

import "weir/message"

// enforceLimits releases groups early until t and the engine are within the limits.
func (e *Engine) enforceLimits(t *table) {
	for int64(len(t.byKey)) > e.limits.Groups {
		g := t.leastUsed.next(lastUse, func() []*table { return []*table{t} })
		t.pipeline.counters.OverGroups++
		e.releaseEarly(g, "limits.groups")
	}
	for e.heldBytes > e.limits.Held && e.groupCount > 0 {
		g := e.oldest.next(oldestHeld, e.tables)
		g.table.pipeline.counters.OverHeld++
		e.releaseEarly(g, "limits.held")
	}
}

func (e *Engine) tables() []*table {
	var tables []*table
	for _, p := range e.pipelines {
		tables = append(tables, p.tables()...)
	}
	return tables
}

func (e *Engine) releaseEarly(g *group, limit string) {
	g.table.pipeline.report(ReleasedEarly, &message.Message{}).Reason = limit
	e.release(g)
}

// release passes on what each step holds, through the steps after it, and forgets the group.
func (e *Engine) release(g *group) {
	mark := len(e.effects)
	for i := range g.slots {
		c := e.cursor(g, i)
		if r, ok := c.stage().step.(releaser); ok {
			r.release(c)
		}
		c.passHeld()
		c.reset()
	}
	e.settle(g, e.publishedSince(mark))
}

func lastUse(g *group) uint64 { return g.used }

// oldestHeld returns the arrival of a group's oldest message, or its last use if
// it only remembers values.
func oldestHeld(g *group) uint64 {
	const maxUnordered = 16 // only await holds messages out of order, and few of them
	oldest := g.used
	for i := range g.slots {
		held := g.slots[i].held
		for j := range min(len(held), maxUnordered) {
			oldest = min(oldest, held[j].arrival)
		}
	}
	return oldest
}
