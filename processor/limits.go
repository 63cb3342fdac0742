package processor

import (
	"weir/message"
)

// enforceLimits releases groups early until t and the engine are within the limits, or the piece ends.
func (e *Engine) enforceLimits(t *table) {
	for int64(t.groups.Len()) > e.limits.Groups && !e.exhausted() {
		g := t.leastUsed.next(func(g group) uint64 { return g.alarmRank() + lastUse(g) }, t.alone)
		t.pipeline.counters.OverGroups++
		g.releaseEarly("limits.groups", everyStage)
	}
	for e.heldBytes > e.limits.Held && e.groupCount > 0 && !e.exhausted() {
		if e.guessAtGates() {
			return
		}
		g := e.oldest.next(heldRank, e.tables)
		g.pipeline.counters.OverHeld++
		if g.isOnlyAlarmed() {
			g.releaseEarly("limits.held", everyStage)
		} else {
			g.releaseEarly("limits.held", func(s *stage) bool { return !s.keepsAlarms() || !g.isAlarmed() })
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

func (g group) releaseEarly(limit string, chosen func(*stage) bool) {
	g.pipeline.report(ReleasedEarly, &message.Message{}).Reason = limit
	g.release(chosen)
}

// isAlarmed reports whether one of the group's alarms is on, or is counting down.
func (g group) isAlarmed() bool {
	isCounting := func(s turn) bool { return s.Countdown != nil && s.Timing() }
	return g.alarms != nil && (g.alarms.Raised(g.row) || g.anyTurn(isCounting))
}

func (g group) isOnlyAlarmed() bool {
	return g.isAlarmed() && !g.anyTurn(func(s turn) bool { return !s.keepsAlarms() && s.remembers() })
}

// alarmRank puts a group that counts down behind all others, and one with an alarm on behind those, since its all-clear would not be urgent.
func (g group) alarmRank() uint64 {
	const behindAll = 1 << 62
	switch {
	case !g.isAlarmed():
		return 0
	case g.alarms.Raised(g.row):
		return 2 * behindAll
	}
	return behindAll
}

// heldRank spares only a group's alarms, since its other stages give up their memory by themselves.
func heldRank(g group) uint64 {
	if g.isOnlyAlarmed() {
		return g.alarmRank() + oldestHeld(g)
	}
	return oldestHeld(g)
}

// lastUse returns the latest arrival in the group.
func lastUse(g group) uint64 { return g.record().used }

// oldestHeld returns the arrival of the group's oldest message, or its last use if
// it only remembers values.
func oldestHeld(g group) uint64 {
	const maxUnordered = 16 // only await holds messages out of order, and few of them
	oldest := g.record().used
	for s := range g.turns {
		held := &s.slot().held
		for i := range min(held.len(), maxUnordered) {
			oldest = min(oldest, held.at(i).head().Arrival)
		}
	}
	return oldest
}
