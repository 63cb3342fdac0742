package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
)

func TestReloadsBesideManyRetainedTopicsLoseNoLiveMessage(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const reloads, perReload = 10, 100
		b := startMosquitto(t, door{}) // a retained replay overflows its default queue
		config := on(b.address, version) + passOn
		p := join(t, b.address, "out/live")
		p.say(numbered("!in/retained/%d x", 3000)...)
		w := startWeir(t, config)
		w.await("the first replay to end", func() bool {
			p.say("in/live probe")
			return len(p.unread()) > 0
		})
		for burst := range slices.Chunk(numbered("in/live %d", reloads*perReload), perReload) {
			w.reload(config)
			p.say(burst...)
		}
		w.await("a live message", func() bool {
			for len(p.unread()) > 0 && p.unread()[0].Payload == "probe" {
				p.next(1)
			}
			return len(p.unread()) > 0
		})
		p.expect(numbered("out/live %d", reloads*perReload)...)
	})
}

func TestALoginWithOneSessionKeepsItsQueue(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const messages = 200
		b := startMosquitto(t, door{}, "use_username_as_clientid true")
		w := startWeir(t, fmt.Sprintf("broker: {url: %q, version: %s, username: gateway}\n%s", b.address, version, passOn))
		p := joinAs(t, b.address, testbed.Login{Username: "tester"}, "out/#")
		w.stop()
		p.say(numbered("in/a %d", messages)...)
		w.start()
		p.expect(numbered("out/a %d", messages)...)
		w.expectNoLog("duplicate client id")
	})
}

func TestATopicThatIsNotUTF8StopsNoInput(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMock(t, testbed.Manners{})
		w := startWeir(t, on(b.Address(), version)+"pipelines: [{name: p, from: in/#, to: out}]")
		check(t, b.Deliver(1, "in/\xff\xfe", "odd"))
		check(t, b.Deliver(2, "in/a", "plain"))
		w.await("both to be taken", func() bool {
			record := b.Record()
			return record.Acknowledgements == 2 && slices.Contains(lines(record.Accepted), "out plain")
		})
		if logins := b.Record().Logins; logins != 1 {
			t.Errorf("Weir logged in %d times", logins)
		}
	})
}

func TestARefusedFilterStopsOnlyItsPipelineAndAWidenedOneIsTakenApart(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		allowed := []string{"site/+/temp", "site/a/+"}
		b := startMock(t, testbed.Manners{Subscribe: func(filter string) byte {
			const granted, notAuthorized, noSharedSubscriptions = 1, 0x87, 0x9e
			if slices.Contains(allowed, filter) {
				return granted
			} else if strings.HasPrefix(filter, "$share/") {
				return noSharedSubscriptions
			}
			return notAuthorized
		}})
		w := newWeir(t, on(b.Address(), version)+`pipelines:
  - {name: shared, from: $share/weirs/jobs/#, to: out/shared}
  - {name: temperatures, from: site/+/temp, to: out/temperatures}
  - {name: a, from: site/a/+, to: out/a}`).start()
		w.await("the configured filters", func() bool { return slices.Equal(slices.Sorted(slices.Values(b.Record().Granted)), allowed) })
		w.awaitLog("twice").awaitLog("$share/weirs/jobs/#").awaitNotReady("$share/weirs/jobs/#")
		check(t, b.Deliver(1, "site/b/temp", "21"))
		w.await("output", func() bool { return slices.Contains(lines(b.Record().Accepted), "out/temperatures 21") })
	})
}

func TestAGateFollowsARetainedMessageThatChangedWhileWeirWasAway(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{})
		p := join(t, b.address, "out", "blocked")
		p.say("!control open")
		w := startWeir(t, on(b.address, version)+"pipelines: [{name: p, from: in, steps: [gate: {topic: control}], to: out, blocked_to: blocked}]")
		p.say("in 1", "!control closed", "in 2")
		p.expect("out 1", "blocked 2")
		w.stop()
		p.Send(testbed.Message{Topic: "control", Payload: "open", Retain: true})
		p.say("other x")
		w.start().awaitReady()
		p.say("in 3")
		p.expect("out 3")
	})
}

func TestDowntimeIsNoQuietForDebounce(t *testing.T) {
	t.Parallel()
	const quiet = 3 * time.Second
	b := startMosquitto(t, door{})
	w := startWeir(t, on(b.address, "3.1.1")+fmt.Sprintf("pipelines: [{name: silence, from: in, steps: [debounce: {quiet: %v}], to: out}]", quiet))
	p := join(t, b.address, "out")
	p.say("in before")
	w.awaitMetric("held_messages", 1).stop()
	p.say("in meanwhile")
	pause(t.Context(), quiet)
	w.start()
	p.expect("out meanwhile")
}

func TestWeirWarnsOfWhatEndangersItsSession(t *testing.T) {
	t.Parallel()
	b := startMock(t, testbed.Manners{SessionExpiry: 3600, Subscribe: func(string) byte { return 0 }})
	w := newWeir(t, on(b.Address(), "5")+passOn).start()
	w.awaitMetric(`session_warnings_total{kind="shortened"}`, 1).awaitMetric(`session_warnings_total{kind="qos0"}`, 1)
	if lost := w.metric(`session_warnings_total{kind="lost"}`); lost > 0 {
		t.Error("a first session counts as a lost one")
	}
	w.awaitReady()
	b.Cut(true)
	w.awaitMetric(`session_warnings_total{kind="lost"}`, 1).awaitLog("session").expectNoLog("duplicate client id")
}

func TestAKeepaliveAboveTheBrokersLimitIsNamed(t *testing.T) {
	t.Parallel()
	b := startMock(t, testbed.Manners{MaxKeepalive: 10})
	newWeir(t, on(b.Address(), "3.1.1")+passOn).start().awaitLog("keepalive").expectNoLog("duplicate client id")
}
