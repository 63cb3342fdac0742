package condition

import (
	"strings"
	"testing"

	"weir/message"
)

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		source, payload string
		want            bool
	}{
		{`payload.t > 80`, `{"h":nan,"t":95}`, true},
		{`payload.t > 80`, `{"t":"95.5"}`, true},
		{`80 < payload.t`, `{"t":"9"}`, false},
		{`payload.t > 80`, `{"t":inf}`, false},
		{`payload.t > 80`, `{}`, false},
		{`!(payload.t > 80)`, `{}`, false},
		{`payload.t > -5`, `{"t":0}`, true},
		{`(payload.t ?? 0) > 80 || payload.alarm == true`, `{"alarm":true}`, true},
		{`(payload.t ?? 0) > 80`, `{"t":"81"}`, true},
		{`10 < payload.t < 20`, `{"t":"15"}`, true},
		{`payload > 80`, "90\n", true},
		{`payload > 80`, `Offline`, false},
		{`payload == 1`, `1.0`, true},
		{`payload == "1"`, `1`, true},
		{`payload == true`, `true`, true},
		{`payload != "ON"`, `ON`, false},
		{`payload in ["ON", "1"]`, `1`, true},
		{`lower(payload) == "on"`, `ON`, true},
		{`payload contains "alarm"`, `{"alarm":1}`, true},
		{`payload not contains "alarm"`, `{"alarm":1}`, false},
		{`"alarm" in payload`, `{"alarm":1,"t":nan}`, true},
		{`payload.id == 7`, `{"id":"7"}`, true},
		{`payload.id == "07"`, `{"id":"7"}`, false},
		{`payload.id in [6, 7]`, `{"id":"7"}`, true},
		{`payload.id not in 1..9`, `{"id":"7"}`, false},
		{`payload.a > payload.b`, `{"a":"10","b":"9"}`, true},
		{`payload.at > "2026-01"`, `{"at":"2026-02"}`, true},
		{`abs(payload.t * 2 + 1) > 10`, `{"t":"-6"}`, true},
		{`payload.a + "-" + payload.b == "1-2"`, `{"a":"1","b":"2"}`, true},
		{`payload.a.b.c == nil`, `{"a":1}`, true},
		{`payload.a?.b == 2`, `{"x":nan,"a":{"b":2}}`, true},
		{`payload["a.b"][1] == 2`, `{"a.b":[1,2]}`, true},
		{`payload.v[-1] == 2`, `{"v":[1,2]}`, true},
		{`any(payload.v, .t > 5)`, `{"v":[{"t":1},{"t":"6"}]}`, true},
		{`len(payload.v) == 1`, `{"v":` + strings.Repeat("[", 1<<18), true},
		{`(payload.action ?? "") != ""`, `Offline`, false},
		{`payload.on`, `{"on":true}`, true},
		{`payload.on`, `{"on":"yes"}`, false},
		{`payload.payload == 1 && payload.topic == 2`, `{"payload":1,"topic":2}`, true},
		{`topic endsWith "/7" && split(topic, "/")[1] > 6`, ``, true},
	} {
		condition, err := Compile(c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
			continue
		}
		if got := condition.Holds(&message.Message{Topic: "a/7", Payload: c.payload}); got != c.want {
			t.Errorf("%s for %.40q is %v", c.source, c.payload, got)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for source, want := range map[string]string{
		`temperature > 80`:     "unknown name temperature",
		`temperature == 80`:    "unknown name temperature",
		`payload.t >`:          "unexpected token",
		`payload.t = 1`:        "unexpected token",
		`1 + 1`:                "expected bool",
		`topic`:                "expected bool",
		`topic > 5`:            "mismatched types",
		`now().Hour() > 5`:     "unknown name now",
		`topic matches "[a-z"`: "regexp",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
