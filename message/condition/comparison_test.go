package condition

import (
	"fmt"
	"strings"
	"testing"

	"weir/message"
)

func TestAComparisonSaysWhatItsProgramWould(t *testing.T) {
	values := strings.Fields(`0 -0 1 2 2.0 2.5 -2.5 1e3 1e999 9007199254740993 nan 0x2 null true "2" "2,5" "2W" "on" "" [2] {"b":2} 2W`)
	var payloads []string
	for _, v := range values {
		payloads = append(payloads, v, `{"a":`+v+`}`, `{"a":{"b":`+v+`}}`, `{"z":`+v+`}`)
	}
	var machine Machine
	for _, field := range []string{"payload", "payload.a", `payload["a"].b`, "payload.a.0"} {
		for operator := range outcomes {
			for _, limit := range []string{"0", "2", "2.5", "-2.5", "9007199254740991", "nil"} {
				if limit == "nil" && operator != "==" && operator != "!=" {
					continue
				}
				quick := parse(t, fmt.Sprint(field, " ", operator, " ", limit))
				slow := *quick
				if slow.comparison = nil; quick.comparison == nil {
					t.Fatalf("%s is not taken for a comparison", quick)
				}
				for _, payload := range append(payloads, "", " 2 ") {
					m := &message.Message{Payload: payload}
					if machine.Evaluate(quick, monday{}, m) != machine.Evaluate(&slow, monday{}, m) || machine.EvaluateAlarm(quick, monday{}, m) != machine.EvaluateAlarm(&slow, monday{}, m) {
						t.Errorf("%s differs from its program for %q", quick, payload)
					}
				}
			}
		}
	}
}
