package e2e

import (
	"fmt"
	"testing"
	"time"
)

const (
	plugOn, plugOff         = `zigbee2mqtt/kitchen/plug {"state":"ON"}`, `zigbee2mqtt/kitchen/plug {"state":"OFF"}`
	bridgeState             = "zigbee2mqtt/bridge/state"
	zigbeeUp, zigbeeDown    = bridgeState + ` {"state":"online"}`, bridgeState + ` {"state":"offline"}`
	longExpire, shortExpire = "expire: 10s", "expire: 2s"
)

func TestARestartedHubFindsTheRetainedStates(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		devices, hub := b.near.join(), b.far.join("zigbee2mqtt/#")
		devices.say("!" + zigbeeUp)
		b.run("home-assistant")
		devices.whisper("!"+plugOn, "!tele/heater/LWT Online", `zigbee2mqtt/fridge {"power":86}`)
		hub.until(`zigbee2mqtt/fridge {"power":86}`)
		b.far.expectRetained("#", zigbeeUp, plugOn, "tele/heater/LWT Online")
	})
}

func TestAnUnchangedStatePassesAfterABirthMessageOrAGet(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		b.run("home-assistant")
		devices, hub := b.near.join("homeassistant/status", "zigbee2mqtt/+/+/get"), b.far.join("zigbee2mqtt/kitchen/plug", "mark")
		reportTwice := func() {
			devices.whisper(plugOn, plugOn, "mark x")
			hub.expect(plugOn, "mark x")
		}
		reportTwice()
		for _, request := range []string{"homeassistant/status online", `zigbee2mqtt/kitchen/plug/get {"state":""}`} {
			hub.whisper(request)
			devices.expect(request)
			reportTwice()
		}
	})
}

func TestEachCommandArrivesOnceAndNothingComesBackRound(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		b.near.join().say("!" + zigbeeUp)
		devices, hub := b.near.join("#"), b.far.join("#")
		b.run("home-assistant")
		devices.until(zigbeeUp)
		for n, topic := range []string{
			"zigbee2mqtt/lamp/set", "zigbee2mqtt/kitchen/plug/set/state", "zigbee2mqtt/hall/lights/l1/set",
			"cmnd/heater/POWER", "pump/cmnd/POWER", "tasmota/cellar/cmnd/POWER",
		} {
			command, answer := topic+" TOGGLE", fmt.Sprint("stat/heater/POWER ", n)
			hub.whisper(command)
			if before := hub.until(command); n > 0 && len(before) > 0 { // at first there is the status
				b.t.Fatalf("the hub also hears %q", lines(before))
			}
			devices.expect(command)
			devices.whisper(answer)
			devices.expect(answer)
			hub.until(answer)
		}
		b.awaitMetric(`messages_received_total{`, 1+2*6)
	})
}

// awaitOldOutput waits until the outbox of a broker that is cut off has a message well past shortExpire.
func (b *bridge) awaitOldOutput(broker string) {
	b.t.Helper()
	b.await("output to grow old", func() bool {
		return b.metric(`outbox_oldest_seconds{broker="`+broker+`"}`) > (2500 * time.Millisecond).Seconds()
	})
}

func TestPressesAndCommandsFromACutAreNotCarriedOut(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		b.run("home-assistant", longExpire, shortExpire)
		devices, hub := b.near.join("cmnd/#"), b.far.join("zigbee2mqtt/+/action", "zigbee2mqtt/kitchen/#", "stat/#")
		b.cut(b.far)
		devices.say("zigbee2mqtt/button/action single", "zigbee2mqtt/kitchen/button/action double", `stat/bell/RESULT {"Button1":{"Action":"SINGLE"}}`)
		b.awaitMetric(`messages_published_total{pipeline="presses"}`, 3)
		devices.say(plugOff)
		hub.say("cmnd/garage/POWER open")
		hub.whisper("cmnd/garage/POWER open")
		b.awaitOldOutput("output_broker")
		b.mend(b.far)
		devices.say("zigbee2mqtt/button/action hold")
		hub.expect(plugOff, "zigbee2mqtt/button/action hold")
		hub.say("cmnd/garage/POWER close")
		devices.expect("cmnd/garage/POWER close")
		b.awaitMetric(`messages_errors_total{pipeline="presses",reason="expired"}`, 3)
	})
}

func TestACommandForDevicesThatAreCutOffExpires(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		b.run("home-assistant", longExpire, shortExpire)
		devices, hub := b.near.join("cmnd/#"), b.far.join()
		b.cut(b.near)
		hub.whisper("cmnd/garage/POWER open")
		b.awaitMetric(`messages_errors_total{pipeline="commands",reason="expired"}`, 1)
		b.mend(b.near)
		hub.whisper("cmnd/garage/POWER close")
		devices.expect("cmnd/garage/POWER close")
	})
}
