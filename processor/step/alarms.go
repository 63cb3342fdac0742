package step

import (
	"slices"
	"time"

	"weir/message/condition"
	"weir/message/form"
	"weir/processor/paged"

	"go.yaml.in/yaml/v3"
)

// alarm is on from When to Until or, without that, while When holds. With For, it turns on only once When has held that long.
// Or it has only Silent, and is on from so long after a reading until the next.
type alarm struct {
	When   *condition.Condition `json:"when,omitempty"`
	Until  *condition.Condition `json:"until,omitempty"`
	For    time.Duration        `json:"for,omitempty"`
	Silent time.Duration        `json:"silent,omitempty"`
}

// maxAlarms is the number of bits in a watch's sets.
const maxAlarms = 64

func readAlarm(n form.Node) alarm {
	if !n.Is(yaml.MappingNode) {
		return alarm{When: form.Parsed(n, condition.Parse)}
	}
	m := n.Mapping("when", "until", "for", "silent")
	if !m.Get("silent").Present() {
		m.Require("when", "payload.t > 95")
	} else if m.Get("when").Present() || m.Get("until").Present() || m.Get("for").Present() {
		m.Get("silent").Fail("silent is an alarm by itself; list it beside the other, as in crosses: [payload > 8, {silent: 10m}]")
	}
	return alarm{form.Parsed(m.Get("when"), condition.Parse), form.Parsed(m.Get("until"), condition.Parse), m.Get("for").Duration(), m.Get("silent").Duration()}
}

func (a alarm) isTimed() bool { return a.For+a.Silent > 0 }

func (a alarm) hasConditionOf(other alarm) bool {
	if a.When == nil || other.When == nil {
		return a.When == other.When
	}
	return a.When.Same(other.When)
}

// findAmong returns the position of the alarm that a continues, or -1. Of several with its condition, that is one with the same times.
func (a alarm) findAmong(old []alarm) int {
	if at := slices.IndexFunc(old, func(o alarm) bool { return a.hasConditionOf(o) && a.For == o.For && a.Silent == o.Silent }); at >= 0 {
		return at
	}
	return slices.IndexFunc(old, a.hasConditionOf)
}

func (a alarm) String() string {
	if a.Silent > 0 {
		return "silent for " + form.FormatDuration(a.Silent)
	}
	text := a.When.String()
	if a.For > 0 {
		text += " for " + form.FormatDuration(a.For)
	}
	if a.Until != nil {
		text += ", until " + a.Until.String()
	}
	return text
}

// Alarms is what urgent knows of each group's alarms.
type Alarms struct {
	each    []alarm
	watches *paged.List[watch]
}

// Countdowns returns the steps that must run just ahead of urgent.
func (a *Alarms) Countdowns() (countdowns []*Countdown) {
	for i, each := range a.each {
		if each.isTimed() {
			countdowns = append(countdowns, &Countdown{each, 1 << i, a})
		}
	}
	return countdowns
}

// Raised reports whether one of the group's alarms is on, or may be.
func (a *Alarms) Raised(group int) bool { return a.watches.At(group).isRaised() }

// Succeed returns what carries a group's alarms over from before an edit. One with the same condition stays as it is. If
// another was on, then the new conditions may be either, so that the next reading is urgent and tells.
func (a *Alarms) Succeed(old *Alarms) (inherit func(group, oldGroup int)) {
	// before has the old bit of each alarm, or zero for a new one.
	before, kept := make([]uint64, len(a.each)), uint64(0)
	for i, next := range a.each {
		if at := next.findAmong(old.each); at >= 0 {
			before[i], kept = 1<<at, kept|1<<at
		}
	}
	return func(group, oldGroup int) {
		w, was := a.watches.At(group), old.watches.At(oldGroup)
		for i, bit := range before {
			switch {
			case was.on&bit != 0:
				w.on |= 1 << i
			case was.unsure&bit != 0, bit == 0 && (was.on|was.unsure)&^kept != 0:
				w.unsure |= 1 << i
			}
		}
	}
}
