package config

import (
	"fmt"
	"slices"
	"time"

	"weir/message/form"
	"weir/message/topic"
)

// Await releases one message for each filter together. A zero Timeout waits for ever.
type Await struct {
	Topics  []string      `json:"topics"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

func readAwait(n form.Node) Await {
	m := n.Mapping("topics", "timeout")
	topics := m.Require("topics", "[a/+/temp, a/+/hum]")
	a := Await{Topics: form.ParsedEach(topics.SomeItems(), form.ParseFilter), Timeout: m.Get("timeout").Duration()}
	for i, filter := range a.Topics {
		for _, earlier := range a.Topics[:i] {
			if topic.Covers(earlier, filter) {
				topics.Fail("%q takes every message that %q could, so no set is ever complete; put the narrower filter first, once",
					earlier, filter)
			}
		}
	}
	return a
}

// warnOfUnreachable does nothing for a nil Await.
func (a *Await) warnOfUnreachable(step form.Node, from []string) {
	if a == nil {
		return
	}
	for _, filter := range a.Topics {
		if !slices.ContainsFunc(from, func(source string) bool { return topic.Overlap(topic.Plain(source), filter) }) {
			step.Warn(fmt.Sprintf("from takes nothing that matches %q, so no set is ever complete; add it to from", filter))
		}
	}
}

func (a Await) describe() string {
	text := "waits for a message on each of " + form.JoinWords(a.Topics, "and") + ", then releases them in that order"
	if a.Timeout > 0 {
		text += "; blocks a set that is incomplete after " + form.FormatDuration(a.Timeout)
	}
	return text
}
