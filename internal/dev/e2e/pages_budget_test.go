package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

func TestTheStatusPageShowsABudgetAndItsStop(t *testing.T) {
	near, far := startEmbedded(t, door{}), startEmbedded(t, door{})
	starts := time.Now().AddDate(0, 0, -1).Format(time.DateOnly)
	w := startWeir(t, on(near.address, "3.1.1")+fmt.Sprintf("output_broker: {url: %q, budget: 100 messages/3650d, budget_starts: %s}\n", far.address, starts)+
		"pipelines: [{name: p, from: in/+, steps: [deadband: {change: 1}], to: out}]")
	page, site := visit(t, "http://"+w.http), join(t, near.address)
	page.awaitIn("#budgetLimit", "100 messages")
	page.awaitIn("#state", "Ready")
	site.say(numbered("in/%d 1", 150)...)
	page.awaitIn("#budgetSpent", "98 messages")
	page.awaitText("only urgent output leaves", "max_scale", "Output waits until then", "Ready, with warnings")
	w.awaitMetric(`budget_spent{unit="messages"}`, 98).awaitMetric(`budget_limit{unit="messages"}`, 100).awaitMetric("budget_scale", 10)
	page.checkLooks("status-budget")
}

func TestTheReportDrawsTheSpendingAndTheScale(t *testing.T) {
	var capture strings.Builder
	for minute := range 3 * 24 * 60 {
		swing := 1 + 4*float64(minute/(24*60)%2)
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/a","payload":"%.2f"}`+"\n", 1767571200+60*minute, 20+swing*math.Sin(float64(minute)/20))
	}
	page := openReport(t, "timezone: UTC\noutput_broker: {budget: 200 messages/day}\npipelines: [{name: p, from: in/a, steps: [deadband: {change: 0.25}], to: out}]", capture.String())
	page.awaitText("A budget of 200 messages a day", "2026-01-07 00:00:00")
	for _, chart := range []string{"#spending", "#scale"} {
		page.await(query(chart+" polyline")+".getBBox().height > 80 && "+query(chart+" polyline")+".getBBox().width == 1000", "true")
	}
	page.checkLooks("report-budget")
}
