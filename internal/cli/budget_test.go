package cli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

type periodSummary struct {
	Start        string
	Limit, Spent int
	MaxScale     float64 `json:"max_scale"`
	Stopped      bool
}

func replayUnder(t *testing.T, budget, keys, timeline string) ([]periodSummary, result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "summary.json")
	config := fmt.Sprintf("timezone: UTC\noutput_broker: {url: 'mqtts://cloud', budget: %s}\npipelines: [{name: p, from: a, to: b, %s}]", budget, keys)
	r := weir(captureOf(t, parseEvents(t, timeline)), "replay", "-c", file(t, "c.yaml", config), "--summary", path).expect(t, 0)
	var summary struct{ Budget []periodSummary }
	check(t, json.Unmarshal([]byte(read(t, path)), &summary))
	return summary.Budget, r
}

func TestStoppedOutputIsStampedWhenItLeaves(t *testing.T) {
	timeline := strings.Repeat("43200 a reading\n", 150) + "50000 a fire"
	periods, r := replayUnder(t, "100 messages/day", "urgent: {when: payload == 'fire', to: alarm}", timeline)
	want := []periodSummary{{"2026-01-05T12:00:00Z", 50, 50, 1, true}, {"2026-01-06T00:00:00Z", 100, 98, 1, true}, {"2026-01-07T00:00:00Z", 100, 4, 1, false}}
	if fmt.Sprint(periods) != fmt.Sprint(want) {
		t.Errorf("the periods are %v, want %v", periods, want)
	}
	lines := r.expect(t, 0, "held 102 messages back", "max_scale").lines(t)
	if got := showEvents([]line{lines[48], lines[49], lines[50], lines[151]}, true); got != showEvents(parseEvents(t, "43200 ^b reading\n50000 ^alarm fire\n86400 ^b reading\n172800 ^b fire"), true) {
		t.Errorf("got\n%s", got)
	}
}

func TestReplayCountsBlocksAndWhatExpires(t *testing.T) {
	timeline := strings.Repeat("0 a "+strings.Repeat("x", 513)+"\n", 60) + "0 a " + strings.Repeat("x", 512*99)
	periods, r := replayUnder(t, "100 messages/day, budget_block: 512B", "expire: 1h", timeline)
	if r.expect(t, 0, "11 messages expired", "1 message would be set aside"); len(periods) != 1 || periods[0].Spent != 98 || len(r.lines(t)) != 49 {
		t.Errorf("the periods are %v, with %d messages", periods, len(r.lines(t)))
	}
}

func TestReplayBillsPingsInEveryPeriodAndEndsWithItsOutput(t *testing.T) {
	periods, _ := replayUnder(t, "1MB/day, keepalive: 1h", "steps: [deadband: {heartbeat: 3650d}]", "0 a 1\n259200 a 1")
	if len(periods) != 4 || periods[1].Spent != 24*218 || periods[2].Spent != 24*218 {
		t.Errorf("the periods are %v", periods)
	}
}

func TestCheckSaysWhatABudgetDoes(t *testing.T) {
	config := file(t, "c.yaml", `output_broker: {url: "mqtts://cloud", budget: 50MB/month}
pipelines:
  - {name: p, from: a, steps: [deadband: {change: {power: 10%, volts: 0.3}}, window: {time: 1m}], to: a}
  - {name: q, from: b, steps: [window: {length: 5}], to: b}`)
	weir("", "check", "-c", config).expect(t, 0, "50 MB a month", "keepalive of 3m54s", "2.41 MB a month",
		"a change of 50% in power or 3 in volts; windows of 10m", "Cannot scale")
}

func TestASuggestedBudgetFitsOnceItsCommentIsFilledIn(t *testing.T) {
	var timeline strings.Builder
	for minute := range 2 * 24 * 60 {
		fmt.Fprintf(&timeline, "%d hall/temperature %.2f\n", 60*minute, 20+3*math.Sin(float64(minute)/90)+float64(minute*minute%17)/40)
	}
	capture := captureOf(t, parseEvents(t, timeline.String()))
	for _, budget := range []string{"100kB/day", "300 messages/day"} {
		config := strings.Replace(weir(capture, "suggest", "--budget", budget).expect(t, 0).out, "# output_broker", "timezone: UTC\noutput_broker", 1)
		path := filepath.Join(t.TempDir(), "summary.json")
		weir(capture, "replay", "-c", file(t, "c.yaml", config), "--summary", path).expect(t, 0)
		var summary struct{ Budget []periodSummary }
		check(t, json.Unmarshal([]byte(read(t, path)), &summary))
		if p := summary.Budget[1]; p.Stopped || p.MaxScale > 1.5 || p.Spent < p.Limit*8/10 {
			t.Errorf("%s gives %+v", budget, summary.Budget)
		}
	}
}
