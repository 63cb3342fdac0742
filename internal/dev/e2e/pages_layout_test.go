package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"weir/internal/dev/testbed"
)

// misfits lists the figures and headings whose text leaves its box or the screen, breaks across lines, or is not below its heading.
const misfits = `(() => {
	const shown = (selector, parent = document) => [...parent.querySelectorAll(selector)].filter((node) => node.checkVisibility());
	const columns = shown("#headings .figures > *").map((node) => node.getBoundingClientRect().right);
	return shown(".figures > span, dd").filter((node) => {
		const range = document.createRange();
		range.selectNodeContents(node);
		const box = node.getBoundingClientRect(), lines = [...range.getClientRects()];
		const strays = node.matches(".figures > *") && box.right !== columns[shown(":scope > *", node.parentNode).indexOf(node)];
		return strays || lines.length > 1 || lines.some(({ left, right }) => left < box.left - 0.5 || right > Math.min(box.right + 0.5, innerWidth));
	}).map((node) => node.textContent).join(" ");
})()`

// headingsInView says whether the headings are right below the header, and on top of the rows.
const headingsInView = `(() => {
	const headings = byId("headings"), { top, right, height } = headings.getBoundingClientRect();
	return Math.abs(top - byId("top").getBoundingClientRect().bottom) < 1 && headings.contains(document.elementFromPoint(right - 5, top + height / 2));
})()`

func TestTheStatusPageKeepsLargeFiguresBelowTheirHeadings(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	config := on(b.address, "5") + "pipelines:\n"
	for n := range 30 {
		config += fmt.Sprintf("  - {name: p%d%s, from: in, steps: [window: {length: 1000}], to: out}\n", n, strings.Repeat("-long", n%3*n%7))
	}
	w := startWeir(t, config)
	page := visit(t, inflatingProxy(t, w.http))
	page.resize(desk)
	page.awaitMatch("#pipelines", `999,\d{3},\d{3} .* [\d.]+K .* [\d.]+M .*100\.0%`)
	page.click(".pipeline:nth-child(5) summary")
	page.awaitMatch(".pipeline:nth-child(5) dl", `^In 9,\d{3}(,\d{3}){4} `)
	page.checkLooks("status-large")

	checkWidths := func() {
		for _, width := range []int64{320, phone, 400, 769, desk} {
			page.resize(width)
			if got := page.evaluate(misfits); got != "" || page.evaluate("document.documentElement.scrollWidth > innerWidth") != "false" {
				t.Errorf("at %d pixels the page scrolls sideways, or these do not fit: %s", width, got)
			}
			page.spot(".pipeline:nth-child(25)", 0, 0)
			page.await(headingsInView, "true")
		}
	}
	checkWidths()
	w.stop()
	page.awaitText("Weir has not answered since")
	checkWidths()
}

// inflatingProxy serves the daemon's pages, with counts and rates of every size, and all saved.
func inflatingProxy(t *testing.T, daemon string) (url string) {
	t.Helper()
	sizes := []struct{ start, step int64 }{{999e6, 9}, {0, 8888}, {888e6, 88_888}, {88e9, 88e6}, {9e15, 888e6}}
	pipeline := regexp.MustCompile(`"in":.*?"saved":"-"`)
	var polls atomic.Int64
	return rewritingProxy(t, daemon, func(body string) string {
		poll, n := polls.Add(1), 0
		return pipeline.ReplaceAllStringFunc(body, func(figures string) string {
			size := sizes[n%len(sizes)]
			n++
			return strings.NewReplacer(":0", fmt.Sprint(":", size.start+poll*size.step), `"-"`, `"100.0%"`).Replace(figures)
		})
	})
}

// rewritingProxy serves the daemon's pages, with its status rewritten.
func rewritingProxy(t *testing.T, daemon string, rewrite func(status string) string) (url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := testbed.Get(daemon, r.URL.Path)
		switch {
		case status != http.StatusOK:
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/status.json":
			body = rewrite(body)
		case strings.HasSuffix(r.URL.Path, ".css"):
			w.Header().Set("Content-Type", "text/css")
		}
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}
