package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const lastOfASecond = `pipelines:
  - {name: p, from: in/+, group_by: id, steps: [window: {time: 1s}], to: "out/{id}", retain: true}
`

const threeReadings = `{"tst":"2026-01-05T01:00:00.100000Z+0100","topic":"in/a","qos":0,"retain":0,"payloadlen":14,"payload":"{\"id\":7,\"v\":1}"}
{"tst":"2026-01-05T00:00:00.2Z","topic":"in/a","payload":{"id":"7", "v":2.50}}
{"tst":1767571200.3,"topic":"in/b","payload":null}
`

const survivor = `{"tst":"2026-01-05T00:00:01.1Z","topic":"out/7","qos":1,"retain":1,"payload":"{\"id\":\"7\", \"v\":2.50}","pipeline":"p"}` + "\n"

func TestWrongUsageExitsWith2(t *testing.T) {
	config := file(t, "c.yaml", lastOfASecond)
	for _, args := range [][]string{
		{}, {"thin"}, {"check", "--nothing"}, {"check", "extra"}, {"replay", "a", "b"}, {"demo", "--for", "10"}, {"demo", "--for", "0s"},
		{"record", "--for", "10"}, {"record", "a/#/b"}, {"record", "$share/g/a"},
		{"replay", "--report", "r.html", "--plot", "$.v"}, {"replay", "-c", config, "--report", config},
	} {
		if r := weir("", args...).expect(t, 2); r.out != "" || r.err == "" {
			t.Errorf("%q printed %q and logged %q", args, r.out, r.err)
		}
	}
}

func TestVersionAndCompletions(t *testing.T) {
	weir("", "--version").expect(t, 0, "weir ", "(commit ")
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		weir("", "completion", shell).expect(t, 0, "__complete")
	}
}

func TestABadConfigurationExitsWith1AndTouchesNothing(t *testing.T) {
	config := file(t, "c.yaml", strings.Replace(lastOfASecond, "1s", "1000", 1))
	for _, verb := range []string{"run", "check", "replay"} {
		weir("", verb, "-c", config).expect(t, 1, config+":2: pipelines[0].steps[0].window.time: ", "1000ms", "1000s")
		weir("", verb, "-c", config+".missing").expect(t, 1, "cannot read the configuration", config+".missing")
	}
	if entries, _ := os.ReadDir(filepath.Dir(config)); len(entries) != 1 {
		t.Errorf("beside the configuration: %v", entries)
	}
}

func TestCheckDescribesEveryStep(t *testing.T) {
	config := file(t, "c.yaml", `broker: {url: "mqtts://me:hunter2@example.org", max_rate: 50/second}
timezone: Europe/Berlin
pipelines:
  - name: all
    from: in/#
    group_by: [topic, {names_in: values}]
    time: {field: ts, unit: ms}
    urgent: {changed: contact, crosses: [payload.a || payload.b, {when: payload.t > 95, until: payload.t < 93}], to: "alarms/{topic}"}
    steps:
      - window: {cron: "0 0 12 L * ? 2098", select: [first, max], field: v}
      - throttle: {rate: 5/minute}
      - debounce: {quiet: 2s, max_wait: 30s}
      - deadband: {field: v, change: 2%}
      - deadband: {change: {power: 10%, t: 0.2}, ignore: a.b}
      - trend: {error: {t: 0.5, bar: 0.1}}
      - track: {lat: lat, lon: lon, metres: 20}
      - gate: {topic: control, default: closed}
      - hours: {days: "Sat, Sun"}
      - delay: 1d
      - repeat: {count: 3, pause: 1s}
      - await: {topics: [in/a, in/b]}
    to: [out/a, out/b]
`)
	r := weir("", "check", "-c", config).expect(t, 0, "mqtts://example.org:8883", "once in 20ms", "contact changes",
		"first and max", "Next closes: Fri 2098-01-31 12:00:00 CET, Fri 2098-02-28", "for 12s", "30s into a burst", "at least 2%", "starts closed",
		"09:00 through 17:00 on Sat and Sun, in Europe/Berlin", "by 1d", "3 copies", "in/a and in/b", "out/a, then out/b",
		"topic and the set of field names in values", "the time in ts, counted in ms", "any part of payload.a || payload.b",
		"starts at payload.t > 95 or ends at payload.t < 93", "urgent messages to alarms/{topic}", "apart from a.b",
		"power by at least 10%, t by at least 0.2", "0.5 of every t and 0.1 of every bar", "within 20 m")
	if strings.Contains(r.out+r.err, "hunter2") || r.err != "" {
		t.Errorf("printed %s and logged %s", r.out, r.err)
	}
}

func TestExplainNamesTheStepAndReasonOfEachDiscardedMessage(t *testing.T) {
	for step, reason := range map[string]string{
		"window: {time: 1m, select: first}": "not selected", "throttle: {interval: 1m}": "too soon", "debounce: {quiet: 1m}": "replaced",
		"deadband: {}": "too little change", "gate: {topic: c, default: closed}": "closed", "gate: {when: payload > 5}": "condition",
		"hours: {}": "outside the hours", "repeat: {count: 0}": "count is 0", "await: {topics: [in/a, in/b], timeout: 5s}": "timeout",
		"deadband: {field: v, change: 1}": "repeats", "deadband: {change: 2%}": "payload is 1, was 1, needs 2%",
		"window: {cron: '0 0 0 1 1 ? 2020'}": "no further time",
	} {
		config := file(t, "c.yaml", wholeConfig("steps: ["+step+"]\n"))
		lines := weir(captureOf(t, parseEvents(t, "0 in/a 1\n1 in/a 1")), "replay", "--explain", "-c", config).expect(t, 0).lines(t)
		explained := false
		for _, l := range lines {
			explained = explained || (l.Fate != "" && strings.HasPrefix(step, l.Step+":") && strings.Contains(l.Reason, reason))
		}
		if len(lines) != 2 || !explained {
			t.Errorf("%s: want a line for each of two messages, and the reason %q, in %+v", step, reason, lines)
		}
	}
}

func TestABadCaptureLineIsNamedByNumber(t *testing.T) {
	config := file(t, "c.yaml", lastOfASecond)
	weir(threeReadings+"\nin/a 21.5\n", "replay", "-c", config).expect(t, 1, "standard input: line 5: ", "mosquitto_sub -F %j")
	weir("", "replay", "-c", config, "missing.jsonl").expect(t, 1, "cannot read the capture", "missing.jsonl")
	weir("", "replay", "-c", config).expect(t, 0, "holds no message")
}

func TestFilesAsPeopleSaveThemGiveTheSameResult(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":          func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":           func(text string) string { return "\uFEFF" + text },
		"blank lines":   func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", "\n \n") },
		"no last break": strings.TrimSpace,
		"UTF-16":        func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		if r := weir(save(threeReadings), "replay", "-c", file(t, "c.yaml", save(lastOfASecond))); r.status != 0 || r.out != survivor {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestReplayOutputIsACaptureOfTheSameBytes(t *testing.T) {
	config := file(t, "c.yaml", "pipelines: [{name: p, from: '#', to: '{topic}'}]\noutput_broker: {url: elsewhere}")
	const payload = `"payload":"` + "\xff\xfe é" + `\u0000\"\\"`
	once := weir(`{"tst":1,"topic":"a",`+payload+"}", "replay", "-c", config).expect(t, 0, `"payload_base64":"//4gw6kAIlw="`)
	// Behind that broker, another Weir takes it as its input.
	twice := weir(once.out, "replay", "-c", file(t, "next.yaml", "pipelines: [{name: p, from: a, to: b}]"))
	if want := strings.NewReplacer(`"a"`, `"b"`, `,"broker":"output_broker"`, "").Replace(once.out); twice.out != want || once.out == want {
		t.Errorf("%q became %q", once.out, twice.out)
	}
}
