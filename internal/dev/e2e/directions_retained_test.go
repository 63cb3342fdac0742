package e2e

import (
	"fmt"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

// discovery is 5,000 retained messages, in shelves that each fit a stock Mosquitto's queue.
type discovery [10][]string

func shelf(n int) string { return fmt.Sprint("homeassistant/sensor/", n, "/") }

func announce(devices *peer) *discovery {
	var d discovery
	for n := range d {
		d[n] = numbered(shelf(n)+`%d/config {"name":"`+strings.Repeat("x", 600)+`"}`, 500)
		for _, line := range d[n] {
			topic, payload, _ := strings.Cut(line, " ")
			devices.Send(testbed.Message{Topic: topic, Payload: payload, QoS: 1, Retain: true})
		}
	}
	check(devices.t, devices.Wait())
	return &d
}

func (d *discovery) expectOn(s shore) {
	s.t.Helper()
	for n, want := range d {
		s.expectRetained(shelf(n)+"#", want...)
	}
}

func (b *bridge) awaitDelivered(pipeline string, least int) {
	b.t.Helper()
	b.await(fmt.Sprint(least, " deliveries"), func() bool {
		return b.metric(`messages_delivered_total{pipeline="`+pipeline+`"}`) >= float64(least)
	})
}

func TestThousandsOfRetainedMessagesCrossAtFirstAndThenOnlyWhatChanged(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		devices := b.near.join()
		d := announce(devices)
		b.direct = true
		b.run("home-assistant")
		b.awaitDelivered("rest", 5000)
		d.expectOn(b.far)
		b.stop()

		// The broker queues the first two for Weir, and only retains the others.
		changes := []string{shelf(0) + "0/config ", shelf(1) + "0/config queued"}
		devices.say("!"+changes[0], "!"+changes[1])
		d[0], d[1][0] = d[0][1:], changes[1]
		for n := 2; n < len(d); n++ {
			d[n][0] = shelf(n) + "0/config renamed"
			devices.whisper("!" + d[n][0])
			changes = append(changes, d[n][0])
		}
		b.resume()
		b.awaitDelivered("rest", len(changes))
		hub := b.far.join("mark")
		devices.say("mark x")
		hub.expect("mark x")
		if crossed := b.metric(`messages_published_total{pipeline="rest"}`); crossed != float64(len(changes)+1) {
			b.t.Errorf("%v messages have crossed, want %d changes and the mark", crossed, len(changes))
		}
		d.expectOn(b.far)
	})
}

func TestAnEmptyRetainedMessageClearsTheFarSide(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		const config, state = "homeassistant/light/lamp/config ", "zigbee2mqtt/lamp "
		b.run("home-assistant")
		devices, hub := b.near.join(), b.far.join("homeassistant/#", "zigbee2mqtt/lamp")
		devices.say("!"+config+"{}", "!"+state+`{"state":"ON"}`, config) // an empty one without the flag clears nothing
		hub.expect(config+"{}", state+`{"state":"ON"}`, config)
		b.far.expectRetained("#", config+"{}", state+`{"state":"ON"}`)
		devices.say("!"+config, "!"+state)
		hub.expect(config, state)
		b.far.expectRetained("#")
	})
}

func TestADestinationThatLostItsStoreGetsEverythingAgain(t *testing.T) {
	t.Parallel()
	for _, meanwhile := range []string{"running", "stopped"} {
		t.Run(meanwhile, func(t *testing.T) {
			overAccesses(t, func(b *bridge) {
				devices := b.near.join()
				devices.say("!"+zigbeeUp, "!"+plugOn)
				d := announce(devices)
				b.direct = true
				// Without reset_on, only the lost session can make the deadband forget.
				b.run("home-assistant", "reset_on:", "# reset_on:")
				b.awaitDelivered("rest", 5000)
				b.awaitDelivered("zigbee", 1)
				rounds := 2
				if meanwhile == "stopped" {
					b.stop()
					b.far.restart()
					b.resume()
					rounds = 1 // the counters start anew
				} else {
					b.far.restart()
				}
				b.awaitDelivered("rest", rounds*5000)
				b.awaitDelivered("zigbee", rounds)
				b.awaitDelivered("bridge", rounds)
				d.expectOn(b.far)
				b.far.expectRetained("zigbee2mqtt/#", zigbeeUp, plugOn)
			})
		})
	}
}
