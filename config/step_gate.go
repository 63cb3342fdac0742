package config

import (
	"fmt"
	"strings"

	"weir/message/form"
	"weir/message/topic"
)

// Gate has either a control Topic or the condition When.
type Gate struct {
	Topic        string `json:"topic,omitempty"`
	StartsClosed bool   `json:"starts_closed,omitempty"`
	When         string `json:"when,omitempty"`
}

// ParseGateWord reads a gate's control payload or default.
func ParseGateWord(text string) (open, known bool) {
	const longest = len("closed")
	if text = strings.Trim(text, " \t\r\n\uFEFF"); len(text) > longest {
		return false, false
	}
	switch strings.ToLower(text) {
	case "true", "on", "1", "open":
		return true, true
	case "false", "off", "0", "closed":
		return false, true
	}
	return false, false
}

func readGate(n form.Node) Gate {
	m := n.Mapping("topic", "default", "when")
	m.ExactlyOne("topic", "when")
	m.OnlyWith("default", "topic")
	return Gate{
		When: m.Get("when").Condition(),
		Topic: form.Parsed(m.Get("topic"), func(name string) (string, error) {
			if err := topic.CheckName(name); err != nil {
				return "", fmt.Errorf("%q is no control topic: %w", name, err)
			}
			if strings.Contains(name, "{") || strings.HasPrefix(name, "$share/") {
				return "", fmt.Errorf("%q is no control topic: a gate serves its whole pipeline, so write one fixed topic", name)
			}
			return name, nil
		}),
		StartsClosed: form.Parsed(m.Get("default"), func(text string) (bool, error) {
			open, known := ParseGateWord(text)
			if !known {
				return false, fmt.Errorf("%q is not accepted; write open or closed", text)
			}
			return !open, nil
		}),
	}
}

func (g Gate) describe() string {
	if g.When != "" {
		return "passes messages where " + g.When
	}
	start := "open"
	if g.StartsClosed {
		start = "closed"
	}
	return fmt.Sprintf("passes messages while %s says open, and starts %s", g.Topic, start)
}
