package step

import (
	"fmt"
	"strings"

	"weir/message/clock"
	"weir/message/condition"
	"weir/message/form"
	"weir/message/topic"
)

// gate has either a control Topic or the condition When.
type gate struct {
	Topic        string               `json:"topic,omitempty"`
	StartsClosed bool                 `json:"starts_closed,omitempty"`
	When         *condition.Condition `json:"when,omitempty"`
}

func readGate(n form.Node) gate {
	m := n.Mapping("topic", "default", "when")
	m.ExactlyOne("topic", "when")
	m.OnlyWith("default", "topic")
	return gate{
		When:  form.Parsed(m.Get("when"), condition.Parse),
		Topic: form.Parsed(m.Get("topic"), parseControlTopic),
		StartsClosed: form.Parsed(m.Get("default"), func(text string) (bool, error) {
			if positionIn(text) == unheard {
				return false, fmt.Errorf("%q is not accepted; write open or closed", text)
			}
			return positionIn(text) == closed, nil
		}),
	}
}

func parseControlTopic(name string) (string, error) {
	if err := topic.CheckName(name); err != nil {
		return "", fmt.Errorf("%q is no control topic: %w", name, err)
	}
	if strings.Contains(name, "{") || strings.HasPrefix(name, "$share/") {
		return "", fmt.Errorf("%q is no control topic: a gate serves its whole pipeline, so write one fixed topic", name)
	}
	return name, nil
}

func (s gate) Describe() string {
	if s.When != nil {
		return "passes messages where " + s.When.String()
	}
	start := "open"
	if s.StartsClosed {
		start = "closed"
	}
	return fmt.Sprintf("passes messages while %s says open, and starts %s", s.Topic, start)
}

func (s gate) Traits() Traits {
	return Traits{Control: s.Topic, GatesByCondition: s.When != nil, Needs: conditionNeeds(s.When)}
}

func (s gate) Start() Step {
	if s.When != nil {
		return start[none](&conditionGate{when: s.When})
	}
	g := &controlGate{Switch{startsClosed: s.StartsClosed}}
	step := start[none](g)
	step.Switch = &g.Switch
	return step
}

type conditionGate struct {
	untimed[none]
	when    *condition.Condition
	machine condition.Machine
}

func (g *conditionGate) take(t Turn, _ *none, m Item) Fate {
	switch g.machine.Evaluate(g.when, t, &m.Message) {
	case condition.True:
		return t.Pass(m, "")
	case condition.False:
		return t.Block(m, withValues(t, "the condition does not hold", g.when, &m))
	default:
		return t.Block(m, withValues(t, "the condition cannot be evaluated", g.when, &m))
	}
}

// withValues adds those of the condition's fields to a reason, if reasons are composed.
func withValues(t Turn, verdict string, when *condition.Condition, m *Item) string {
	if !t.Explains() {
		return verdict
	}
	for _, use := range when.Uses() {
		verdict += fmt.Sprintf("; %s is %s", use.Field, t.Fields().Value(&use.Field, &m.Message))
	}
	return verdict
}

type controlGate struct{ Switch }

const gateIsClosed = "the gate is closed"

func (g *controlGate) take(t Turn, _ *none, m Item) Fate {
	switch {
	case g.Waits():
		g.holds = true
		return hold(t, m)
	case g.isClosed():
		return t.Block(m, gateIsClosed)
	}
	PassHeld(t, "") // in case their turn has yet to come
	return t.Pass(m, "")
}

// expire is called without a timer, once the switch has decided on the waiting messages, and again while some are left.
func (g *controlGate) expire(t Turn, _ *none, _ clock.Steady) {
	if !g.discards {
		PassHeld(t, "the gate has turned out to be open")
	}
	for t.Holds() > 0 && !t.Exhausted() {
		t.BlockHeld(0, gateIsClosed)
	}
}
