package e2e

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"weir/internal/dev/testbed"
)

const (
	notAuthorized, payloadInvalid = 0x87, 0x99
	// since matches a time of day in any locale, and how long ago that was.
	since = `since [^(]*\d[^(]* \(\d+ s\)`
)

// awaitMatch waits until an element's text, with single spaces, matches a regular expression.
func (p *page) awaitMatch(selector, pattern string) {
	p.t.Helper()
	text, want := "", regexp.MustCompile(pattern)
	if !testbed.Until(func() bool {
		text = p.evaluate(query(selector) + `?.innerText.replace(/\s+/g, " ")`)
		return want.MatchString(text)
	}) {
		p.t.Fatalf("%s is %q, which does not match %s", selector, text, pattern)
	}
}

// startWithUplink starts a Weir whose output broker gives each message the verdict, and returns a peer on its input side.
func startWithUplink(t *testing.T, verdict func(testbed.Message) testbed.Verdict) (*weir, *peer) {
	t.Helper()
	local, cloud := startEmbedded(t, door{}), startMock(t, testbed.Manners{Publish: verdict})
	return startWeir(t, on(local.address, "5")+"output_"+on(cloud.Address(), "5")+passOn), join(t, local.address)
}

// watchOutput is startWithUplink with a status page that has seen rates of zero.
func watchOutput(t *testing.T, verdict func(testbed.Message) testbed.Verdict) (*page, *peer) {
	t.Helper()
	w, here := startWithUplink(t, verdict)
	page := visit(t, "http://"+w.http+"/")
	page.resize(desk)
	page.awaitText("in 0/s")
	return page, here
}

// expectNothingDelivered looks at every figure and chart of output, once the charts show input.
func (p *page) expectNothingDelivered() {
	p.t.Helper()
	const heights = `[...document.querySelectorAll("path.in, path.delivered")].map((path) => path.getBBox().height > 0)`
	p.await(heights, "true,false,true,false,true,false")
	p.awaitIn("#traffic", "delivered 0/s")
	p.awaitMatch(".pipeline .figures", `^\d+ 0 [\d.]+ 0 0\.0%$`)
	p.awaitIn(".pipeline dl", "Delivered 0 ")
}

func TestTheStatusPageShowsOutputThatABrokerDoesNotTake(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		verdict testbed.Verdict
		reason  string
	}{
		"ignores":  {testbed.Verdict{Ignore: true}, "the broker reads the message and does not answer"},
		"hangs-up": {testbed.Verdict{HangUp: true}, "the broker closes the connection on the message"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page, here := watchOutput(t, func(testbed.Message) testbed.Verdict { return c.verdict })
			here.say(numbered("in/a %d", 5)...)
			page.awaitIn("#output", "Delivered 0 Waiting 5 Set aside 0")
			page.awaitIn(".pipeline dl", "In 5 Passed 5")
			page.expectNothingDelivered()
			page.awaitMatch("#stores .warn", `^Outbox: 5 messages waiting for output_broker, the oldest for [1-9]\d* s, .*: `+c.reason)
			page.awaitMatch("#problems", `output_broker .*`+c.reason)
			page.awaitMatch("#state", `^(Ready, with warnings|Not ready)$`)
			page.checkLooks("status-" + name)
		})
	}
}

// This one waits out the 30 s for which a broker may take nothing.
func TestTheStatusPageIsNotReadyUntilARefusingBrokerTakesAMessage(t *testing.T) {
	t.Parallel()
	var relents atomic.Bool
	page, here := watchOutput(t, func(testbed.Message) testbed.Verdict {
		if relents.Load() {
			return testbed.Verdict{}
		}
		return testbed.Verdict{Code: notAuthorized, Words: markup}
	})
	reason := regexp.QuoteMeta(`not authorized (reason code 0x87): "` + markup + `"`)
	here.say(numbered("in/a %d", 5)...)
	page.awaitIn("#state", "Ready, with warnings")
	page.awaitIn("#output", "Delivered 0 Waiting 5 Set aside 0")
	page.expectNothingDelivered()

	page.awaitMatch("#problems", `^Not ready since .* \([3-9]\d s\): output_broker has taken nothing.*`+reason)
	page.awaitMatch("#stores .warn", `^Outbox: 5 messages waiting for output_broker, the oldest for [3-9]\d s, .*: `+reason)
	page.await("document.title", "Not ready")
	page.checkLooks("status-refuses")

	relents.Store(true)
	here.say("in/b taken")
	page.awaitMatch("#state", `^Ready`)
	page.awaitMatch("#output", `^Delivered [16] Waiting [05] Set aside 0$`)
	page.await(query("#traffic path.delivered")+".getBBox().height > 0", "true")
}

func TestTheStatusPageTellsDeliveredWaitingAndSetAsideApart(t *testing.T) {
	t.Parallel()
	page, here := watchOutput(t, func(m testbed.Message) testbed.Verdict {
		return map[string]testbed.Verdict{"out/bad": {Code: payloadInvalid, Words: markup}, "out/shut": {Code: notAuthorized}}[m.Topic]
	})
	here.say(strings.Split("in/bad 1,in/shut 2,in/shut 3,in/a 4,in/a 5,in/a 6", ",")...)
	page.awaitIn("#output", "Delivered 3 Waiting 2 Set aside 1")
	page.awaitIn(".pipeline dl", "In 6 Passed 6 Blocked 0 Errors 0 ")
	page.awaitIn(".pipeline dl", "Delivered 3 Set aside 1")
	rejection := `1 message set aside: rejected by output_broker: payload format invalid (reason code 0x99): "` + markup + `"; kept in rejected.jsonl`
	page.awaitIn("#problems", "p: "+rejection)
	page.awaitIn(".pipeline .troubles", rejection)
	page.awaitMatch("#stores .warn", `^Outbox: 2 messages waiting for output_broker, .* Not taken on 1 topic: not authorized`)
	page.awaitIn("#state", "Ready, with errors")
	page.checkLooks("status-rejects")
}
