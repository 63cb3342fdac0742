package e2e

import (
	"strings"
	"testing"
)

// expectStatus waits for a status, and checks that a later subscriber would be told the same.
func (s shore) expectStatus(watcher *peer, line string) {
	s.t.Helper()
	watcher.until(line)
	topic, _, _ := strings.Cut(line, " ")
	s.expectRetained(topic, line)
}

// expectStatusThroughAbsences takes Weir away in each way, and brings it back.
func (b *bridge) expectStatusThroughAbsences(s shore, watcher *peer, online, offline string) {
	b.t.Helper()
	s.expectStatus(watcher, online)
	for _, leave := range []func(){b.kill, b.stop} {
		leave()
		s.expectStatus(watcher, offline)
		b.resume()
		s.expectStatus(watcher, online)
	}
	b.cut(s)
	s.expectStatus(watcher, offline)
	b.mend(s)
	s.expectStatus(watcher, online)
}

func TestABorrowedStatusIsOfflineWhileWeirOrTheDevicesBrokerIsGone(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		devices, hub := b.near.join(), b.far.join(bridgeState)
		devices.say("!" + zigbeeUp)
		b.run("home-assistant")
		b.expectStatusThroughAbsences(b.far, hub, zigbeeUp, zigbeeDown)
		b.cut(b.near)
		b.far.expectStatus(hub, zigbeeDown)
		b.mend(b.near)
		b.far.expectStatus(hub, zigbeeUp)
	})
}

func TestABorrowedStatusFollowsItsOwnerThroughAnAbsence(t *testing.T) {
	overAccesses(t, func(b *bridge) {
		const stopping = bridgeState + " stopping" // unlike Weir's own offline
		devices, hub := b.near.join(), b.far.join(bridgeState)
		devices.say("!" + zigbeeUp)
		b.run("home-assistant")
		b.far.expectStatus(hub, zigbeeUp)
		b.kill()
		devices.whisper("!" + stopping)
		b.resume()
		b.far.expectStatus(hub, stopping)
	})
}

func TestWeirsOwnStatusIsOfflineOnlyWhileWeirIsGone(t *testing.T) {
	t.Parallel()
	const online, offline = "sites/7/status online", "sites/7/status offline"
	t.Run("output_broker", func(t *testing.T) {
		overAccesses(t, func(b *bridge) {
			cloud := b.far.join("sites/7/status")
			b.runCloud()
			b.expectStatusThroughAbsences(b.far, cloud, online, offline)
			b.cut(b.near)
			b.far.join().say("sites/7/set/pump/bar 6")
			b.awaitOldOutput("broker") // longer than a borrowed status waits
			b.far.expectRetained("sites/7/status", online)
		})
	})
	t.Run("broker", func(t *testing.T) {
		overAccesses(t, func(b *bridge) {
			site := b.near.join("sites/7/status")
			b.runCloud("output_broker:", "broker: {status: sites/7/status}\noutput_broker:")
			b.expectStatusThroughAbsences(b.near, site, online, offline)
		})
	})
}
