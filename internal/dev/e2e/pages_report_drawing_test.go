package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// strokes is a script that counts the separate pieces of a path.
func strokes(selector string) string {
	return `"pieces: " + ` + query(selector) + `.getAttribute("d").match(/M/g).length + "."`
}

// busCapture has an hour of positions. Unless gap is empty, it is the payload from minute 21 to 28.
func busCapture(gap string) string {
	var capture strings.Builder
	for minute := range 60 {
		at := 1767571200 + 60*minute
		payload := fmt.Sprintf(`{"ts":%d,"lat":50.%03d,"lon":8.%03d}`, at, minute, minute%20)
		if minute > 20 && minute < 29 && gap != "" {
			payload = gap
		}
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/bus","payload":%s}`+"\n", at, payload)
	}
	return capture.String()
}

const busPipelines = `pipelines:
  - {name: track, from: in/+, time: ts, steps: [track: {lat: lat, lon: lon, metres: 20}], to: a}
  - {name: tells, from: in/+, steps: [throttle: {interval: 8m}], to: b}
  - {name: misses, from: in/+, steps: [throttle: {interval: 10m}], to: c}`

func TestTheReportDrawsNoNumberWhereThereWasNone(t *testing.T) {
	for name, gap := range map[string]string{"text": `"unavailable"`, "null": `{"lat":null,"lon":null}`} {
		t.Run(name, func(t *testing.T) {
			page := openReport(t, busPipelines, busCapture(gap))
			page.resize(desk)
			page.choose("#pipeline", "tells")
			page.click("#layers tr:nth-child(3) input")
			for _, field := range []string{"route", "lon"} {
				page.choose("#field", field)
				page.await(strokes("#chart .readings"), "pieces: 2.")
				page.await(strokes("[data-pipeline=tells] .survivors"), "pieces: 2.")
				page.await(strokes("[data-pipeline=misses] .survivors"), "pieces: 1.")
			}
			page.awaitText("no number, such as unavailable")
			page.pointAt(page.spot("#chart .outages", 1, 0.5))
			page.awaitIn(".tooltip", "00:29:00 UTC 8.009, discarded tells: no number (errors count it as 8.016) misses: 8")
			page.checkLooks("report-outage")
		})
	}
}

func TestAReportInAHiddenFrameIsDrawnOnceShown(t *testing.T) {
	for name, config := range map[string]string{"route": busPipelines, "time": passOn} {
		t.Run(name, func(t *testing.T) {
			report := writeReport(t, config, busCapture(""))
			routes := http.NewServeMux()
			routes.HandleFunc("/report", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, report) })
			routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, `<!doctype html><iframe hidden src="report" width="700" height="500"></iframe>`)
			})
			server := httptest.NewServer(routes)
			t.Cleanup(server.Close)
			page := visit(t, server.URL+"/")
			const inFrame = "frames[0].document.querySelector"
			page.await(inFrame+`("#in-view")?.textContent`, "60 readings in view")
			page.await(inFrame+`All("#chart .grid").length < 10`, "true")

			page.evaluate(query("iframe") + ".hidden = false")
			page.await(inFrame+`("#chart svg svg").getAttribute("width") > 500`, "true")
			page.await(inFrame+`("#chart .readings").getBBox().height > 200`, "true")
		})
	}
}

// cutOff lists the cells of the report's tables that stick out sideways, and those of the counts that must be scrolled to.
const cutOff = `[...document.querySelectorAll(".scrolls td")].filter((cell) => {
	const box = cell.getBoundingClientRect(), frame = cell.closest(".scrolls").getBoundingClientRect();
	return box.right > frame.right + 0.5 || cell.scrollWidth > cell.clientWidth || (cell.closest("#counts") && box.bottom > frame.bottom + 0.5);
}).map((cell) => cell.textContent).join(" ")`

func TestTheReportsFiguresFitEveryScreen(t *testing.T) {
	page := openReport(t, busPipelines+"\n  - {name: "+strings.Repeat("long", 10)+", from: in/+, to: d}", busCapture(""))
	for _, width := range []int64{320, phone, 769, 1000, desk} {
		page.resize(width)
		if got := page.evaluate(cutOff); got != "" {
			t.Errorf("at %d pixels these are cut off: %s", width, got)
		}
	}
	page.resize(phone)
	page.await(`getComputedStyle(`+query("#counts td:nth-child(7)")+`, "::before").content`, "messages saved")
}

func TestTheReportMarksGlitchesAndAlarms(t *testing.T) {
	config, err := os.ReadFile("../../../examples/cold-store/config.yaml")
	check(t, err)
	capture, err := os.ReadFile("../../../examples/cold-store/capture.jsonl")
	check(t, err)
	page := openReport(t, string(config), string(capture)+`{"tst":"2026-01-05T06:00:00Z","topic":"cold/`+"<b>"+`/celsius","payload":"85"}`+"\n")
	page.typeInto("#search", "freezer")
	page.click("#groups button")
	page.await(query("#chart .glitches")+`.getAttribute("d").split("M").length - 1`, "4")
	page.await(query("#chart .alarms")+".getBBox().width > 20", "true")
	page.awaitText("dropped as a glitch", "an alarm is on", "Dropped as glitches: 6")
	page.click("#alarms summary")
	page.awaitIn("#alarms", "payload > -15 for 20m, until payload < -18")
	page.click("#glitches summary")
	page.awaitIn("#glitches", "cold/<b>/celsius")
	page.checkLooks("report-marks")
}
