package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

const markup = "<img src=x onerror=alert(1)><b>bold</b>"

func TestTheStatusPage(t *testing.T) {
	b := startEmbedded(t, door{login: true})
	w := startWeir(t, fmt.Sprintf(`broker: {url: %q, username: %s, password: %q}
pipelines:
  - {name: %q, from: in/+, group_by: id, steps: [window: {length: 10}], to: %[4]q}
  - {name: idle, from: other, steps: [throttle: {rate: 5/minute}], to: out}`, b.doorAddress, username, password, markup))
	page := visit(t, "http://"+w.http+"/")
	page.awaitText("Ready", "Connected subscriber", markup+" Saved - In 0", "Publishes to "+markup, "blocks the rest for 12s", "last 2 s")
	join(t, b.address).say(append(numbered(`in/private {"id":"private","n":%d}`, 99), "in/private offline")...)
	page.awaitText("Saved 91.0% In 100 Out 9 Blocked 89 Held 1 Groups 1", "Errors, not_json: 1")
	page.await(`new Set([...document.querySelector("polyline.in").points].map(p => p.y)).size > 1`, "true")
	page.await(`document.querySelectorAll("img, b").length === 0`, "true")
	page.checkLooks("status")
	for _, path := range []string{"/status.json", "/metrics"} {
		if _, body := testbed.Get(w.http, path); strings.Contains(body, "private") || strings.Contains(body, password) {
			t.Errorf("%s shows a key, a topic or the password:\n%s", path, body)
		}
	}
	b.stop()
	page.awaitText("Not ready", "Down subscriber")
	w.stop()
	page.awaitText("Unreachable")
}

func TestTheReplayReport(t *testing.T) {
	const lines, groups, spike = 100_000, 20, 999
	w := newWeir(t, fmt.Sprintf("pipelines: [{name: %q, from: in/#, group_by: id, steps: [window: {time: 5m, select: [min, max], field: v}], to: out}]", markup))
	var capture strings.Builder
	for n := range lines {
		id, value := markup, 20+5*math.Sin(float64(n)/9000)+math.Sin(float64(n*n))
		if n%2 == 1 {
			id = fmt.Sprint(n / 2 % groups)
		} else if n == lines/3+1 {
			value = spike
		}
		fmt.Fprintf(&capture, `{"tst":%d,"topic":"in/a","payload":{"id":%q,"v":%.2f}}`+"\n", n/10, id, value)
	}
	fmt.Fprintf(&capture, `{"tst":0,"topic":"in/%s","payload":"offline"}`, markup)
	command := w.command("replay", "--report", "report.html", "--plot", "v")
	command.Stdin = strings.NewReader(capture.String())
	check(t, command.Run())

	path := filepath.Join(w.dir, "report.html")
	if info, err := os.Stat(path); err != nil || info.Size() > 200<<10 {
		t.Errorf("the report is missing or large: %v, %v", info, err)
	}
	page := visit(t, "file://"+path)
	page.awaitText("100001 messages", `first on "in/`+markup, "the 6 busiest of 21 groups", markup+" 50000 in, 68 out, 99.9% saved "+fmt.Sprint(spike))
	page.await(`document.querySelectorAll("img, b").length === 0`, "true")
	page.await(`[...document.querySelector("svg").querySelectorAll("polyline")].every(line => [...line.points].filter(p => p.y === 0).length === 1)`, "true")
	page.checkLooks("report")
}
