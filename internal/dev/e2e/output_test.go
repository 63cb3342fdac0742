package e2e

import (
	"slices"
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
		messages, cloud := 1000, startMock(t, testbed.Manners{})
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
