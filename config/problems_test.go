package config_test

import (
	"fmt"
	"strings"
	"testing"

	"weir/config"
)

func withKeys(keys string) string { return "pipelines: [{name: p, from: in, to: out, " + keys + "}]" }

func withStep(step string) string { return withKeys("steps: [" + step + "]") }

func problems(text string) string {
	_, err := config.Parse("c.yaml", []byte(text))
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestEveryProblemIsReportedAtOnceWithItsPlace(t *testing.T) {
	got := strings.Split(problems(`broker:
  keepalive: 30
  usernme: me
pipelines:
  - name: a
    from: a/#/b
    steps:
      - window:
          time: 1s
          select: newest
    qos: 257
  - name: a
    from: b
    to: out/{$.id}
`), "\n")
	want := []string{
		"c.yaml:2: broker.keepalive: 30 has no unit; write 30ms or 30s",
		"c.yaml:3: broker.usernme: unknown key (did you mean username?)",
		"c.yaml:5: pipelines[0].to: this key is required",
		"c.yaml:6: pipelines[0].from: ",
		"c.yaml:10: pipelines[0].steps[0].window.select: ",
		"c.yaml:11: pipelines[0].qos: ",
		"c.yaml:12: pipelines[1].name: ",
		"c.yaml:14: pipelines[1].to: ",
	}
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "pipelines:\n  - &p {name: p, to: out, from: [" + strings.Repeat("a, ", 2000) + "a]}\n" + strings.Repeat("  - *p\n", 2000)
	for text, want := range map[string]string{
		"":                          "needs at least pipelines",
		"pipelines: []":             "no pipeline",
		minimal + "---\n" + minimal: "c.yaml:2: a second YAML document",
		minimal + minimal:           "already set on line 1",
		bomb:                        "more than 1000000 values",

		"pipelines:\n  - name: p\n    from: in\n    to: {topic}/slow\n": "c.yaml:4: not valid YAML",
		"pipelines:\n  - name: p\n    to: {topic}\n    from: in\n":      "quote the value",
		"pipelines:\n  - name: p\n    from: #\n    to: out\n":           "quote it if it starts with #",
		"pipelines:\n  - name: p\n    from: in\u00A0\n    to: out\n":    "c.yaml:3: this line holds a no-break space",
		"pipelines:\n\t- name: p\n":                                     "not tabs",

		minimal + "broker: {password: '${PASS}'}":              "WEIR_BROKER_PASSWORD",
		minimal + "broker: {url: 'http://pi'}":                 "the scheme",
		minimal + "broker: {url: pi, tls: {ca_file: a}}":       "not encrypted",
		minimal + "broker: {version: 4}":                       "3.1.1",
		minimal + "timezone: Berlin":                           "no time zone",
		minimal + "limits: {held: lots}":                       "such as 64KiB",
		minimal + "http: {listen: 9347}":                       "HOST:PORT",
		withStep("window: {time: 1s, length: 2}"):              "exactly one",
		withStep("window: {length: 2.9}"):                      "whole number",
		withStep("window: {time: 0s}"):                         "above zero",
		withStep("window: {time: 1M}"):                         "minutes or months",
		withStep("window: {time: 1s, select: max}"):            "field: this key is required",
		withStep("window: {time: 1s, timeout: 1s}"):            "no effect without length",
		withStep("window: {cron: 'TZ=UTC'}"):                   "cron: ",
		withStep("throttle: {rate: 0/minute}"):                 "no rate",
		withStep("throttle: {rate: 5/week}"):                   "no rate",
		withStep("delay: -1s"):                                 "no duration",
		withStep("deadband: {change: nan}"):                    "number from 0 up",
		withStep("deadband: {field: 'a[0]'}"):                  "a.0",
		withStep("gate: {when: 'payload.a >'}"):                "gate.when: ",
		withStep("gate: {when: 'temperature > 80'}"):           "payload.temperature",
		withStep("gate: {topic: control/+}"):                   "no control topic",
		withStep("hours: {days: Funday}"):                      "no day",
		withStep("repeat: {count: 10001}"):                     "0 to 10000",
		withStep("repeat: {count: 999}, repeat: {count: 999}"): "together",
		withStep("await: {topics: [a/+, a/b]}"):                "narrower filter first",
		withStep("await: {topics: [a/+, b/+]}"):                "add group_by",
		withStep("deadband: {change: {a: 5 W}}"):               "deadband.change.a: ",
		withStep("deadband: {change: {}}"):                     "names no field",
		withStep("deadband: {field: a, change: {b: 1}}"):       "b is not compared",
		withStep("deadband: {ignore: a, change: {a.b: 1}}"):    "a.b is ignored",
		withStep("deadband: {field: a, ignore: b}"):            "within none of field",
		withStep("trend: {field: a, error: 1}"):                "use deadband",
		withStep("trend: {field: a, error: 0}"):                "above zero",
		withStep("trend: {field: a, error: 2%}"):               "plain number",
		withStep("trend: {field: a, error: {b: 1}}"):           "names the fields already",
		withStep("track: {lat: a, lon: a, metres: 5}"):         "lat names this field too",
		withStep("track: {lat: a, lon: b, meters: 5}"):         "did you mean metres?",
		withKeys("time: 10s"):                                  "window: {time: 10s}",
		withKeys("time: {field: ts, unit: min}"):               "s, ms, us or ns",
		withKeys("group_by: {names_in: topic}"):                "no field names",
		withKeys("group_by: {names_in: a, field: b}"):          "exactly one",
		withKeys("urgent: {to: alarms}"):                       "at least one of when",
		withKeys("urgent: {crosses: {until: payload > 1}}"):    "crosses.when: this key is required",
		withKeys("urgent: {when: payload > 1, to: out}"):       "is in to as well",
		withKeys("urgent: {when: payload > 1, to: in}"):        "would loop",
		withStep("throtle: {}"):                                "did you mean throttle?",
	} {
		if got := problems(text); !strings.Contains(got, want) {
			t.Errorf("%.100q gives %.300q, want %q", text, got, want)
		}
	}
}

func TestLoops(t *testing.T) {
	for pipelines, loop := range map[string]string{
		"from: a/#, to: 'a/slow/{topic}'":                             `a/slow/{topic} of pipeline "p0" feeds a/#`,
		"from: a/+, to: '{topic}'":                                    "feeds a/+",
		"from: a/+, to: 'a/{id}'":                                     "feeds a/+",
		"from: a/+, to: b, blocked_to: a/blocked":                     "a/blocked",
		"from: a/+, to: 'b/{topic.1}' | from: b/x, to: a/y":           `a/y of pipeline "p1" feeds a/+`,
		"from: a/#, except: a/slow/#, to: 'a/slow/{topic}'":           "",
		"from: a/+, to: '{topic}/slow'":                               "",
		"from: a/+, to: '{id}/x'":                                     "",
		"from: a/+, to: 'b/{topic.1}' | from: b/+, to: 'c/{topic.1}'": "",
	} {
		text := "pipelines:\n"
		for i, keys := range strings.Split(pipelines, "|") {
			text += fmt.Sprintf("  - {name: p%d, %s}\n", i, keys)
		}
		if got := problems(text); (got == "") != (loop == "") || !strings.Contains(got, loop) {
			t.Errorf("%s: %q, want %q", pipelines, got, loop)
		}
		if got := problems(text + "output_broker: {url: cloud}"); (got != "") != strings.Contains(pipelines, "blocked_to") {
			t.Errorf("%s, with output_broker: %q", pipelines, got)
		}
	}
}

// FuzzParse checks that every refusal is one line, with its place.
func FuzzParse(f *testing.F) {
	f.Add(withStep("window: {cron: '0 0 12 L * ?', select: [min, last], field: a.b}, hours: {days: Mon-Fri}, deadband: {change: 2%}"))
	f.Add("broker: &b {url: 'wss://pi/m'}\noutput_broker: {<<: *b, max_rate: 5/minute}\npipelines: [{name: p, from: $share/s/a/#, group_by: [a, {field: b}], to: 'b/{topic.1:}'}]")
	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.Lines(problems(text)) {
			if !strings.HasPrefix(line, "c.yaml:") {
				t.Errorf("%q has no place", line)
			}
		}
	})
}
