package cli_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const bridge = `broker: {version: 5}
output_broker: {url: "mqtt://hub"}
pipelines:
  - {name: commands, direction: down, from: cmd/#, except: cmd/skip, steps: [deadband: {}], to: "{topic}"}
  - {name: rest, from: "#", except: cmd/#, to: "{topic}", retain: keep}
`

func TestACaptureLineNamesOneOfTheTwoBrokers(t *testing.T) {
	config := file(t, "c.yaml", bridge)
	for value, pipeline := range map[string]string{`"broker"`: "rest", "null": "rest", `"Output_Broker"`: "commands"} {
		capture := `{"tst":1,"topic":"a","payload":1,"broker":` + value + "}\n" + `{"tst":1,"topic":"cmd/a","payload":1,"qos":null,"broker":` + value + "}"
		weir(capture, "replay", "-c", config).expect(t, 0, `"qos":1,"retain":0,"payload":"1","pipeline":"`+pipeline)
	}
	for value, shown := range map[string]string{`"output"`: `"output"`, "2": `"2"`, `"\u001b"`: `"\x1b"`} {
		weir(`{"tst":1,"topic":"a","payload":1,"broker":`+value+"}", "replay", "-c", config).expect(t, 1, "line 1: broker "+shown+" is unknown", `"output_broker"`)
	}
}

// replayBridge returns the result with --explain, and what --summary wrote.
func replayBridge(t *testing.T, capture string) (result, gjson.Result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "summary.json")
	r := weir(capture, "replay", "-c", file(t, "c.yaml", bridge), "--explain", "--summary", path).expect(t, 0)
	return r, gjson.Parse(read(t, path))
}

func TestReplayShowsDirections(t *testing.T) {
	r, summary := replayBridge(t, captureOf(t, parseEvents(t, "0 ^cmd/a on\n1 ^cmd/a on\n2 a 1")))
	if !regexp.MustCompile(`direction\ncommands +2 +1 +1 .* down\nrest +1 +1 +0 .* up\n`).MatchString(r.err) || strings.Contains(r.err, "No line") {
		t.Errorf("the summary is\n%s", r.err)
	}
	if got := summary.Get("pipelines.#.direction").Raw; got != `["down","up"]` {
		t.Errorf("--summary has %s", got)
	}
	if got := gjson.Get(r.out, `..#(fate=="blocked").direction`).Str; got != "down" {
		t.Errorf("--explain printed\n%s", r.out)
	}
	if r := weir(threeReadings, "replay", "-c", file(t, "c.yaml", lastOfASecond)); strings.Contains(r.err, "direction") {
		t.Errorf("with one broker the summary is\n%s", r.err)
	}
	r, _ = replayBridge(t, threeReadings)
	r.expect(t, 0, `No line of the capture has "broker": "output_broker"`)
}

func TestUntakenMessagesAreCountedForEachBroker(t *testing.T) {
	for name, c := range map[string]struct{ timeline, want string }{
		"a command that comes back on its own topic": {"0 ^cmd/a on", `[]`},
		"output that was recorded on either broker":  {"0 ^cmd/a on\n0 cmd/a on\n1 a 1\n1 ^a 1", `[]`},
		"one topic on both": {
			"0 ^cmd/skip 1\n0 cmd/skip 1", `[{"topic":"cmd/skip","messages":1},{"topic":"cmd/skip","messages":1,"broker":"output_broker"}]`,
		},
	} {
		if _, summary := replayBridge(t, captureOf(t, parseEvents(t, c.timeline))); summary.Get("untaken_topics|@ugly").Raw != c.want {
			t.Errorf("%s: got %s, want %s", name, summary.Get("untaken_topics"), c.want)
		}
	}
	r, _ := replayBridge(t, captureOf(t, parseEvents(t, "0 ^other 1")))
	r.expect(t, 0, "1 on other from output_broker.", `"fate":"untaken","reason":"it matches no pipeline's from","broker":"output_broker"}`)
}

func TestABridgeThatThinsNothingSavesNoBytes(t *testing.T) {
	r, summary := replayBridge(t, `{"tst":0,"topic":"cmd/a","payload":"1","qos":0,"broker":"output_broker"}
{"tst":2592000,"topic":"a","payload":"1","retain":1}`)
	r.expect(t, 0, "count as live under retain: keep")
	// The command is a PUBLISH at QoS 0. The retained message has a packet id and a PUBACK.
	if got := summary.Get("pipelines.#.[bytes_a_month,unthinned_bytes_a_month]|@ugly").Raw; got != "[[10,10],[12,12]]" {
		t.Errorf("the bytes a month are %s", got)
	}
}
