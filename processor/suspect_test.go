package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"weir/message"
	"weir/processor"
)

func TestWhatEachStepDoesWithASuspectedCopy(t *testing.T) {
	const trend, ownTime = "trend: {field: v, error: 1}", "time: ts,"
	// An input is a reading's second, which is also its name. ? marks the same bytes, and ! a likely copy.
	for _, c := range []struct{ steps, keys, in, out string }{
		{"", "", "1 1! 1?", "1 1 1"},
		{"window: {length: 2}", "", "1 2 2! 3 4", "2 4"},
		{"window: {length: 2}", "", "1 2 2? 3 4", "2 3"},
		{"window: {length: 2, select: all}", "", "1 1!", "1 1"},
		{"window: {length: 3}", "urgent: {when: payload.v == 2},", "1 2!", "1 2"},
		{"delay: 1s, window: {length: 2}", "", "1 2 2! 3 4", "2 4"},
		{"window: {time: 1h}, window: {length: 1}", "", "1 2 1! 2!", "2"},
		{trend, ownTime, "1 2 3 2? 3! 4 5", "1 5"},
		{trend, ownTime + "urgent: {when: payload.v == 1},", "1 2 3 1! 4 5", "1 1 5"},
		{trend, "time: missing,", "1?", "1"},
		{"despike: {field: v, jump: 3, max_wait: 1m}", "", "1 9 2 9! 2!", "1 2 2"},
		{"despike: {field: v, jump: 3, max_wait: 1m}", "", "1 9 1!", "1 9 1"},
		{"window: {time: 1h}, " + trend, ownTime, "1 2 2!", "2"},
	} {
		engine := newEngine(t, fmt.Sprintf("pipelines: [{name: p, from: in, %s steps: [%s], to: out}]", c.keys, c.steps), processor.Options{})
		for word := range strings.FieldsSeq(c.in) {
			in := message.Incoming{QoS: 1, Suspicion: map[string]message.Suspicion{"?": message.SameBytes, "!": message.LikelyCopy}[word[1:]]}
			in.Topic, in.Payload = "in", fmt.Sprintf(`{"v":%c,"ts":176757120%[1]c}`, word[0])
			engine.Add(at(10), in)
		}
		engine.Advance(muchLater)
		var got []string
		for _, effect := range engine.Effects() {
			if effect.Publishes() {
				got = append(got, effect.Payload[len(`{"v":`):][:1])
			}
		}
		if !slices.Equal(got, strings.Fields(c.out)) {
			t.Errorf("%s%s over %s gives %v, want %s", c.keys, c.steps, c.in, got, c.out)
		}
	}
}
