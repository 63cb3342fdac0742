package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// colours holds the terminal's code for each fate.
var colours = map[string]int{Passed: 32, Held: 36, Blocked: 33, Error: 31, Untaken: 35}

// Readable retells a line for a person at a terminal, in local time and with a long payload cut.
func Readable(line []byte, coloured bool) (string, error) {
	var l struct {
		At                                           time.Time `json:"tst"`
		Topic, Payload, Pipeline, Fate, Step, Reason string
		Direction, Broker                            string
		Binary                                       []byte `json:"payload_base64"`
	}
	if err := json.Unmarshal(line, &l); err != nil {
		return "", err
	}
	fate := fmt.Sprintf("%-7s", Printable(l.Fate))
	if coloured {
		fate = fmt.Sprintf("\x1b[%dm%s\x1b[0m", colours[l.Fate], fate)
	}
	const maxPayload = 200
	payload := Shortened(cmp.Or(l.Payload, string(l.Binary), "(empty)"), maxPayload)
	where := joinKnown(", ", l.Pipeline, l.Step)
	if l.Broker != "" {
		where = "from " + l.Broker
	}
	why := Printable(joinKnown(": ", where, l.Reason))
	return fmt.Sprintf("%s %s %-5s %s %s  [%s]\n", l.At.Local().Format("15:04:05.000"), fate, Printable(l.Direction), Printable(l.Topic), payload, why), nil
}

func joinKnown(separator, first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}
