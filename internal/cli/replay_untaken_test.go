package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReplayCountsWhatNoPipelineTook(t *testing.T) {
	const everything = "from: '#'\nexcept: [out/#, in/button]\n"
	for name, c := range map[string]struct{ config, timeline, want string }{
		"the busiest come first":           {"from: in/a", "0 in/a 1\n0 b 1\n0 c 1\n0 c 2", "{3 [{c 2} {b 1}]}"},
		"what except leaves out":           {everything, "0 in/a 1\n0 in/button 1", "{1 [{in/button 1}]}"},
		"a replay that nothing would take": {"", "0 in/a 1\n0 !b 1", "{1 [{b 1}]}"},
		"not an ignored replay":            {"", "0 !in/a 1\n0 in/a 1", "{0 []}"},
		"not a repeated replay":            {"retained: process", "0 !in/a 1\n0 !in/a 1", "{0 []}"},
		"not a control message":            {"steps: [gate: {topic: c}]", "0 c open\n0 !c open\n0 in/a 1", "{0 []}"},
		"not output that comes back":       {everything + "steps: [delay: 1s]", "0 in/a 1\n5 in/button 1", "{1 [{in/button 1}]}"},
		"not output that was recorded":     {"", "0 in/a 1\n0 out/in/a 1\n0 out/other 1", "{1 [{out/other 1}]}"},
		"an output topic on the other broker": {
			"output_broker: {url: 'mqtt://elsewhere'}\npipelines: [{name: p, from: in, to: out}]", "0 in 1\n0 out 1", "{1 [{out 1}]}",
		},
		"not what a fallback takes": {
			"pipelines: [{name: p, from: in/a, to: a}, {name: rest, from: in/#, fallback: true, to: b}]", "0 in/a 1\n0 in/b 1", "{0 []}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "summary.json")
			config := file(t, "c.yaml", wholeConfig(c.config+"\n"))
			r := weir(captureOf(t, parseEvents(t, c.timeline)), "replay", "-c", config, "--summary", path, "--explain", "--strict").expect(t, 0)
			var summary struct {
				Untaken int
				Topics  []struct {
					Topic    string
					Messages int
				} `json:"untaken_topics"`
			}
			check(t, json.Unmarshal([]byte(read(t, path)), &summary))
			if fmt.Sprint(summary) != c.want {
				t.Errorf("got %v, want %s", summary, c.want)
			}
			explained := slices.DeleteFunc(r.lines(t), func(l line) bool { return l.Fate != "untaken" || l.Reason == "" })
			if len(explained) != summary.Untaken || strings.Contains(r.err, "No pipeline took") != (summary.Untaken > 0) {
				t.Errorf("it printed\n%s%s", r.out, r.err)
			}
		})
	}
}

func TestTheSummaryNamesTenUntakenTopicsAsText(t *testing.T) {
	timeline := "0 b\u202e 1\n0 b\u202e 1"
	for n := range 12 {
		timeline += fmt.Sprintf("\n0 c/%02d 1", n)
	}
	_, r := summarise(t, "", timeline)
	if r.expect(t, 0, `No pipeline took 14 messages: 2 on b\u202e, 1 on c/00, `, "1 on c/08, and 3 more."); r.out != "" {
		t.Errorf("without --explain it printed %s", r.out)
	}
}
