package processor

import (
	"slices"

	"weir/message"
)

// enforceLimits releases groups early until t and the engine are within the limits, or the piece ends.
func (e *Engine) enforceLimits(t *table) {
	for int64(t.groups.Len()) > e.limits.Groups && !e.exhausted() {
		t.leastUsed.next(sparingAlarms(lastUse), t.alone)
		t.pipeline.counters.OverGroups++
		t.releaseEarly("limits.groups")
	}
	for e.heldBytes > e.limits.Held && e.groupCount > 0 && !e.exhausted() {
		if e.guessAtGates() {
			return
		}
		t := e.oldest.next(sparingAlarms(oldestHeld), e.tables)
		t.pipeline.counters.OverHeld++
		t.releaseEarly("limits.held")
	}
}

func (e *Engine) tables() []*table {
	var tables []*table
	for _, p := range e.running {
		tables = append(tables, p.tables()...)
	}
	return tables
}

func (t *table) alone() []*table { return []*table{t} }

// releaseEarly forgets that an alarm is on only if there is nothing else to give up, since its all-clear would not be urgent.
func (t *table) releaseEarly(limit string) {
	t.pipeline.report(ReleasedEarly, &message.Message{}).Reason = limit
	if t.isOnlyAlarmed() {
		t.release(everyStage)
	} else {
		t.release(func(s *stage) bool { return !s.keepsAlarms() || !t.isAlarmed() })
	}
}

// isAlarmed reports whether one of the group's alarms is on, or is counting down.
func (t *table) isAlarmed() bool {
	isCounting := func(s *stage) bool { return s.Countdown != nil && s.Timing() }
	return t.alarms != nil && (t.alarms.Raised(t.row) || slices.ContainsFunc(t.stages, isCounting))
}

func (t *table) isOnlyAlarmed() bool {
	return t.isAlarmed() && !slices.ContainsFunc(t.stages, func(s *stage) bool { return !s.keepsAlarms() && s.remembers() })
}

// sparingAlarms ranks the groups that only remember an alarm behind all others.
func sparingAlarms(stamp func(*table) uint64) func(*table) uint64 {
	return func(t *table) uint64 {
		if t.isOnlyAlarmed() {
			return stamp(t) + 1<<62
		}
		return stamp(t)
	}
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
