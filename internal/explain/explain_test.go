package explain_test

import (
	"strings"
	"testing"

	"weir/internal/explain"
	"weir/message"
	"weir/processor"
)

func TestWhatAMessageHoldsStaysTextOnATerminal(t *testing.T) {
	for payload, want := range map[string]string{
		`{"t":"18 ℃"}`:           `{"t":"18 ℃"}`,
		"":                       `(empty)`,
		"\x1b[2J\r\n":            `\x1b[2J\r\n`,
		"\u009b\u202e\xff":       `\u009b\u202e\xff`,
		strings.Repeat("é", 300): strings.Repeat("é", 200) + "…",
	} {
		line := explain.Append(nil, &processor.Effect{
			Kind: processor.Blocked, Direction: processor.Up, Step: processor.Place{Kind: "gate", Number: 1}, Reason: "saw \a",
			Outgoing: message.Outgoing{Pipeline: "p", Message: message.Message{Topic: "a/\x1b", Payload: payload}},
		})
		want = ` blocked up    a/\x1b ` + want + `  [p, gate: saw \a]` + "\n"
		if got, err := explain.Readable(line, false); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("%q is shown as %q, %v; want %q", payload, got, err, want)
		}
	}
}

func TestALineHasItsDirectionOrTheBrokerOfAnUntakenMessage(t *testing.T) {
	for _, c := range []struct {
		kind                     processor.Kind
		direction                processor.Direction
		pipeline, json, readable string
	}{
		{processor.Passed, processor.Down, "p", `"reason":"why","direction":"down"}`, "passed  down  a 1  [p: why]"},
		{processor.Held, processor.Local, "p", `"reason":"why","direction":"local"}`, "held    local a 1  [p: why]"},
		{processor.Untaken, processor.Down, "", `"reason":"why","broker":"output_broker"}`, "untaken       a 1  [from output_broker: why]"},
		{processor.Untaken, processor.Default, "", `"reason":"why"}`, "untaken       a 1  [why]"},
	} {
		line := explain.Append(nil, &processor.Effect{
			Kind: c.kind, Direction: c.direction, Reason: "why",
			Outgoing: message.Outgoing{Pipeline: c.pipeline, Message: message.Message{Topic: "a", Payload: "1"}},
		})
		got, err := explain.Readable(line, false)
		if err != nil || !strings.HasSuffix(string(line), c.json+"\n") || !strings.HasSuffix(got, c.readable+"\n") {
			t.Errorf("got %s%s%v; want %s and %s", line, got, err, c.json, c.readable)
		}
	}
}
