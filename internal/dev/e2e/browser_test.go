package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"weir/internal/dev/testbed"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages")

// markup is text that a page must show as it is.
const markup = "</script><img src=x onerror=alert(1)><i>"

// page is a tab of headless Chromium.
type page struct {
	t   *testing.T
	ctx context.Context
	// touch says that the user has a finger, not a mouse.
	touch bool
}

// visit opens the URL, and fails the test if a script fails or the page asks for anything outside it.
func visit(t *testing.T, url string) *page {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	testbed.SkipIfMissing(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.StartTimeout(testbed.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	bounded, cancel := context.WithTimeout(context.Background(), 3*testbed.Patience)
	t.Cleanup(cancel)
	browser, closeBrowser := chromedp.NewExecAllocator(bounded, options...)
	tab, closeTab := chromedp.NewContext(browser)
	exceptions, requests := chromedp.Events(tab, runtime.ExceptionThrown), chromedp.Events(tab, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for exception, err := range exceptions {
			if err == nil {
				t.Errorf("a script failed: %+v", exception.ExceptionDetails.Exception)
			}
		}
	})
	watchers.Go(func() {
		own := false
		for event, err := range requests {
			if err == nil && !strings.HasPrefix(event.Request.URL, "data:") {
				if own = strings.HasPrefix(event.Request.URL, url); !own {
					break
				}
			}
		}
		if !own {
			t.Error("the page asked for something outside it, or no request was seen")
		}
	})
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		watchers.Wait()
	})
	check(t, chromedp.Do(tab, chromedp.Navigate(url)))
	return &page{t: t, ctx: tab}
}

// evaluate returns the value of a JavaScript expression, as text.
func (p *page) evaluate(expression string) string {
	p.t.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	check(p.t, err)
	return text
}

func (p *page) await(expression, want string) {
	p.t.Helper()
	if !testbed.Until(func() bool { return strings.Contains(p.evaluate(expression), want) }) {
		p.t.Fatalf("%s is %q, which lacks %q", expression, p.evaluate(expression), want)
	}
}

func (p *page) awaitText(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		p.await(`document.body.innerText.replace(/\s+/g, " ")`, phrase)
	}
}

// checkLooks checks that the page fits a phone and a desk, in light and dark, and that markup stayed text.
func (p *page) checkLooks(name string) {
	p.t.Helper()
	p.await(`document.querySelectorAll("img, i").length === 0`, "true")
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		for _, width := range []int64{phone, desk} {
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			check(p.t, err)
			p.resize(width)
			// A chart follows the new width only in the next frame.
			if !testbed.Until(func() bool { return p.evaluate("document.documentElement.scrollWidth > innerWidth") == "false" }) {
				p.t.Errorf("%s scrolls sideways at %d pixels", name, width)
			}
			backgrounds[p.evaluate("getComputedStyle(document.body).backgroundColor")] = true
			if *screenshots != "" {
				height, err := chromedp.Run(p.ctx, chromedp.Evaluate[int64]("document.documentElement.scrollHeight"))
				check(p.t, errors.Join(err, chromedp.Do(p.ctx, chromedp.EmulateViewport(width, height))))
				picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
				check(p.t, err)
				check(p.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, scheme, width)), picture, 0o600))
			}
		}
	}
	if len(backgrounds) != 2 {
		p.t.Errorf("%s has the backgrounds %v, want a light and a dark one", name, backgrounds)
	}
}
