package step

import (
	"fmt"
	"strings"

	"weir/message"
	"weir/message/condition"
	"weir/message/form"
	"weir/message/topic"
	"weir/message/wire"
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

func (s gate) Traits() Traits { return Traits{Control: s.Topic, Needs: conditionNeeds(s.When)} }

func (s gate) Start() Step {
	if s.When != nil {
		return start[none](&conditionGate{when: s.When})
	}
	g := &controlGate{startsClosed: s.StartsClosed}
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
	switch g.machine.Evaluate(g.when, t.Fields(), &m.Message) {
	case condition.True:
		return t.Pass(m, "")
	case condition.False:
		return t.Block(m, g.explain(t, &m, "the condition does not hold"))
	default:
		return t.Block(m, g.explain(t, &m, "the condition cannot be evaluated"))
	}
}

func (g *conditionGate) explain(t Turn, m *Item, verdict string) string {
	if !t.Explains() {
		return verdict
	}
	for _, use := range g.when.Uses() {
		verdict += fmt.Sprintf("; %s is %s", use.Field, t.Fields().Value(&use.Field, &m.Message))
	}
	return verdict
}

type controlGate struct {
	untimed[none]
	Switch
	startsClosed bool
}

func (g *controlGate) take(t Turn, _ *none, m Item) Fate {
	if g.current == closed || (g.current == unheard && g.startsClosed) {
		return t.Block(m, "the gate is closed")
	}
	return t.Pass(m, "")
}

// position is what a control topic has said. The values are stored.
type position uint8

const (
	unheard position = iota
	opened
	closed
)

func positionIn(text string) position {
	const longest = len("closed")
	if text = strings.Trim(text, " \t\r\n\x00\uFEFF"); len(text) > longest {
		return unheard
	}
	switch strings.ToLower(text) {
	case "true", "on", "1", "open":
		return opened
	case "false", "off", "0", "closed":
		return closed
	}
	return unheard
}

// Switch is a gate's position, which belongs to the pipeline and not to a group.
type Switch struct{ current, retained position }

// Hear applies a control message, and reports whether it said open or closed. What is
// retained counts only if it has changed: a live message may have overruled it since.
func (s *Switch) Hear(in *message.Incoming) (understood bool) {
	said := positionIn(in.Payload)
	switch {
	case said == unheard:
		return false
	case in.Reminder:
		s.retained = said
	case !in.Retained:
		s.current = said
	case said != s.retained:
		s.current, s.retained = said, said
	}
	return true
}

// Save appends the switch.
func (s *Switch) Save(out *wire.Encoder) {
	out.Uint(uint64(s.current))
	out.Uint(uint64(s.retained))
}

// Restore reads what Save wrote.
func (s *Switch) Restore(in *wire.Decoder) { *s = Switch{position(in.Uint()), position(in.Uint())} }
