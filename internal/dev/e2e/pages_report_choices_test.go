package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const homePipelines = `pipelines:
  - {name: window, from: in/+, steps: [window: {length: 10, select: first}], to: a}
  - {name: throttle, from: in/+, steps: [throttle: {interval: 4m}], to: b}
  - {name: shed, from: shed, steps: [throttle: {interval: 4m}], to: c}`

// homeCapture has an hour of readings, one a minute. Attic suffers most in every field that it has.
func homeCapture() string {
	var capture strings.Builder
	for minute := range 60 {
		add := func(topic, fields string) {
			fmt.Fprintf(&capture, `{"tst":%d,"topic":%q,"payload":{%s}}`+"\n", 1767571200+60*minute, topic, fields)
		}
		const climate = `"battery":%d,"count":%d,"celsius":%d,"humidity":%d`
		add("in/attic", fmt.Sprintf(climate, 100-minute, 2*minute, 3*(minute%20), 2*(minute%7)))
		add("in/hall", fmt.Sprintf(climate, 90, minute, minute%20, minute%7))
		add("in/plug", fmt.Sprint(`"watts":`, minute%9))
		add("shed", fmt.Sprint(`"lux":`, minute%9))
	}
	return capture.String()
}

func TestTheReportOpensOnAFieldThatMatters(t *testing.T) {
	for name, c := range map[string]struct{ step, want string }{
		"a measurement":          {"window: {length: 10}", "celsius"},
		"one that a step reads":  {"gate: {when: 'payload.humidity > 1'}", "humidity"},
		"even the battery":       {"gate: {when: 'payload.battery > 50'}", "battery"},
		"none that is ignored":   {"deadband: {ignore: [celsius]}", "humidity"},
		"a measurement of those": {"deadband: {change: {battery: 5, humidity: 2}}", "humidity"},
	} {
		t.Run(name, func(t *testing.T) {
			page := openReport(t, "pipelines: [{name: p, from: in/attic, steps: ["+c.step+"], to: out}]", homeCapture())
			page.awaitMatch("#title", ": "+c.want+"$")
		})
	}
}

func TestTheReportComparesOverlaysForOneConsumer(t *testing.T) {
	page := openReport(t, homePipelines, homeCapture())
	page.resize(desk)
	page.choose("#field", "celsius")
	page.click("#layers tr:nth-child(2) input")
	page.await(isSteps("window")+" && "+isSteps("throttle"), "true")
	page.click("#worst")
	page.awaitIn(".tooltip", "00:09:00 UTC 27, discarded window: 0 (worst delay 9 min) throttle: 24 The worst error: 27")
	page.awaitMatch("#layers", `window 6 \(10%\) 9 min .* throttle 15 \(25%\) 0 s `)

	page.choose("#consumer", "draws lines")
	page.await(isSteps("window")+" || "+isSteps("throttle"), "false")
	page.click("#worst")
	page.awaitIn(".tooltip", "00:19:00 UTC 57, discarded window: 3 (worst delay 9 min) throttle: 12 The worst error: 54")
	page.choose("#pipeline", "throttle")
	page.await(isSteps("window")+" || "+isSteps("throttle"), "false")
}

func TestTheReportKeepsTheGroupTheZoomAndTheColours(t *testing.T) {
	const colours = `[...document.querySelectorAll("[data-pipeline]")].map((layer) => layer.dataset.pipeline + getComputedStyle(layer).color).sort()`
	page := openReport(t, homePipelines, homeCapture())
	page.resize(desk)
	page.choose("#field", "celsius")
	page.click("#groups tbody tr:nth-child(2) button")
	page.click("#layers tr:nth-child(2) input")
	page.drag(page.spot("#chart", 0.4, 0.5), page.spot("#chart", 0.6, 0.5))
	page.awaitMatch("#in-view", `^1\d readings`)
	zoomed, coloured := page.evaluate(query("#in-view")+".innerText"), page.evaluate(colours)
	expect := func(title string) {
		t.Helper()
		page.awaitIn("#title", title)
		page.awaitIn("#in-view", zoomed)
		page.await(colours, coloured)
	}
	page.choose("#pipeline", "throttle")
	expect("in/hall: celsius")
	page.await(`getComputedStyle(byId("survivors-key")).color === getComputedStyle(`+query("[data-pipeline=throttle]")+").color", "true")
	page.choose("#field", "humidity")
	expect("in/hall: humidity")

	page.choose("#field", "watts")
	page.awaitText("in/plug: watts", "The page has no watts for in/hall")
	page.choose("#field", "count")
	expect("in/hall: count")
}

func TestTheReportFindsAGroupThatLacksTheChosenField(t *testing.T) {
	page := openReport(t, homePipelines, homeCapture())
	page.resize(desk)
	for _, c := range []struct{ search, row, title string }{
		{"plug", "in/plug in other fields", "in/plug: watts"}, {"shed", "shed in pipeline shed", "shed: lux"},
	} {
		page.evaluate(query("#search") + ".select()")
		page.typeInto("#search", c.search)
		page.awaitIn("#groups tbody", c.row)
		page.click("#groups tbody button")
		page.awaitIn("#title", c.title)
	}
	page.typeInto("#search", "x")
	page.awaitIn("#listed", "No group")
}
