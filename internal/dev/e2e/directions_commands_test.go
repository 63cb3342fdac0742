package e2e

import (
	"strings"
	"testing"
)

// runCloud is run for the example of a cloud, without the login that it names.
func (b *bridge) runCloud(edits ...string) {
	b.t.Helper()
	b.run("cloud-commands", append(edits, "username:", "# username:")...)
}

func TestWhileWeirIsAwayTheBrokerKeepsSettingsButNoActions(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		b.runCloud()
		site, cloud := b.near.join("plant/#"), b.far.join()
		for _, leave := range []func(){b.stop, b.kill} {
			watcher := b.far.join("sites/7/status")
			watcher.until("sites/7/status online")
			leave()
			watcher.until("sites/7/status offline")
			cloud.say("sites/7/do/pump/vent late", "!sites/7/do/pump/stop retained", "sites/7/set/pump/bar 6")
			b.resume()
			site.expect("plant/pump/set/bar 6")
			cloud.say("sites/7/do/pump/vent now")
			site.expect("plant/pump/do/vent now")
			if taken := b.metric(`messages_received_total{pipeline="actions"}`); taken != 1 {
				b.t.Errorf("the broker has sent %v actions, want 1", taken)
			}
			b.awaitMetric("outbox_messages", 0).stop() // so that the kill leaves nothing to repeat
			b.resume()
		}
	})
}

func TestCommandsPassWhileInputIsPaused(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		const commands = 200 // more than are ever in flight
		b.runCloud("output_broker:", "limits: {outbox: 64KiB}\noutput_broker:\n  max_rate: 1/second")
		site, cloud := b.near.join("plant/+/set/+", "plant/+/do/+"), b.far.join()
		site.say(numbered("plant/pump/reply %d"+strings.Repeat(" ", 1000), 500)...)
		b.awaitMetric("input_paused", 1)
		cloud.say(numbered("sites/7/set/pump/bar %d", commands)...)
		site.expect(numbered("plant/pump/set/bar %d", commands)...)
		cloud.whisper(numbered("sites/7/do/pump/vent %d", commands)...)
		site.expect(numbered("plant/pump/do/vent %d", commands)...)
		if pauses, paused := b.metric("input_pauses_total"), b.metric("input_paused"); pauses != 1 || paused != 1 {
			b.t.Errorf("input has paused %v times, and input_paused is %v: the commands may have waited for room", pauses, paused)
		}
	})
}
