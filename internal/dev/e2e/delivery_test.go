package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
)

// The simulator checks the rules of delivery. These few tests hold the binary to them on real brokers.

func TestOnMosquitto(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		deliverOn(t, func(t *testing.T) *broker { return startMosquitto(t, door{}, longQueue, "set_tcp_nodelay true") }, version, true)
	})
}

func TestOnMochi(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		deliverOn(t, func(t *testing.T) *broker { return startEmbedded(t, door{}) }, version, false)
	})
}

// deliverOn runs each test on a broker that start gives. Exact says that no fault may shift a length window on it.
func deliverOn(t *testing.T, start func(*testing.T) *broker, version string, exact bool) {
	t.Helper()
	t.Run("kills and cuts", func(t *testing.T) { killAndCut(t, start(t), version, exact) })
	t.Run("equal presses", func(t *testing.T) { pressThroughACut(t, start(t).address, version) })
	t.Run("a quiet filter", func(t *testing.T) { resumeAQuietFilter(t, start(t).address, version) })
	t.Run("paused input", func(t *testing.T) { pauseInput(t, start(t).address, version) })
}

const countedPipelines = `pipelines:
  - {name: all, from: in/+, steps: [window: {time: 200ms, select: all}], to: ['out/all/{topic.1}', 'middle/{topic.1}']}
  - {name: fifths, from: in/+, steps: [window: {length: 5}], to: 'out/fifths/{topic.1}'}
  - {name: chained, from: middle/+, steps: [window: {length: 5}], to: 'out/chained/{topic.1}'}`

// sortedFirsts returns the readings that a pipeline has published, in the order of their numbers.
func (l *ledger) sortedFirsts(pipeline string) (all []int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for device := range devices {
		all = append(all, l.firsts[fmt.Sprint("out/", pipeline, "/", device)]...)
	}
	slices.Sort(all)
	return all
}

func killAndCut(t *testing.T, b *broker, version string, exact bool) {
	t.Helper()
	link := newProxy(t, b.address)
	w := startWeir(t, on(link.Address(), version)+countedPipelines)
	heard := collect(t, b.address)
	readings := underLoad(t, w, b.address, 400*time.Millisecond, fault{"kill -9", w.crash}, fault{"TCP cut", link.Cut})
	missing := 0
	isWhole := func() bool {
		all := heard.sortedFirsts("all")
		for missing = range readings {
			if _, found := slices.BinarySearch(all, missing); !found && (missing == readings-1 || !b.hasLost(reading(missing).Payload)) {
				return false
			}
		}
		return true
	}
	if !testbed.Until(isWhole) {
		t.Fatalf("reading %d of %d has not come out", missing, readings)
	}
	var fifths []int
	for n := range readings {
		if n/devices%5 == 4 {
			fifths = append(fifths, n)
		}
	}
	for _, pipeline := range []string{"fifths", "chained"} {
		if exact && !testbed.Until(func() bool { return slices.Equal(heard.sortedFirsts(pipeline), fifths) }) {
			t.Errorf("%s has selected %d readings, and not exactly the %d fifths", pipeline, len(heard.sortedFirsts(pipeline)), len(fifths))
		}
	}
	t.Logf("none lost; %d duplicates", heard.duplicateCount())
}

func pressThroughACut(t *testing.T, address, version string) {
	t.Helper()
	const presses = 8
	link := newProxy(t, address)
	w := startWeir(t, on(link.Address(), version)+"pipelines: [{name: p, from: button, to: pressed}]")
	p := join(t, address, "pressed")
	p.say(slices.Repeat([]string{"button ON"}, presses)...)
	w.awaitMetric("messages_received_total", presses).awaitMetric("outbox_messages", 0).reload(on(link.Address(), version) +
		"broker.keepalive: 40s\npipelines: [{name: p, from: button, to: pressed}]") // it acknowledges all, and reconnects
	w.awaitMetric(`connects_total{role="subscriber"}`, 2).awaitReady()
	link.SetDown(true)
	w.awaitMetric("connected", 0)
	p.say(slices.Repeat([]string{"button ON"}, presses)...)
	link.SetDown(false)
	p.expect(slices.Repeat([]string{"pressed ON"}, 2*presses)...)
}

// resumeAQuietFilter checks that making sure of a subscription neither ends it nor leaves a second one.
func resumeAQuietFilter(t *testing.T, address, version string) {
	t.Helper()
	p := join(t, address, "loud/#")
	w := startWeir(t, on(address, version)+"pipelines: [{name: p, from: [quiet/#, still/+], to: 'loud/{topic}'}]")
	w.stop()
	w.start().awaitReady()
	p.say("quiet/a/b 1", "still/a 2", "still/a/b 3", "quiet 4")
	p.expectInAnyOrder("loud/quiet/a/b 1", "loud/still/a 2", "loud/quiet 4")
	p.say("quiet/end 5")
	p.expect("loud/quiet/end 5")
}

// pauseInput fills a small outbox while the uplink is down, for several keepalive periods.
// Every message must then come out once.
func pauseInput(t *testing.T, address, version string) {
	t.Helper()
	const messages, limit = 900, 64 << 10
	cloud := startMosquitto(t, door{})
	link := newProxy(t, cloud.address)
	link.SetDown(true)
	w := newWeir(t, fmt.Sprintf("broker: {url: %q, version: %s, keepalive: 2s}\n", address, version)+"output_"+on(link.Address(), version)+
		"limits: {outbox: 64KiB}\npipelines: [{name: p, from: paused/a, to: out/a}]").start().awaitLog("subscribed")
	here, there, payload := join(t, address), join(t, cloud.address, "out/#"), strings.Repeat("x", 1000)+"%d"
	here.say(numbered("paused/a "+payload, messages)...)
	w.awaitNotReady("limits.outbox").awaitLog("limits.outbox").awaitMetric("input_pauses_total", 1)
	pause(t.Context(), 5*time.Second)
	if bytes := w.metric("outbox_bytes"); bytes > limit+2000 {
		t.Errorf("the outbox holds %v bytes", bytes)
	}
	link.SetDown(false)
	there.expect(numbered("out/a "+payload, messages)...)
	here.say("paused/a end")
	there.expect("out/a end")
	w.awaitReady().awaitMetric(`connects_total{role="subscriber"}`, 1)
}
