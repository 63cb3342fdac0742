package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"weir/message"
)

func TestABacklogOfCommandsDoesNotOverflowWeirsOwnQueue(t *testing.T) {
	const count = 3000
	s := between("", "[{name: commands, direction: down, from: cmd/+, to: mid}, {name: next, direction: local, from: mid, to: out}]")
	s.settings.mqtt5, s.uplinkHabits.queue, s.syncTime = false, 0, 20*time.Millisecond
	script(t, s, func(r *run) {
		r.whileDown(r.source, func() {
			for n := range count {
				r.command("cmd/a", fmt.Sprint(n), 1)
			}
			r.pass(time.Minute)
		})
		r.pass(time.Minute)
		r.expectOutput("out", numbers(count))
	})
}

func TestACommandAtQoS0RunsOnceThroughAChangeOfClientID(t *testing.T) {
	s := between("", "[{name: commands, direction: down, from: cmd/+, to: '{topic}'}]")
	s.latency = 30 * time.Millisecond
	overVersions(t, s, func(r *run) {
		r.weir.settings.bridging.clientID += "x"
		r.weir.reload()
		for n := range 1000 {
			r.command("cmd/a", fmt.Sprint(n), 0)
			r.pass(2 * time.Millisecond)
		}
		r.pass(10 * time.Second)
		ran := slices.Sorted(slices.Values(r.ledger.others["cmd/a"]))
		r.expect(len(ran) > 500 && len(slices.Compact(slices.Clone(ran))) == len(ran), "%d have run, or some twice", len(ran))
	})
}

func TestARetainedCommandDoesNotRunAgainAfterAChangeOfVersion(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, to: '{topic}', retain: keep}]"), func(r *run) {
		r.uplink.publish(message.Incoming{Message: message.Message{Topic: "cmd/a", Payload: "open"}, Retained: true}, false)
		r.pass(time.Second)
		r.weir.settings.mqtt5, r.weir.settings.pipelines = false, "[{name: commands, direction: down, from: cmd/+, to: '{topic}'}]"
		r.whileStopped(func() {})
		r.whileStopped(func() {})
		r.expectOutput("cmd/a", "open")
	})
}

func TestADeadbandPassesACommandAgainThatACrashHasDropped(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, steps: [deadband: {}], to: '{topic}'}]"), func(r *run) {
		r.whileDown(r.source, func() {
			r.command("cmd/a", "21", 0)
			r.pass(3 * time.Second)
			r.weir.die()
			r.pass(10 * time.Second)
		})
		r.command("cmd/a", "21", 0)
		r.pass(time.Second)
		r.expectOutput("cmd/a", "21")
		r.expectExpired(1)
	})
}

func TestALateCommandDoesNotRunByWayOfUrgentTo(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, urgent: {when: true, to: now}, expire: 1s, to: '{topic}'}]"), func(r *run) {
		r.whileDown(r.source, func() {
			expiry := &message.Properties{Expires: r.weir.loop.Now().Add(2 * time.Second)}
			r.uplink.publish(message.Incoming{Message: message.Message{Topic: "cmd/a", Payload: "expired", Properties: expiry}, QoS: 1}, false)
			r.command("cmd/a", "stale", 0)
			r.command("cmd/a", "kept", 1)
			r.pass(70 * time.Second)
		})
		r.expectOutput("now", "kept")
	})
}
