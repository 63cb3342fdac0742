package processor

import (
	"slices"

	"weir/message/clock"
	"weir/message/form"
	"weir/message/wire"
	"weir/processor/step"
)

// alarmsTo returns what hands the alarms that are on or counting down in a group to the successor, or nil if they do not fit there.
// All else that a group remembers only makes thinning weaker when it is forgotten.
func (p *pipeline) alarmsTo(next *pipeline) func(group) {
	from, to := p.groups, next.groups
	_, wasOneGroup := p.spec.onlyKey()
	onlyKey, isOneGroup := next.spec.onlyKey()
	staysOneGroup := wasOneGroup && isOneGroup
	if from.alarms == nil || to.alarms == nil || (!staysOneGroup && !slices.Equal(form.Texts(p.keys), form.Texts(next.keys))) {
		return nil
	}
	inherit, isByTopic := to.alarms.Succeed(from.alarms), next.spec.isByTopic()
	return func(old group) {
		key := old.key()
		if staysOneGroup {
			key = onlyKey
		}
		if !old.isAlarmed() || (isByTopic && !next.spec.Takes(key)) {
			return
		}
		g, _ := to.findOrRegister([]byte(key))
		g.record().used, g.record().changed = max(g.record().used, old.record().used), true
		inherit(g.row, old.row)
		g.continueCountdowns(old)
		g.settle(true)
	}
}

// passSettledAlarms leaves out the groups whose held readings may still change their alarms. Those follow at their release.
func (p *pipeline) passSettledAlarms() {
	for row := 0; p.retirement.passAlarms != nil && row < p.groups.groups.Len(); row++ {
		if g := p.groups.at(row); g.screensHold() {
			p.retirement.unsettled[g.key()] = true
		} else {
			p.retirement.passAlarms(g)
		}
	}
}

func (g group) continueCountdowns(old group) {
	oldStages := slices.DeleteFunc(slices.Clone(old.stages), func(s *stage) bool { return s.Countdown == nil })
	var oldCountdowns []*step.Countdown
	for _, s := range oldStages {
		oldCountdowns = append(oldCountdowns, s.Countdown)
	}
	for s := range g.turns {
		if s.Countdown == nil {
			continue
		}
		if at, longer := s.Countdown.Continues(oldCountdowns); at >= 0 && old.in(oldStages[at]).Timing() {
			s.continueFrom(old.in(oldStages[at]), clock.Steady(longer))
		}
	}
}

// continueFrom does nothing if the two go by different clocks.
func (s turn) continueFrom(old turn, longer clock.Steady) {
	if (s.clocks == nil) != (old.clocks == nil) || s.table.pipeline.input() != old.table.pipeline.input() {
		return
	}
	var state wire.Encoder
	s.engine.codec = wire.Saving(&state)
	old.code()
	s.forget()
	s.engine.codec = wire.Restoring(wire.NewDecoder(state.Bytes))
	s.code()
	s.recharge(0)
	at := old.timer().at + longer
	if s.clocks != nil {
		s.clock().due = max(s.clock().last, s.clock().due+longer)
		at = s.deviceDeadline()
	}
	s.placeTimer(at, old.timer().order)
}
