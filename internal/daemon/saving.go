package daemon

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
)

const (
	// saveInterval keeps the promise of once a second for state from QoS 0 input.
	saveInterval = 900 * time.Millisecond
	// settleDelay bounds how much published output a crash makes Weir publish again.
	settleDelay = 50 * time.Millisecond
	// retryDiskAfter and retryCompactionAfter space out attempts on a failing disk.
	retryDiskAfter       = time.Second
	retryCompactionAfter = time.Second
	// compactionPause lets messages through between two pieces of a compaction.
	compactionPause = time.Millisecond
)

// saving is when the store next needs attention, and how the disk is doing.
type saving struct {
	saveDue, settleDue, syncDue, compactDue clock.Steady
	// compactFrom is the earliest time for the next piece of a compaction.
	compactFrom clock.Steady

	// failure is set from a failed write until a sync succeeds. No input is taken meanwhile.
	failure  error
	failures uint64
	// unacknowledged is the input whose effects are not stored yet, because of failure.
	unacknowledged []mqttio.Delivery

	syncTime prometheus.Histogram
}

func newSaving() saving {
	return saving{saveDue: never, settleDue: never, syncDue: never, compactDue: never, syncTime: admin.NewSyncHistogram()}
}

func (s *saving) nextDue() clock.Steady { return min(s.saveDue, s.settleDue, s.syncDue, s.compactDue) }

// dueIf keeps a deadline running while it is needed, from the time it first was.
func dueIf(needed bool, due *clock.Steady, at clock.Steady) {
	if needed {
		*due = min(*due, at)
	} else {
		*due = never
	}
}

// save stores what this turn has done, then acknowledges the input that it took.
func (d *daemon) save(now clock.Instant, taken []mqttio.Delivery) {
	s := &d.saving
	scope := d.scopeDue(now)
	d.commit(now, scope)
	syncsAlways := d.config.State.Sync == 0 && s.failure == nil
	if now.Steady >= s.syncDue || (syncsAlways && (scope >= store.Everything || slices.ContainsFunc(taken, awaitsAck))) {
		d.sync(now.Steady)
	}
	if s.failure == nil {
		d.inbox.Acknowledge(s.unacknowledged)
		d.inbox.Acknowledge(taken)
		s.unacknowledged = nil
	} else {
		s.unacknowledged = append(s.unacknowledged, taken...)
	}
	d.scheduleSaving(now.Steady)
}

func awaitsAck(in mqttio.Delivery) bool { return in.QoS > 0 }

func (d *daemon) scopeDue(now clock.Instant) store.Scope {
	switch _, timing := d.engine.NextDeadline(); {
	case timing && now.Skew != d.store.Saved.Skew:
		// Or else a restart would take the step of the clock for downtime.
		return store.Clock
	case now.Steady >= d.saving.saveDue:
		return store.Everything
	}
	return store.Pressing
}

// commit lets output leave even if the write fails or is not synced yet: a crash
// can then only make Weir publish it again.
func (d *daemon) commit(now clock.Instant, scope store.Scope) {
	wrote, err := d.store.Commit(now, scope)
	if err != nil {
		d.noteDiskFailure(now.Steady, err)
	}
	if wrote {
		d.saving.settleDue = never
	}
	d.store.Release()
}

func (d *daemon) sync(now clock.Steady) {
	s := &d.saving
	s.syncDue = never
	if !d.store.Durable() {
		started := time.Now()
		if err := d.store.Sync(); err != nil {
			d.noteDiskFailure(now, err)
			return
		}
		s.syncTime.Observe(time.Since(started).Seconds())
	}
	if s.failure != nil {
		s.failure = nil
		d.log.Info("the state can be written again; input goes on")
		d.notify()
	}
}

func (d *daemon) noteDiskFailure(now clock.Steady, err error) {
	s := &d.saving
	s.failure, s.syncDue = err, min(s.syncDue, now.Add(retryDiskAfter))
	s.failures++
	d.notices.warn(d.log, now, notice{text: "cannot write the state, so input and acknowledgements have stopped; is the disk full?"}, zap.Error(err))
}

func (d *daemon) scheduleSaving(now clock.Steady) {
	s, syncInterval := &d.saving, d.config.State.Sync
	if syncInterval == 0 {
		syncInterval = saveInterval
	}
	dueIf(d.engine.Unsaved(), &s.saveDue, now.Add(saveInterval))
	dueIf(d.store.HasSettled(), &s.settleDue, now.Add(settleDelay))
	dueIf(!d.store.Durable() || s.failure != nil, &s.syncDue, now.Add(syncInterval))
}

func (d *daemon) compact(now clock.Instant) {
	s := &d.saving
	if d.store.WantsTidying() && now.Steady >= s.compactFrom {
		d.commit(now, store.Everything)
		pause := compactionPause
		if err := d.store.Tidy(now); err != nil {
			pause = retryCompactionAfter
			s.failures++
			d.notices.warn(d.log, now.Steady, notice{text: "cannot compact the state, so it keeps growing; is the disk full?"}, zap.Error(err))
		}
		s.compactFrom, s.compactDue = d.clock.Steady().Add(pause), never
		d.scheduleSaving(now.Steady)
	}
	dueIf(d.store.WantsTidying(), &s.compactDue, s.compactFrom)
}

// savedEngine is the engine as a store.State.
type savedEngine struct{ *processor.Engine }
