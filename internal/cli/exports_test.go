package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const exports = "testdata/exports/"

// passAll is a configuration that publishes each message under out/, with more keys for its pipeline.
func passAll(t *testing.T, keys string) string {
	t.Helper()
	return file(t, "c.yaml", "timezone: Europe/Berlin\npipelines:\n  - {name: all, from: '#', except: out/#, to: 'out/{topic}', "+keys+"}\n")
}

// messages returns a line for each of the first few, with its time in UTC.
func (r result) messages(t *testing.T) (text string) {
	t.Helper()
	lines := r.lines(t)
	for _, l := range lines[:min(len(lines), 4)] {
		text += fmt.Sprintf("\n%s %s %s", l.At.UTC().Format(time.DateTime), strings.TrimPrefix(l.Topic, "out/"), l.Payload)
	}
	return text
}

func TestExportsAreReadRight(t *testing.T) {
	for name, want := range map[string]string{
		"logger.dat": `
2026-01-04 23:00:00 logger {"TIMESTAMP":"2026-01-05 00:00:00","RECORD":0,"AirT":1.5,"SoilT":4.1}
2026-01-05 00:00:00 logger {"TIMESTAMP":"2026-01-05 01:00:00","RECORD":1,"AirT":1.2,"SoilT":"NAN"}`,
		"numbered.csv": `
2026-06-21 16:50:13 numbered {"#":1,"Date Time, GMT-04:00":"2026-06-21T12:50:13-04:00","Temp, °C":26.2}
2026-06-22 05:50:13 numbered {"#":2,"Date Time, GMT-04:00":"2026-06-22T01:50:13-04:00","Temp, °C":25.9,"Host Connected":"Logged"}`,
		"day-first.csv": `
2026-01-04 23:00:00 day-first {"Hour Start":"2026-01-05T00:00:00+01:00","kWh":0.2}
2026-01-20 23:00:00 day-first {"Hour Start":"2026-01-21T00:00:00+01:00","kWh":0.3}`,
		"month-first.csv": `
2026-03-04 08:00:00 month-first {"Date/Time":"2026-03-04T09:00:00+01:00","Output (Wh)":120}
2026-03-14 08:00:00 month-first {"Date/Time":"2026-03-14T09:00:00+01:00","Output (Wh)":310}`,
		"messages.csv": `
2026-01-04 23:00:00 barn/up {"celsius": 4.5}
2026-01-04 23:01:00 barn/status online`,
		"tags.csv": `
2026-01-05 00:00:00 temp/hall/value {"table":0,"_time":"2026-01-05T00:00:00Z","_value":21.5,"_field":"value","_measurement":"temp","room":"hall"}
2026-01-05 00:00:00 power/cellar/value {"table":1,"_time":"2026-01-05T00:00:00Z","_value":950,"_field":"value","_measurement":"power","room":"cellar"}`,
		"two-series.csv": `
2026-01-05 00:00:00 °C/hall/value {"result":"_result","table":0,"_time":"2026-01-05T00:00:00Z","_value":21.5,"_field":"value","_measurement":"°C","entity_id":"hall"}
2026-01-05 00:00:00 W/cellar/value {"result":"_result","table":1,"_time":"2026-01-05T00:00:00Z","_value":950,"_field":"value","_measurement":"W","entity_id":"cellar"}`,
		"repeated-headers.csv": `
2026-01-05 00:00:00 climate.hall {"entity_id":"climate.hall","state":"heat","last_changed":"2026-01-05T00:00:00.000Z","current_temperature":20.5,"hvac_action":"idle"}
2026-01-05 00:00:00 water_heater.tank {"entity_id":"water_heater.tank","state":"eco","last_changed":"2026-01-05T00:00:00.000Z","current_temperature":50,"operation_mode":"eco"}`,
		"inverter-units-row.csv": `
2026-01-05 07:00:00 inverter-units-row {"time":"2026-01-05T08:00:00+01:00","Yield.Total":1000,"Grid.Power":"NaN","Dc.Power":"NaN"}
2026-01-05 07:05:00 inverter-units-row {"time":"2026-01-05T08:05:00+01:00","Yield.Total":1010,"Grid.Power":120,"Dc.Power":126}`,
		"daily-dates.csv": `
2025-12-31 23:00:00 daily-dates {"Date":"2026-01-01","Tank (l)":500}
2026-01-01 23:00:00 daily-dates {"Date":"2026-01-02","Tank (l)":500}
2026-01-02 23:00:00 daily-dates {"Date":"2026-01-03","Tank (l)":500}
2026-01-03 23:00:00 daily-dates {"Date":"2026-01-04","Tank (l)":500}`,
		"autumn.csv": `
2026-10-25 00:30:00 autumn {"Time":"2026-10-25T02:30:00+02:00","t":1}
2026-10-25 00:50:00 autumn {"Time":"2026-10-25T02:50:00+02:00","t":2}
2026-10-25 01:10:00 autumn {"Time":"2026-10-25 02:10:00","t":3}
2026-10-25 02:00:00 autumn {"Time":"2026-10-25 03:00:00","t":4}`,
	} {
		text := read(t, exports+name)
		fromWindows := "\uFEFF" + strings.ReplaceAll(strings.TrimPrefix(strings.ReplaceAll(text, "\r", ""), "\uFEFF"), "\n", "\r\n\r\n")
		for _, path := range []string{exports + name, file(t, name, fromWindows), file(t, name[:len(name)-3]+"TXT", text)} {
			if got := weir("", "replay", "-c", passAll(t, ""), path).expect(t, 0).messages(t); got != want {
				t.Errorf("%s gives%s\nwant%s", path, got, want)
			}
		}
	}
}

func TestATotalIsToldOf(t *testing.T) {
	weir("", "replay", "-c", passAll(t, ""), exports+"day-first.csv").expect(t, 0, "1 line (line 4) is left out, as a total")
}

func TestAPipelineReadsTheTimesThatTheTableSettled(t *testing.T) {
	for name, field := range map[string]string{"day-first.csv": "Hour Start", "daily-dates.csv": "Date", "inverter-units-row.csv": "time"} {
		weir("", "replay", "--strict", "-c", passAll(t, "time: "+field+", steps: [window: {time: 1m}]"), exports+name).expect(t, 0)
	}
}

func TestTheFlagThatARefusalGivesSettlesATableOnStandardInput(t *testing.T) {
	const table = "Read at,kWh\n05/01/2026 12:00,1\n"
	config := passAll(t, "")
	weir(table, "replay", "-c", config).expect(t, 1, "standard input: line 2", "--time-format dmy for 5 January 2026", "--time-format mdy for 1 May 2026")
	got := weir(table, "replay", "-c", config, "--time-format", "MDY").expect(t, 0).messages(t)
	if want := "\n2026-05-01 10:00:00 stdin " + `{"Read at":"2026-05-01T12:00:00+02:00","kWh":1}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFlagsForTablesAreRefusedForJSONLines(t *testing.T) {
	weir(threeReadings, "suggest", "--time-column", "t").expect(t, 1, "are for a table")
}
