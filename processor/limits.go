package processor

import (
	"slices"

	"weir/message"
)

// enforceLimits releases groups early until t and the engine are within the limits, or the piece ends.
func (e *Engine) enforceLimits(t *table) {
	for int64(t.groups.Len()) > e.limits.Groups && !e.exhausted() {
		t.leastUsed.next(func(t *table) uint64 { return t.alarmRank() + lastUse(t) }, t.alone)
		t.pipeline.counters.OverGroups++
		t.releaseEarly("limits.groups", everyStage)
	}
	for e.heldBytes > e.limits.Held && e.groupCount > 0 && !e.exhausted() {
		if e.guessAtGates() {
			return
		}
		t := e.oldest.next(heldRank, e.tables)
		t.pipeline.counters.OverHeld++
		if t.isOnlyAlarmed() {
			t.releaseEarly("limits.held", everyStage)
		} else {
			t.releaseEarly("limits.held", func(s *stage) bool { return !s.keepsAlarms() || !t.isAlarmed() })
		}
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

func (t *table) releaseEarly(limit string, chosen func(*stage) bool) {
	t.pipeline.report(ReleasedEarly, &message.Message{}).Reason = limit
	t.release(chosen)
}

// isAlarmed reports whether one of the group's alarms is on, or is counting down.
func (t *table) isAlarmed() bool {
	isCounting := func(s *stage) bool { return s.Countdown != nil && s.Timing() }
	return t.alarms != nil && (t.alarms.Raised(t.row) || slices.ContainsFunc(t.stages, isCounting))
}

func (t *table) isOnlyAlarmed() bool {
	return t.isAlarmed() && !slices.ContainsFunc(t.stages, func(s *stage) bool { return !s.keepsAlarms() && s.remembers() })
}

// alarmRank puts a group that counts down behind all others, and one with an alarm on behind those, since its all-clear would not be urgent.
func (t *table) alarmRank() uint64 {
	const behindAll = 1 << 62
	switch {
	case !t.isAlarmed():
		return 0
	case t.alarms.Raised(t.row):
		return 2 * behindAll
	}
	return behindAll
}

// heldRank spares only a group's alarms, since its other stages give up their memory by themselves.
func heldRank(t *table) uint64 {
	if t.isOnlyAlarmed() {
		return t.alarmRank() + oldestHeld(t)
	}
	return oldestHeld(t)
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
