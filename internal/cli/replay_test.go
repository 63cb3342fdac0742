package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type errorFigures struct{ Max, RMS float64 }

type fieldFigures struct{ Held, Lines *errorFigures }

type pipelineSummary struct {
	In, Out, Blocked, Errors int
	LongestGap               float64 `json:"longest_gap_seconds"`
	WorstDelay               float64 `json:"worst_delay_seconds"`
	BytesAMonth              int64   `json:"bytes_a_month"`
	Fields                   map[string]fieldFigures
	Route                    *fieldFigures `json:"route_metres"`
}

// summarise replays a timeline through a pipeline, and returns the first one in --summary.
func summarise(t *testing.T, pipeline, timeline string, args ...string) (pipelineSummary, result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "summary.json")
	r := weir(captureOf(t, parseEvents(t, timeline)), append([]string{"replay", "-c", file(t, "c.yaml", wholeConfig(pipeline+"\n")), "--summary", path}, args...)...)
	var summary struct{ Pipelines []pipelineSummary }
	check(t, json.Unmarshal([]byte(read(t, path)), &summary))
	return summary.Pipelines[0], r
}

func (f fieldFigures) String() string {
	if f.Held == nil {
		return "none"
	}
	round := func(value float64) float64 { return math.Round(100*value) / 100 }
	return fmt.Sprint("held ", round(f.Held.Max), round(f.Held.RMS), ", lines ", round(f.Lines.Max), round(f.Lines.RMS))
}

func TestReplayPrintsSurvivorsAndLogsASummary(t *testing.T) {
	config := file(t, "c.yaml", lastOfASecond)
	for _, r := range []result{weir(threeReadings, "replay", "-c", config), weir("", "replay", "-c", config, file(t, "c.jsonl", threeReadings))} {
		if r.expect(t, 0, `1 × not_json, first on "in/b"`); r.out != survivor {
			t.Errorf("printed %s", r.out)
		}
		if !regexp.MustCompile(`(?ms)^p +3 +1 +1 +1 +0 +50\.0% +41\.2% +0\.1 s .*^p +v +1\.5 +1\.06 +1\.5 +1\.06 +7$`).MatchString(r.err) {
			t.Errorf("the summary is\n%s", r.err)
		}
	}
}

func TestTheErrorsOfThinning(t *testing.T) {
	const everyThird = "group_by: topic\nsteps: [window: {length: 3}]"
	for name, c := range map[string]struct {
		pipeline, timeline, want string
	}{
		"before the first survivor, the nearest counts": {everyThird, "0 in/a 4\n1 in/a 1\n2 in/a 0", "map[payload:held 4 2.38, lines 4 2.38]"},
		"lines go by time, not by count": {
			"steps: [throttle: {interval: 10s}]", "0 in/a 0\n1 in/a 1\n9 in/a 9\n10 in/a 10\n11 in/a 10", "map[payload:held 9 4.05, lines 0 0]",
		},
		"a survivor counts at its own time, however late it leaves": {
			"steps: [{window: {length: 2, select: first}}, {delay: 1h}]", "0 in/a 0\n1 in/a 1\n2 in/a 2\n3 in/a 2", "map[payload:held 1 0.5, lines 0 0]",
		},
		"groups are apart": {everyThird, "0 in/a 1\n0 in/b 50\n1 in/a 1\n1 in/b 50\n2 in/a 1\n2 in/b 50", "map[payload:held 0 0, lines 0 0]"},
		"at equal times, the earlier survivor counts": {
			"steps: [window: {length: 2, select: first}]", "0 in/a 0\n0 in/a 1\n0 in/a 9\n0 in/a 9", "map[payload:held 1 0.5, lines 1 0.5]",
		},
		"a survivor without the field is passed over": {
			"steps: [throttle: {interval: 2s}]", `0 in/a {"v":1}` + "\n" + `2 in/a {"w":5}` + "\n" + `3 in/a {"v":3}`, "map[v:held 2 1.41, lines 2 1.41 w:held 0 0, lines 0 0]",
		},
		"copies are one survivor":            {"steps: [repeat: {count: 3, pause: 5s}]", "0 in/a 1\n1 in/a 2", "map[payload:held 0 0, lines 0 0]"},
		"with no survivor there is no error": {"steps: [gate: {topic: c, default: closed}]", "0 in/a 1", "map[payload:none]"},
	} {
		if summary, _ := summarise(t, c.pipeline, c.timeline); fmt.Sprint(summary.Fields) != c.want {
			t.Errorf("%s: got %v, want %s", name, summary.Fields, c.want)
		}
	}
}

func TestTheLargestNumbersHaveFiniteErrors(t *testing.T) {
	summary, _ := summarise(t, "steps: [throttle: {interval: 3s}]", "0 in/a -1.7e308\n1 in/a 1.7e308\n2 in/a 1.7e308\n3 in/a 1.7e308", "--report", file(t, "r.html", ""))
	if got := summary.Fields["payload"].Held.Max; got < 1.7e308 {
		t.Errorf("the worst error is %g", got)
	}
}

func TestTheLongestGapAndTheBytesAMonth(t *testing.T) {
	summary, r := summarise(t, "steps: [deadband: {}]\nto: out", "0 in/a 1\n600 in/a 22\n86400 in/a 22")
	// A PUBLISH has 2 bytes of header, 2 + 3 of topic, 2 of id and its payload. A PUBACK has 4.
	if r.expect(t, 0, "23.8 h", "870 B of 1.41 kB"); summary.LongestGap != 85800 || summary.BytesAMonth != 30*(14+15) {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestTheWorstDelayRunsFromASurvivorsArrivalUntilItLeaves(t *testing.T) {
	const timeline = `0 in/a {"ts":1000000000,"v":9}` + "\n" + `1 in/b {"ts":1000000000,"v":1}` + "\n" + `4 in/a {"ts":1000000900,"v":2}`
	for pipeline, want := range map[string]float64{
		"steps: [deadband: {}]":                                                            0,
		"group_by: []\nsteps: [window: {time: 10s}]":                                       6,
		"steps: [window: {time: 10s, select: first}]":                                      10,
		"steps: [{throttle: {interval: 10s, mode: queue}}, {delay: 1s}]":                   7,
		"steps: [{delay: 2s}, {repeat: {count: 3, pause: 5s}}]":                            2,
		"time: ts\nsteps: [window: {length: 2, select: first, timeout: 1h}]\nexcept: in/b": 4,
	} {
		summary, r := summarise(t, pipeline, timeline)
		if r.expect(t, 0, "worst delay\n", fmt.Sprintf("  %g s\n", want)); summary.WorstDelay != want {
			t.Errorf("%s: the worst delay is %g s, want %g", pipeline, summary.WorstDelay, want)
		}
	}
}

func TestPlotChoosesTheFieldsAndOffersThoseThatExist(t *testing.T) {
	const timeline = `0 in/a {"id":"x","a":1,"b":2,"c\u001b":3}`
	if summary, _ := summarise(t, "steps: []", timeline, "--plot", "a, b"); len(summary.Fields) != 2 || summary.Fields["b"].Held == nil {
		t.Errorf("measured %v", summary.Fields)
	}
	_, r := summarise(t, "steps: []", timeline, "--plot", "w")
	r.expect(t, 0, `no message has a number in w. There are numbers in a, b, c\x1b.`)
	for cause, pipeline := range map[string]string{"missing_field": "group_by: serial", "taken no message": "from: elsewhere"} {
		if _, r := summarise(t, pipeline, timeline, "--plot", "a"); strings.Contains(r.expect(t, 0, cause).err, "has a number") {
			t.Errorf("%s is blamed on the field:\n%s", cause, r.err)
		}
	}
}

func TestTheFieldsMeasuredAreThoseThatStepsNameOrElseAll(t *testing.T) {
	const timeline = `0 in/a {"ts":1767571200,"state":"on","v":"1,5 W","values":{"a":1,"b":[2]}}`
	for pipeline, want := range map[string]string{
		"steps: [deadband: {field: v, change: 1}]":      "[v]",
		"steps: [deadband: {field: values, change: 1}]": "[values.a values.b.0]",
		"steps: [deadband: {field: state}]":             "[ts v values.a values.b.0]",
		"time: ts":                                      "[v values.a values.b.0]",
	} {
		if summary, _ := summarise(t, pipeline, timeline); fmt.Sprint(slices.Sorted(maps.Keys(summary.Fields))) != want {
			t.Errorf("%s measures %v, want %s", pipeline, summary.Fields, want)
		}
	}
}

func TestAnUploadIsMeasuredByItsOwnTimes(t *testing.T) {
	var timeline string
	for _, second := range []int{0, 1, 9, 10} {
		timeline += fmt.Sprintf("0 in/a {\"ts\":%d,\"lat\":%g,\"lon\":0}\n", 1767571200+second, float64(second)/1000)
	}
	summary, r := summarise(t, "time: ts\nsteps: [track: {lat: lat, lon: lon, metres: 5}]", timeline)
	if r.expect(t, 0, "1001 m"); summary.Out != 2 || summary.LongestGap != 10 || summary.Route.String() != "held 1000.76 503.46, lines 0 0" {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestNoticesNameTheFieldAndWhatWasSeen(t *testing.T) {
	_, r := summarise(t, "steps: [deadband: {field: celcius, change: 1}]", `0 in/a {"celsius":1}`, "--strict")
	r.expect(t, 1, "notice: case: ", "celcius", `"celsius"`, "0 errors and 1 notice")
}

func TestStrictFailsOnAnErrorOrANoticeAndStillWritesTheSummary(t *testing.T) {
	for pipeline, status := range map[string]int{"steps: []": 0, "group_by: id": 1, "from: elsewhere": 1} {
		_, r := summarise(t, pipeline, "0 in/a 1", "--strict")
		r.expect(t, status)
		_, r = summarise(t, pipeline, "0 in/a 1")
		r.expect(t, 0)
	}
}

func TestReplayWritesAReportAndOverwritesNoInput(t *testing.T) {
	config, page := file(t, "c.yaml", lastOfASecond), filepath.Join(t.TempDir(), "r.html")
	weir(threeReadings, "replay", "-c", config, "--report", page, "--summary", page).expect(t, 2, "--summary would overwrite")
	weir(threeReadings, "replay", "-c", config, "--summary", config).expect(t, 2, "--summary would overwrite")
	if r := weir(threeReadings, "replay", "-c", config, "--report", page).expect(t, 0, page); r.out != survivor {
		t.Errorf("printed %s", r.out)
	}
	if html := read(t, page); !strings.Contains(html, `<td data-heading="field">v</td><td data-heading="held: worst error">1.5</td>`) {
		t.Errorf("the report is\n%s", html)
	}
	weir(threeReadings, "replay", "-c", config, "--report", page+"/below").expect(t, 1, "cannot write the report")
}
