package cli_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// spreadsheet is a wave as a spreadsheet saves it, newest first.
func spreadsheet(t *testing.T) string {
	t.Helper()
	rows := []string{"\uFEFFBoiler;", "When;Flow"}
	for minute := 999; minute >= 0; minute-- {
		flow := 60 + 10*math.Sin(float64(minute)/40) + math.Sin(float64(minute*minute))/10
		rows = append(rows, strings.Replace(fmt.Sprintf("2026-01-05 %02d:%02d;%.2f °C", minute/60, minute%60, flow), ".", ",", 1))
	}
	return file(t, "Boiler.CSV", strings.Join(rows, "\r\n"))
}

func TestASuggestionPassesCheckAndAStrictReplay(t *testing.T) {
	table := spreadsheet(t)
	for _, flags := range [][]string{nil, {"--lines"}, {"--keep", "5%"}, {"--budget", "50 kB/day"}} {
		r := weir("", append([]string{"suggest", table, "--time-column", "when"}, flags...)...).expect(t, 0, "from: Boiler\n", "time: When", "{Flow: ")
		config := file(t, "c.yaml", r.out)
		weir("", "check", "-c", config).expect(t, 0)
		lines := weir("", "replay", "--strict", "-c", config, table, "--time-column", "When").expect(t, 0).lines(t)
		if want := fmt.Sprintf("(%d of 1000 messages)", len(lines)); !strings.Contains(r.out, want) || len(lines) > 150 {
			t.Errorf("%q: a replay kept %s of\n%s", flags, want, r.out)
		}
	}
}

func TestATargetBelowTheStatesGivesNoConfiguration(t *testing.T) {
	if r := weir(threeReadings, "suggest", "--keep", "5%").expect(t, 1, "states alone exceed"); r.out != "" {
		t.Errorf("printed %s", r.out)
	}
}

func TestSuggestRefusesWrongUsage(t *testing.T) {
	for _, flags := range []string{"--keep 5", "--keep 0%", "--keep 101%", "--budget 50MB", "--budget 0MB/month", "--keep 5% --budget 1MB/day", "--time-format iso"} {
		weir(threeReadings, append([]string{"suggest"}, strings.Fields(flags)...)...).expect(t, 2, strings.Fields(flags)[0])
	}
}

func TestFlawsOfACaptureAreTold(t *testing.T) {
	flawed := threeReadings + "\n" + `{"tst":1767571201,"topic":"in/a","payloadlen":9,"payload":"x"}` + "\n" + `{"tst":17`
	for _, args := range [][]string{{"suggest"}, {"replay", "-c", file(t, "c.yaml", lastOfASecond)}} {
		weir(flawed, args...).expect(t, 0, "1 line (line 4) is blank", "1 line (line 5) is cut short", "weir record", "last line is cut off")
	}
}

func TestADateIsNoStateAndNoTimeOfADaysReadings(t *testing.T) {
	weir("", "suggest", "testdata/exports/daily-dates.csv").expect(t, 0, "(2 of 30 messages)", "ignore: Date")
	rows := "Date,Time,Flow\n"
	for n := range 240 {
		rows += fmt.Sprintf("2026-01-%02d,%02d:00,%.2f\n", 1+n/24, n%24, 60+10*math.Sin(float64(n)/40))
	}
	weir(rows, "suggest", "--lines").expect(t, 0, "ignore: Time", "carry no time")
}

func TestRetainedReplaysTakeNothingFromATarget(t *testing.T) {
	capture := fmt.Sprintf(`{"tst":1767571200,"topic":"bridge/devices","payload":%q,"retain":1}`+"\n", strings.Repeat("x", 100_000))
	for n := range 50 {
		capture += fmt.Sprintf(`{"tst":1767571200,"topic":"device/%d/name","payload":"x","retain":1}`+"\n", n)
	}
	for n := range 100 {
		capture += fmt.Sprintf(`{"tst":%d,"topic":"hall/temperature","payload":"20.%d"}`+"\n", 1767571200+60*n, n*n%7)
	}
	weir(capture, "suggest", "--budget", "1MB/month").expect(t, 0, "Retained replays pass once")
	weir(capture, "suggest", "--keep", "10%").expect(t, 0, " of 100 messages), or ")
}
