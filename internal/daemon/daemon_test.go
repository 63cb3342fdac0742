package daemon

import (
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/internal/dev/testbed"
	"weir/message/clock"
	"weir/processor"
)

const holdAll = "window: {length: 1000000, select: all}"

func heldIn(files map[string][]byte) int {
	engine := processor.New(processor.Options{Durable: true})
	if _, err := store.Open(storetest.New(files), engine, func() {}); err != nil || len(engine.Stats()) == 0 {
		return -1
	}
	held := 0
	for _, pipeline := range engine.Stats() {
		held += pipeline.Held
	}
	return held
}

func (r *rig) heldAfterPowerCut() int {
	return heldIn(r.disk.SyncedFiles())
}

func TestAPowerCutLosesNothingAcknowledged(t *testing.T) {
	for _, version := range []string{"3.1.1", "5"} {
		t.Run(version, func(t *testing.T) {
			r := newRig(t)
			r.disk.BeforeChange = func() { time.Sleep(time.Millisecond) } // a slow disk lets an early acknowledgement show
			r.onAck = func(acknowledged int) {
				if held := r.heldAfterPowerCut(); held < acknowledged {
					t.Errorf("%d messages are acknowledged, and %d would survive", acknowledged, held)
				}
			}
			r.start("broker.version: "+version, holdAll)
			for round := range 30 {
				r.send(1, slices.Repeat([]string{"x"}, 10)...)
				r.awaitAcks(10 * (round + 1))
			}
		})
	}
}

func TestWithASyncIntervalInputIsAcknowledgedOnceWritten(t *testing.T) {
	r := newRig(t).start("state.sync: 1h", holdAll)
	r.send(1, "a", "b")
	r.awaitAcks(2)
	if written, synced := heldIn(r.disk.Files()), r.heldAfterPowerCut(); written != 2 || synced != 0 {
		t.Errorf("%d messages are written and %d synced, want 2 and 0", written, synced)
	}
	if r.stop(); r.heldAfterPowerCut() != 2 {
		t.Error("a clean stop did not sync")
	}
}

func TestStateFromQoS0InputIsSavedByItself(t *testing.T) {
	r := newRig(t).start("", holdAll)
	r.send(0, "a", "b")
	r.await("a save", func() bool { return r.heldAfterPowerCut() == 2 })
}

func TestAMessageThatChangesNothingCostsNoWrite(t *testing.T) {
	r := newRig(t).start("", "window: {time: 1h, select: first}")
	r.send(1, "kept")
	r.awaitAcks(1)
	before := r.disk.Changes()
	r.send(1, "blocked", "blocked")
	if r.awaitAcks(3); r.disk.Changes() != before {
		t.Errorf("%d changes to the disk", r.disk.Changes()-before)
	}
}

func TestAnIdleDaemonSetsNoTimerAndWritesNothing(t *testing.T) {
	cfg, err := config.Parse("test.yaml", []byte("broker.url: "+testbed.FreeAddress()+"\npipelines: [{name: p, from: in, steps: [window: {cron: '@hourly'}], to: out}]"))
	check(t, err)
	disk := storetest.New(nil)
	d, err := newDaemon(cfg, Options{Log: io.Discard, Disk: disk})
	check(t, err)
	d.configure(cfg)
	d.engine.Advance(clock.Instant{Steady: d.clock.Steady().Add(2 * time.Minute), Skew: d.clock.Now().Skew}) // past the notice of no messages
	before := disk.Changes()
	if d.turn(); d.alarm.at != never || disk.Changes() != before {
		t.Errorf("the timer is set for %d, after %d changes to the disk", d.alarm.at, disk.Changes()-before)
	}
	check(t, d.shutDown())
}

func TestAFullDiskStopsAcknowledgementsUntilThereIsRoom(t *testing.T) {
	r := newRig(t).start("", "window: {length: 3, select: all}")
	r.disk.SetFull(true)
	r.send(1, "a")
	r.await("a second failure", func() bool { return r.status().DiskErrors >= 2 })
	r.send(1, "b", "c")
	if status := r.status(); r.acks.Load() > 0 || !strings.Contains(status.NotReady, "cannot write the state") || !strings.Contains(r.log.String(), "is the disk full?") {
		t.Errorf("%d acknowledged; not ready: %q; the log:\n%s", r.acks.Load(), status.NotReady, &r.log)
	}
	r.disk.SetFull(false)
	r.awaitAcks(3)
	r.expect("a", "b", "c")
	if problem := r.status().NotReady; problem != "" {
		t.Errorf("still not ready: %s", problem)
	}
}

const year = 366 * 24 * time.Hour

// skewWall lets a test set the daemon's system clock.
func (r *rig) skewWall() (set func(time.Duration)) {
	var skew atomic.Int64
	r.options.Wall = func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
	return func(by time.Duration) { skew.Store(int64(by)) }
}

func TestAStepOfTheClockClosesACronWindowAndCutsNoDuration(t *testing.T) {
	r := newRig(t)
	set := r.skewWall()
	set(-30 * year)
	r.start("", "window: {cron: '0 0 0 1 1 ? 2020/1'}, throttle: {interval: 1h, mode: both}")
	for i, payload := range []string{"passes", "waits"} {
		r.send(1, payload)
		r.awaitAcks(i + 1)
		set(time.Duration(i) * year)
		r.await("the close", func() bool { p := r.status().Pipelines[0]; return p.Passed == 1 && p.Held == i })
	}
	r.stop()
	r.start("", "window: {cron: '0 0 0 1 1 ? 2020/1'}, throttle: {interval: 1h, mode: both}")
	if held := r.status().Pipelines[0].Held; held != 1 {
		t.Errorf("%d held: the step was taken for time gone by", held)
	}
	r.expect("passes")
}

func TestARestartWithTheClockSetBackStretchesNoDuration(t *testing.T) {
	r := newRig(t)
	set := r.skewWall()
	r.start("", "delay: 1s").send(1, "a")
	r.awaitAcks(1)
	r.stop()
	set(-30 * year)
	r.start("", "delay: 1s").expect("a")
}

func TestMaxRatePacesOutput(t *testing.T) {
	r := newRig(t).start("broker.max_rate: 20/second", "")
	started := time.Now()
	r.send(1, "1", "2", "3", "4", "5")
	r.expect("1", "2", "3", "4", "5")
	if elapsed := time.Since(started); elapsed < 190*time.Millisecond {
		t.Errorf("five messages left within %v", elapsed)
	}
}

func TestAFloodOfBadMessagesIsLoggedAFewTimesAndCountedInFull(t *testing.T) {
	r := newRig(t).run("pipelines: [{name: p, from: in, to: 'out/{id}'}]")
	r.send(1, slices.Repeat([]string{"secret"}, 100)...)
	r.awaitAcks(100)
	if log := r.log.String(); strings.Count(log, "cannot read a message") != lineBurst || strings.Contains(log, "secret") || r.status().Pipelines[0].ErrorCount() != 100 {
		t.Errorf("%+v, and the log:\n%s", r.status().Pipelines[0], log)
	}
}
