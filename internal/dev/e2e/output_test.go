package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
)

// uplinkTo starts a Weir between Mosquitto and an output broker, and returns a peer on its input side.
func uplinkTo(t *testing.T, address, version, rest string) (*weir, *peer) {
	t.Helper()
	local := startMosquitto(t, door{}, longQueue)
	w := newWeir(t, on(local.address, version)+"output_"+on(address, version)+rest).start().awaitLog("subscribed")
	return w, join(t, local.address)
}

// rationed accepts 100 publishes in each second.
func rationed(refusal testbed.Answer) testbed.Manners {
	var second time.Time
	taken := 0
	return testbed.Manners{Publish: func(testbed.Message) testbed.Answer {
		if time.Since(second) >= time.Second {
			second, taken = time.Now(), 0
		}
		if taken++; taken > 100 {
			return refusal
		}
		return testbed.Accept
	}}
}

func TestABrokerThatTakes100ASecondGetsEverything(t *testing.T) {
	t.Parallel()
	const quotaExceeded, implementationSpecific = 0x97, 0x83
	for name, c := range map[string]struct {
		version string
		refusal testbed.Answer
	}{
		"quota exceeded": {"5", quotaExceeded},
		"queue full":     {"5", implementationSpecific},
		"no answer":      {"3.1.1", testbed.Ignore},
		"hanging up":     {"3.1.1", testbed.HangUp},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			messages, cloud := sized(200, 1000), startMock(t, rationed(c.refusal))
			w, here := uplinkTo(t, cloud.Address(), c.version, passOn)
			started := time.Now()
			here.say(numbered("in/a %d", messages)...)
			w.awaitMetric("messages_received_total", messages).awaitMetric("outbox_messages", 0)
			got := slices.DeleteFunc(lines(cloud.Record().Accepted), func(line string) bool { return !strings.HasPrefix(line, "out/") })
			t.Logf("%d messages took %v, with %d duplicates", messages, time.Since(started).Round(time.Second/10), len(got)-messages)
			want := numbered("out/a %d", messages)
			if missing := slices.IndexFunc(want, func(line string) bool { return !slices.Contains(got, line) }); missing >= 0 {
				t.Fatalf("%q is lost", want[missing])
			}
			if last := got[len(got)-1]; last != want[messages-1] {
				t.Errorf("the topic ends on %q", last)
			}
			w.expectNoLog("set aside", "duplicate client id")
		})
	}
}

func TestASlowLinkSetsNothingAside(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		local, cloud := startMosquitto(t, door{}), startMock(t, testbed.Manners{})
		link := newSlowProxy(t, cloud.Address(), testbed.Shape{BytesPerSecond: 20_000})
		w := startWeir(t, on(local.address, version)+
			fmt.Sprintf("output_broker: {url: %q, version: %s, keepalive: 2s}\n", link.Address(), version)+passOn)
		large := strings.Repeat("x", sized(120_000, 200_000))
		join(t, local.address).say("in/a "+large, "in/a after")
		w.await("both messages", func() bool {
			got := lines(cloud.Record().Accepted)
			return slices.Contains(got, "out/a "+large) && got[len(got)-1] == "out/a after"
		})
		w.expectNoLog("set aside", "duplicate client id")
	})
}

func TestDeniedMessagesAtTheHeadOfANewOutboxBlockNothing(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		cloud := startMock(t, testbed.Manners{Publish: func(m testbed.Message) testbed.Answer {
			if m.Topic != "out/allowed" {
				return testbed.HangUp
			}
			return testbed.Accept
		}})
		denied := sized(3, 20)
		w, here := uplinkTo(t, cloud.Address(), version, passOn)
		here.say(append(numbered("in/denied %d", denied), "in/allowed 1", "in/allowed 2")...)
		w.awaitMetric(`messages_errors_total{pipeline="p",reason="rejected"}`, denied).awaitMetric("outbox_messages", 0)
		if got := lines(cloud.Record().Accepted); !slices.Contains(got, "out/allowed 1") || got[len(got)-1] != "out/allowed 2" {
			t.Errorf("the broker got %q", got)
		}
		w.expectNoLog("duplicate client id")
	})
}

func TestOutputForARemovedOutputBrokerWaitsForIt(t *testing.T) {
	t.Parallel()
	local, cloud := startMosquitto(t, door{}), startMosquitto(t, door{})
	link := newProxy(t, cloud.address)
	link.SetDown(true)
	uplinked := on(local.address, "3.1.1") + "output_" + on(link.Address(), "3.1.1") + passOn
	w := newWeir(t, uplinked).start().awaitLog("subscribed")
	here, there := join(t, local.address, "out/#"), join(t, cloud.address, "out/#")
	here.say("in/a remote")
	w.awaitMetric("outbox_messages", 1).stop()

	w.configure(on(local.address, "3.1.1") + passOn)
	w.start().awaitLog("output_broker")
	here.say("in/a local")
	here.expect("out/a local")
	link.SetDown(false)
	w.reload(uplinked)
	there.expect("out/a remote")
}

func TestAnUrgentMessageOvertakesABacklog(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		messages, cloud := sized(1000, 20_000), startMock(t, testbed.Manners{})
		link := newSlowProxy(t, cloud.Address(), testbed.Shape{Delay: 50 * time.Millisecond})
		link.SetDown(true)
		w, here := uplinkTo(t, link.Address(), version, "pipelines: [{name: p, from: in, urgent: {when: payload == 'fire', to: alarm}, to: out}]")
		here.say(append(numbered("in %d", messages), "in fire")...)
		w.awaitMetric("outbox_messages", messages+2)
		link.SetDown(false)
		w.awaitMetric("outbox_messages", 0)
		if got := lines(cloud.Record().Accepted); !slices.Equal(got, slices.Concat([]string{"alarm fire"}, numbered("out %d", messages), []string{"out fire"})) {
			t.Errorf("the broker got %d messages, with the alarm at %d", len(got), slices.Index(got, "alarm fire"))
		}
		if sent := w.metric(`mqtt_bytes_total{direction="sent",role="output"}`); sent < float64(messages*len("out 0")) {
			t.Errorf("%v bytes are counted as sent", sent)
		}
	})
}
