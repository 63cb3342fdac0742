package config

import (
	"fmt"
	"slices"
	"time"

	"weir/message/topic"
)

// Await releases one message for each filter together. A zero Timeout waits for ever.
type Await struct {
	Topics  []string      `json:"topics"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

func readAwait(n node) Await {
	m := n.mapping("topics", "timeout")
	topics := m.require("topics", "[a/+/temp, a/+/hum]")
	a := Await{Topics: parsedEach(topics.someItems(), parseFilter), Timeout: m.get("timeout").duration()}
	for i, filter := range a.Topics {
		for _, earlier := range a.Topics[:i] {
			if topic.Covers(earlier, filter) {
				topics.fail("%q takes every message that %q could, so no set is ever complete; put the narrower filter first, once",
					earlier, filter)
			}
		}
	}
	return a
}

// warnOfUnreachable does nothing for a nil Await.
func (a *Await) warnOfUnreachable(step node, from []string) {
	if a == nil {
		return
	}
	for _, filter := range a.Topics {
		if !slices.ContainsFunc(from, func(source string) bool { return topic.Overlap(topic.Plain(source), filter) }) {
			step.warn(fmt.Sprintf("from takes nothing that matches %q, so no set is ever complete; add it to from", filter))
		}
	}
}

func (a Await) describe() string {
	text := "waits for a message on each of " + joinWords(a.Topics, "and") + ", then releases them in that order"
	if a.Timeout > 0 {
		text += "; blocks a set that is incomplete after " + FormatDuration(a.Timeout)
	}
	return text
}
