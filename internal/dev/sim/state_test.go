package sim

import (
	"strings"
	"testing"
	"time"

	"weir/mqttio/packet"
)

const holdAll = "[{name: p, from: in, steps: [window: {length: 1000000, select: all}], to: out}]"

// heldAfter ends the process at once, with the broker gone too, and returns what the next one holds.
func (r *run) heldAfter(powerCut bool) int {
	r.source.goDown()
	if powerCut {
		r.weir.insertDisk(r.weir.disk.SyncedFiles())
	}
	r.weir.end()
	return r.status().Pipelines[0].Held
}

func TestWithASyncIntervalInputIsAcknowledgedOnceWritten(t *testing.T) {
	for powerCut, want := range map[bool]int{false: 2, true: 0} {
		s := withPipelines(holdAll)
		s.settings.lazySync = true
		script(t, s, func(r *run) {
			r.pass(2 * time.Minute)
			r.say("in", "a", 1)
			r.say("in", "b", 1)
			r.pass(5 * time.Millisecond)
			r.expect(r.isDrained(), "the input is not acknowledged")
			r.expect(r.heldAfter(powerCut) == want, "other than %d messages survive", want)
		})
	}
}

func TestStateFromQoS0InputIsSavedWithinASecond(t *testing.T) {
	script(t, withPipelines(holdAll), func(r *run) {
		r.say("in", "a", 0)
		r.pass(time.Second)
		r.expect(r.heldAfter(true) == 1, "the message is lost")
	})
}

func TestAMessageThatChangesNothingCostsNoWrite(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in, steps: [window: {time: 1h, select: first}], to: out}]"), func(r *run) {
		r.say("in", "kept", 1)
		r.pass(time.Minute)
		before := r.weir.disk.Changes()
		r.say("in", "blocked", 1)
		r.pass(time.Minute)
		r.expect(r.isDrained() && r.weir.disk.Changes() == before, "%d changes to the disk", r.weir.disk.Changes()-before)
	})
}

func TestAnIdleDaemonOnlyPings(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in, steps: [window: {cron: '@hourly'}], to: out}]"), func(r *run) {
		const turnsForAPing, pings = 2, 2 * 120
		r.pass(5 * time.Minute)
		changes, turns := r.weir.disk.Changes(), r.weir.turns
		r.pass(time.Hour)
		r.expect(r.weir.disk.Changes() == changes && r.weir.turns-turns <= turnsForAPing*pings, "%d changes to the disk, in %d turns", r.weir.disk.Changes()-changes, r.weir.turns-turns)
	})
}

func TestAFullDiskStopsAcknowledgementsUntilThereIsRoom(t *testing.T) {
	script(t, passing(func(*scenario) {}), func(r *run) {
		r.weir.disk.SetFull(true)
		r.stream(plain, 1, 3, time.Second, 0)
		r.expect(len(r.weir.links[0].owed) == 3 && strings.Contains(r.status().NotReady, "cannot write the state"), "Weir says %q", r.status().NotReady)
		r.expectLog("is the disk full?")
		r.weir.disk.SetFull(false)
		r.expect(r.await(2*time.Second, r.isDrained) && r.status().NotReady == "", "Weir says %q", r.status().NotReady)
	})
}

const year = 366 * 24 * time.Hour

func TestAStepOfTheClockClosesACronWindowAndCutsNoDuration(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in, steps: [window: {cron: '0 0 0 1 1 ?'}, throttle: {interval: 1h, mode: both}], to: out}]"), func(r *run) {
		for i, payload := range []string{"passes", "waits"} {
			r.say("in", payload, 1)
			r.pass(time.Second)
			r.weir.skew += year
			r.pass(5 * time.Second)
			p := r.status().Pipelines[0]
			r.expect(p.Passed == 1 && p.Held == i, "%d have passed, and %d are held", p.Passed, p.Held)
		}
		r.expect(r.heldAfter(false) == 1, "the step was taken for time gone by")
	})
}

func TestARestartWithTheClockSetBackStretchesNoDuration(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.hold = "delay: 10s" }), func(r *run) {
		r.stream(plain, 1, 1, time.Second, 0)
		r.weir.end()
		r.weir.skew = -30 * year
		r.awaitDelivery(16*time.Second, everyReading)
	})
}

// cutPowerAtOutput cuts the power just as the next message on a topic has left, and loses all that is not synced.
func (r *run) cutPowerAtOutput(topic string) {
	var files map[string][]byte
	r.weir.onPublish = func(p *packet.Packet) {
		if p.Topic == topic && files == nil {
			files = r.weir.disk.SyncedFiles()
		}
	}
	r.expect(r.await(time.Minute, func() bool { return files != nil && r.weir.status() != nil }), "nothing has left on %s", topic)
	r.weir.insertDisk(files)
	r.weir.end()
}

func TestWhatATrendChoosesAtASilenceSurvivesAPowerCut(t *testing.T) {
	script(t, usualScenario(settings{kinds: []kind{trend}}), func(r *run) {
		r.stream(trend, 1, 2, time.Second, 0)
		r.cutPowerAtOutput("out/trend/0")
		r.expect(r.status().Pipelines[0].Held == 0, "the trend may choose again")
	})
}
