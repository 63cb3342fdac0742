package step

import (
	"weir/message/condition"
	"weir/message/form"

	"go.yaml.in/yaml/v3"
)

// drop blocks what is certainly no reading. Unlike a gate, it passes what it cannot judge.
type drop struct {
	When *condition.Condition `json:"when"`
}

func readDrop(n form.Node) drop {
	if !n.Is(yaml.ScalarNode) || n.Blank() {
		n.Fail("write the condition itself, as in drop: payload == 85 or drop: payload in [85, -127]")
		return drop{}
	}
	return drop{form.Parsed(n, condition.Parse)}
}

func (s drop) Describe() string {
	return "blocks messages where " + s.When.String() + ", and passes those that it cannot judge"
}

func (s drop) Traits() Traits { return Traits{Screens: true, Needs: conditionNeeds(s.When)} }

func (s drop) Start() Step { return start[none](&dropStep{when: s.When}) }

type dropStep struct {
	untimed[none]
	when    *condition.Condition
	machine condition.Machine
}

func (d *dropStep) take(t Turn, _ *none, m Item) Fate {
	if d.machine.EvaluateAlarm(d.when, t, &m.Message) == condition.True {
		return t.Block(m, withValues(t, "the condition holds", d.when, &m))
	}
	return t.Pass(m, "")
}
