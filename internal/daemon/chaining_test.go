package daemon

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/internal/dev/testbed"
	"weir/message"
	"weir/processor"
)

// chainLength is well above what Mosquitto keeps for a client by default: 1,000 queued,
// and 1,000 in flight under MQTT 5.
const chainLength = 6000

// overMosquitto runs a test on a rig around a real broker, for each version of MQTT.
func overMosquitto(t *testing.T, test func(r *rig, settings string)) {
	t.Helper()
	_, err := testbed.FindMosquitto()
	testbed.SkipIfMissing(t, err)
	t.Parallel()
	for _, version := range []string{"3.1.1", "5"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			broker, err := testbed.NewMosquitto(t.TempDir(), "set_tcp_nodelay true")
			check(t, err)
			check(t, broker.Start())
			t.Cleanup(broker.Kill)
			r := &rig{t: t, address: broker.Address, disk: storetest.New(nil)}
			r.client, err = testbed.Dial(r.address, testbed.Login{ID: "test"}, func(testbed.Message) {})
			check(t, err)
			t.Cleanup(r.client.Close)
			test(r, "broker.version: "+version+"\n")
		})
	}
}

func (r *rig) stats(pipeline string) processor.Stats {
	all := r.status().Pipelines
	return all[slices.IndexFunc(all, func(s processor.Stats) bool { return s.Name == pipeline })]
}

func (r *rig) awaitReceived(pipeline string, count int) {
	r.t.Helper()
	r.await(fmt.Sprint(count, " messages in ", pipeline), func() bool { return r.stats(pipeline).Received == uint64(count) })
}

// fill gives the pipeline named first all but the last of chainLength messages, in
// bursts that the broker can queue.
func (r *rig) fill() {
	r.t.Helper()
	const burst = 500
	for sent := 1; sent < chainLength; sent++ {
		r.client.Send(testbed.Message{Topic: "in", Payload: strconv.Itoa(sent), QoS: 1})
		if sent%burst == 0 {
			check(r.t, r.client.Wait())
			r.awaitReceived("first", sent)
		}
	}
	check(r.t, r.client.Wait())
	r.awaitReceived("first", chainLength-1)
}

func chain(second string) string {
	return fmt.Sprintf(`pipelines:
  - {name: first, from: in, steps: [window: {length: %d, select: all}], to: middle}
  - {name: second, from: middle, %s}
`, chainLength, second)
}

func TestChainedOutputStaysCloseToWhatIsStored(t *testing.T) {
	overMosquitto(t, func(r *rig, settings string) {
		const window = 200
		var published atomic.Int64
		watcher, err := testbed.Dial(r.address, testbed.Login{ID: "watcher"}, func(testbed.Message) { published.Add(1) })
		check(r.t, err)
		r.t.Cleanup(watcher.Close)
		check(r.t, watcher.Subscribe("middle"))
		var slowChanges atomic.Int64
		r.disk.BeforeChange = func() {
			if slowChanges.Add(-1) < 0 {
				return
			}
			time.Sleep(50 * time.Millisecond) // a slow disk lets a publisher that runs ahead show
			if seen := published.Load(); seen > window {
				if stored := r.heldAfterPowerCut(); seen > int64(stored)+window {
					r.t.Errorf("%d messages are published, and %d stored", seen, stored)
				}
			}
		}
		r.run(settings + chain("steps: ["+holdAll+"], to: out")).fill()
		slowChanges.Store(10)
		r.send(1, "last")
		r.awaitReceived("second", chainLength)
	})
}

func TestChainedOutputMayMultiplyInAFullOutbox(t *testing.T) {
	overMosquitto(t, func(r *rig, settings string) {
		r.run(settings + "limits.outbox: 64KiB\n" + chain("to: [out/1, out/2, out/3]")).fill()
		r.send(1, "last")
		r.awaitReceived("second", chainLength)
	})
}

func TestOtherInputDoesNotEndThePacingOfChainedOutput(t *testing.T) {
	overMosquitto(t, func(r *rig, settings string) {
		r.run(settings + "limits.outbox: 64KiB\n" + chain("to: [out/1, out/2, out/3]")).fill()
		r.send(1, "last")
		others := 0
		r.await("the end of the chain", func() bool {
			received := r.stats("second").Received
			if received > uint64(100*others) {
				r.send(1, "other")
				others++
			}
			return received == chainLength
		})
		r.awaitReceived("first", chainLength+others)
	})
}

func TestAFloodBesideChainedOutputLeavesTheOutboxBounded(t *testing.T) {
	overMosquitto(t, func(r *rig, settings string) {
		const limit = 64 << 10
		closed := chainLength * store.SizeInOutbox(&message.Message{Topic: "middle", Payload: strconv.Itoa(chainLength)})
		r.run(settings + "limits.outbox: 64KiB\nbroker.max_rate: 5000/second\n" + chain("steps: ["+holdAll+"], to: out") +
			"  - {name: flood, from: flood, to: out}").fill()
		r.send(1, "last")
		for range 900 {
			r.client.Send(testbed.Message{Topic: "flood", Payload: strings.Repeat("x", 1000), QoS: 1})
		}
		check(r.t, r.client.Wait())
		var peak int64
		r.await("an empty outbox", func() bool {
			status := r.status()
			peak = max(peak, status.Outboxes[0].Bytes)
			return status.Pauses > 0 && status.Outboxes[0].Bytes == 0
		})
		if peak > closed+2*limit {
			r.t.Errorf("the outbox reached %d bytes, of which the window's close was %d", peak, closed)
		}
	})
}
