package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

// writeReport replays a capture, and returns the path of its report.
func writeReport(t *testing.T, config, capture string) string {
	t.Helper()
	w := newWeir(t, config)
	command := w.command("replay", "--report", "report.html")
	command.Stdin = strings.NewReader(capture)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, tail(string(output)))
	}
	return filepath.Join(w.dir, "report.html")
}

func openReport(t *testing.T, config, capture string) *page {
	t.Helper()
	page := visit(t, "file://"+writeReport(t, config, capture))
	page.await(query("main")+".hidden", "false")
	return page
}

// isSteps is a script that tells whether a pipeline's survivors are joined only by level and upright lines.
func isSteps(pipeline string) string {
	return query("[data-pipeline="+pipeline+"] .survivors") + `.getAttribute("d").slice(1).split("L").map((point) => point.split(" "))
		.every(([x, y], i, all) => i === 0 || x === all[i - 1][0] || y === all[i - 1][1])`
}

func TestTheReportLeadsToTheOneFreezerWithAnAnomaly(t *testing.T) {
	const freezers, minutes, anomalyMinute = 30, 600, 301
	var capture strings.Builder
	for minute := range minutes {
		for n := range freezers {
			id, celsius := fmt.Sprint("freezer-", n), -18+math.Sin(float64(minute)/40)
			if n == 17 {
				id = markup
			}
			if n == 17 && minute == anomalyMinute {
				celsius = 7.25
			}
			fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/a","payload":{"ts":%[1]d,"id":%q,"celsius":%.2f,"watts":%d}}`+"\n", 1767571200+60*minute, id, celsius, minute%7)
		}
	}
	page := openReport(t, `pipelines:
  - {name: window, from: in/+, group_by: id, steps: [window: {length: 20}], to: a}
  - {name: trend, from: in/+, group_by: id, time: ts, steps: [trend: {field: celsius, error: 0.1, max_wait: 1d}], to: b}
  - {name: keyless, from: in/+, group_by: serial, to: c}`, capture.String())

	for _, width := range []int64{desk, phone} {
		page.resize(width)
		page.awaitIn("#title", markup+": celsius")
		page.awaitIn("#groups tbody tr", markup)
		page.click("#groups tbody td:last-child button")
		page.awaitOnScreen(".tooltip")
		page.awaitIn(".tooltip", "2026-01-05 05:01:00 UTC 7.25, discarded window: -17.07 The worst error: 24.3")
		page.awaitIn("#in-view", "61 readings in view")
		page.drag(page.spot("#chart", 0.45, 0.5), page.spot("#chart", 0.62, 0.5))
		page.await(`parseInt(`+query("#in-view")+`.innerText) < 15`, "true")
		page.pointAt(page.spot("#chart circle.worst", 0.5, 0.5))
		page.awaitIn(".tooltip", "7.25, discarded")
		page.click("#reset")
		page.awaitIn("#in-view", "600 readings in view")
	}

	page.resize(desk)
	page.awaitIn("#layers", "window 30 (5%) 0 s 24.3")
	page.click("#layers tr:nth-child(2) input")
	page.await(isSteps("window"), "true")
	page.await(isSteps("trend"), "true")
	page.checkLooks("report")

	page.typeInto("#search", "FREEZER-29")
	page.awaitIn("#listed", "1 of 1.")
	page.click("#groups tbody button")
	page.awaitIn("#title", "freezer-29: celsius")
	page.typeInto("#field", "w")
	page.awaitIn("#title", ": watts")
	page.typeInto("#pipeline", "k")
	page.awaitText("There is nothing to draw for keyless. Every message that it took was an error")
}

func TestTheReportDrawsARouteAcrossTheDateLine(t *testing.T) {
	var capture strings.Builder
	for n := range 400 {
		latitude, longitude := -16.8+math.Sin(float64(n)/50)/200, math.Remainder(179.98+float64(n)/10000, 360)
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/bus","payload":{"ts":%[1]d,"lat":%.6f,"lon":%.6f}}`+"\n", 1767571200+n, latitude, longitude)
	}
	page := openReport(t, "pipelines: [{name: p, from: in/+, time: ts, steps: [track: {lat: lat, lon: lon, metres: 20}], to: out}]", capture.String())
	page.resize(desk)
	page.awaitIn("#title", "in/bus: route")
	page.await(`/^400 readings in view, which is 4\.\d+ km wide/.test(`+query("#in-view")+".innerText)", "true")
	page.checkLooks("report-route")
	page.drag(page.spot("#chart", 0.4, 0.2), page.spot("#chart", 0.6, 0.8))
	page.await(`parseInt(`+query("#in-view")+`.innerText) < 400`, "true")
	page.click("#worst")
	page.await(`/discarded\s+p: (1\d(\.\d)? m) off.*\s+The worst error: \1/.test(`+query(".tooltip")+".innerText)", "true")
}

func TestASteepDragZoomsARouteOnAPhone(t *testing.T) {
	var capture strings.Builder
	for n := range 400 {
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/bus","payload":{"ts":%[1]d,"lat":%.4f,"lon":8}}`+"\n", 1767571200+n, 50+float64(n)/10000)
	}
	page := openReport(t, "pipelines: [{name: p, from: in/+, time: ts, steps: [track: {lat: lat, lon: lon, metres: 20}], to: out}]", capture.String())
	page.resize(phone)
	for _, sideways := range []float64{0.05, 0} {
		page.awaitIn("#in-view", "400 readings in view")
		page.drag(page.spot("#chart", 0.55, 0.3), page.spot("#chart", 0.55+sideways, 0.7))
		page.awaitMatch("#in-view", `^1\d\d readings in view`)
		page.click("#reset")
	}
}

func TestTheReportSaysWhereItReducedASeries(t *testing.T) {
	if underRace() {
		t.Skip("filling a report is slow under the race detector, and takes one goroutine")
	}
	const lines, fields = 20_000, 25 // of numbers that do not compress
	var capture strings.Builder
	for n := range lines {
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/a","payload":[0`, n)
		for field := range fields {
			fmt.Fprint(&capture, ",", math.Sin(float64(n*n+field*n)))
		}
		capture.WriteString("]}\n")
	}
	page := openReport(t, "pipelines: [{name: p, from: in/+, steps: [window: {length: 100}], to: out}]", capture.String())
	page.await("document.documentElement.outerHTML.length < 5e6", "true")
	page.awaitIn("#reduced", "of 20,000")
	page.await(query("#chart .reduced")+".getBBox().width > 100", "true")
	page.click("#worst")
	page.await(query("#reduced")+".checkVisibility()", "false")
}

func TestTheReportShowsDirectionsAndOverlaysOnlyWhatOneBrokerSent(t *testing.T) {
	page := openReport(t, `output_broker: {url: "mqtt://hub"}
pipelines:
  - {name: readings, from: level, to: a}
  - {name: commands, direction: down, from: level, to: b}`, `{"tst":1,"topic":"level","payload":1}
{"tst":2,"topic":"level","payload":7,"broker":"output_broker"}
{"tst":3,"topic":"level","payload":2}`)
	for _, width := range []int64{320, phone, 1000, desk} {
		page.resize(width)
		page.awaitMatch("#counts tbody", `^readings 2 .* up commands 1 .* down$`)
		if got := page.evaluate(cutOff); got != "" {
			t.Errorf("at %d pixels these are cut off: %s", width, got)
		}
	}
	page.await(query("#layers tbody")+".rows.length", "1")
	page.choose("#pipeline", "commands")
	page.await(query("#description")+".textContent", "Direction: down, from output_broker to broker.")
	page.checkLooks("report-directions")
}
