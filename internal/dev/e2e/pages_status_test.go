package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"weir/internal/dev/testbed"
)

func TestTheStatusPageFollowsTheDaemonThroughAnOutage(t *testing.T) {
	b := startEmbedded(t, door{login: true})
	w := startWeir(t, fmt.Sprintf(`broker: {url: %q, username: %s, password: %q}
pipelines:
  - {name: %q, from: in/+, group_by: id, urgent: {when: payload.n == 1}, steps: [window: {length: 10}], to: out}
  - {name: other, from: other, steps: [throttle: {rate: 5/minute}], to: out}`, b.doorAddress, username, password, markup))
	page := visit(t, "http://"+w.http+"/")
	page.resize(phone)
	page.awaitText("Ready", "Connected subscriber", "Outbox: nothing is waiting", "in 0/s")
	join(t, b.address).say(append(numbered(`in/private {"id":"private","n":%d}`, 96), "in/private offline")...)
	page.awaitText(markup+": Errors (id cannot be read", "1 error: id cannot be read", "Urgent: 1 message")
	page.awaitText("In 97 Passed 11 Blocked 84 Errors 1 Urgent 1 Held 1 Groups 1 Delivered 11 Set aside 0", "88.4%", "Publishes to out")
	page.await(query("#traffic path.in")+".getBBox().height > 50", "true")
	page.await(query("summary .direction")+".checkVisibility()", "false")
	page.checkLooks("status")
	for _, path := range []string{"/status.json", "/metrics"} {
		if _, body := testbed.Get(w.http, path); strings.Contains(body, "private") || strings.Contains(body, password) {
			t.Errorf("%s shows a key, a topic or the password:\n%s", path, body)
		}
	}

	w.stop()
	page.resize(phone)
	page.awaitText("Weir has not answered since", "Unknown subscriber", "in –/s")
	page.await("document.title", "Unreachable since")
	page.await("getComputedStyle("+query("main")+").opacity", "0.6")
	page.spot("footer", 0, 0)
	page.await("scrollY > 0", "true")
	page.awaitOnScreen("#outage")
	page.checkLooks("status-stale")

	w.start()
	page.awaitText("Connected subscriber", "shaded where Weir did not answer")
	page.await(query("#traffic path.in")+`.getAttribute("d").split("M").length > 2`, "true")
	b.stop()
	page.awaitMatch("#problems", `^Not ready `+since+`: subscriber on `)
	page.awaitMatch("#connections", `^Down subscriber \S+, `+since+`: `)
	page.await("document.title", "Not ready")
}

func TestTheStatusPagePutsProblemsFirstAmongThirtyPipelines(t *testing.T) {
	b := startEmbedded(t, door{})
	config := on(b.address, "5") + fmt.Sprintf("output_broker: {url: %q}\npipelines:\n", testbed.FreeAddress())
	for n := range 28 {
		config += fmt.Sprintf("  - {name: fine-%d, from: in/+, steps: [deadband: {}], to: out}\n", n)
	}
	w := newWeir(t, config+`  - {name: misspelt, from: in/+, urgent: {when: payload.celcius > 95}, steps: [deadband: {}], to: out}
  - {name: failing, from: in/+, group_by: serial, to: out}`).start()
	var later atomic.Bool
	page := visit(t, agingProxy(t, w.awaitNotReady("output").http, &later))
	page.resize(phone)
	page.awaitText("Connected subscriber")
	join(t, b.address).say(strings.Split(strings.Repeat(`in/a {"celsius":20},`, 100)+`in/a {"celsius":21}`, ",")...)

	page.awaitIn(".pipeline:nth-child(1)", "- 101 errors: serial is missing")
	page.awaitIn(".pipeline:nth-child(2)", "celcius")
	page.awaitText("failing: Errors (serial is missing", "misspelt: No message has had the field celcius", "58 messages waiting for output_broker", "98.0%")
	page.awaitOnScreen("#problems")
	page.await("document.documentElement.scrollHeight < 3.5 * innerHeight", "true")
	page.await(`document.body.innerText.includes("celsius")`, "false")
	page.click(".pipeline:last-child summary")
	page.awaitIn(".pipeline:last-child", "In 101 Passed 2 Blocked 99")
	page.checkLooks("status-many")

	later.Store(true)
	page.awaitIn(".pipeline:nth-child(2) .past", "Stopped 10 min ago. 101 errors: serial is missing")
	page.await(query("#problems")+`.innerText.includes("Errors")`, "false")
}

func TestTheStatusPageAndTheMetricsShowDirectionsAndWhatExpires(t *testing.T) {
	devices, hub := startEmbedded(t, door{}), startEmbedded(t, door{})
	w := startWeir(t, on(devices.address, "5")+"output_"+on(hub.address, "5")+`pipelines:
  - {name: commands, direction: down, from: cmd, to: do}
  - {name: presses, from: press, to: pressed, expire: 100ms}
  - {name: tidy, direction: local, from: raw, to: clean}`)
	page := visit(t, "http://"+w.http+"/")
	for _, width := range []int64{desk, 320, phone} {
		page.resize(width)
		page.awaitText("commands ↓ down", "presses ↑ up", "tidy local", "Direction: down, from output_broker to broker.")
		if got := page.evaluate(misfits); got != "" {
			t.Errorf("at %d pixels these do not fit: %s", width, got)
		}
	}
	for name, direction := range map[string]string{"commands": "down", "presses": "up", "tidy": "local"} {
		w.awaitMetric(fmt.Sprintf("pipeline_info{direction=%q,pipeline=%q}", direction, name), 1)
	}

	hub.stop()
	w.awaitNotReady("output")
	join(t, devices.address).say("press single")
	w.awaitMetric(`messages_errors_total{pipeline="presses",reason="expired"}`, 1)
	page.awaitMatch(".pipeline summary", `^presses ↑ up .*1 error: output has waited too long, and is dropped \(expired\)`)
	page.awaitIn("#output", "Delivered 0 Waiting 0")
	page.checkLooks("status-directions")
}

// agingProxy serves the daemon's pages. Once later is set, its last errors were ten minutes ago.
func agingProxy(t *testing.T, daemon string, later *atomic.Bool) (url string) {
	t.Helper()
	ago := regexp.MustCompile(`"ago":[^,}]+`)
	return rewritingProxy(t, daemon, func(status string) string {
		if later.Load() {
			return ago.ReplaceAllString(status, `"ago":600`)
		}
		return status
	})
}
