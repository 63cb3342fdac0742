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
			Kind: processor.Blocked, Step: processor.Place{Kind: "gate", Number: 1}, Reason: "saw \a",
			Outgoing: message.Outgoing{Pipeline: "p", Message: message.Message{Topic: "a/\x1b", Payload: payload}},
		})
		want = ` blocked a/\x1b ` + want + `  [p, gate: saw \a]` + "\n"
		if got, err := explain.Readable(line, false); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("%q is shown as %q, %v; want %q", payload, got, err, want)
		}
	}
}
