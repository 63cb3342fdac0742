package processor

import "weir/message"

// enforceLimits releases groups early until t and the engine are within the limits.
func (e *Engine) enforceLimits(t *table) {
	for int64(t.groups.Len()) > e.limits.Groups {
		t.leastUsed.next(lastUse, func() []*table { return []*table{t} })
		t.pipeline.counters.OverGroups++
		t.releaseEarly("limits.groups")
	}
	for e.heldBytes > e.limits.Held && e.groupCount > 0 {
		t := e.oldest.next(oldestHeld, e.tables)
		t.pipeline.counters.OverHeld++
		t.releaseEarly("limits.held")
	}
}

func (e *Engine) tables() []*table {
	var tables []*table
	for _, p := range e.pipelines {
		tables = append(tables, p.tables()...)
	}
	return tables
}

func (t *table) releaseEarly(limit string) {
	t.pipeline.report(ReleasedEarly, &message.Message{}).Reason = limit
	t.release()
}

// lastUse returns the latest arrival in the group whose turn it is.
func lastUse(t *table) uint64 { return t.current().used }

// oldestHeld returns the arrival of that group's oldest message, or its last use if
// it only remembers values.
func oldestHeld(t *table) uint64 {
	const maxUnordered = 16 // only await holds messages out of order, and few of them
	oldest := t.current().used
	for _, s := range t.stages {
		held := &s.slot().held
		for i := range min(held.len(), maxUnordered) {
			oldest = min(oldest, held.at(i).head().Arrival)
		}
	}
	return oldest
}
