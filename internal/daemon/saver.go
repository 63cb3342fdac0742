package daemon

import (
	"errors"
	"io/fs"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/processor"
)

const (
	// saveInterval keeps the promise of once a second for state from QoS 0 input.
	saveInterval = 900 * time.Millisecond
	// syncInterval bounds how long a write stays unsynced when nothing waits for it.
	syncInterval = 2 * time.Second
	// retryDiskAfter spaces out attempts on a failing disk.
	retryDiskAfter = time.Second
)

// saver is the sync policy, and all of it:
//
//   - Output is written at once with all that has changed, so that it survives the process, and then leaves.
//     It waits for a sync only where a power cut would hide something about it that matters later.
//     Other changes wait for the acknowledgement of their input or, from QoS 0 input, for saveInterval.
//   - Input is acknowledged after a sync, which waits for as long as the inbox allows. With a
//     duration for state.sync, it is acknowledged once written, and syncs keep that distance.
//   - After a failure nothing is acknowledged until a sync succeeds.
type saver struct {
	store  *store.Store
	engine *processor.Engine
	sides  []*side
	clock  *clock.System
	log    *logger
	state  config.State

	saveDue, syncDue deadline
	// tidyFrom is the earliest time for the next piece of tidying.
	tidyFrom    clock.Steady
	tidyFailure error
	// storesSkew says that a step of the clock matters even while no timer runs.
	storesSkew bool
	// outputNeedsSync says that some of this turn's output may leave only after a sync.
	outputNeedsSync bool

	// failure is set from a failed write until a sync succeeds. No input may be taken meanwhile.
	failure      error
	failingSince clock.Steady
	failures     uint64

	disk     diskWatch
	syncTime prometheus.Histogram
}

// deadline runs from when it was first needed.
type deadline struct{ at clock.Steady }

func (d *deadline) keepIf(needed bool, at clock.Steady) {
	d.at = min(d.at, at)
	if !needed {
		d.at = clock.Never
	}
}

func newSaver(s *store.Store, engine *processor.Engine, sides []*side, system *clock.System, log *logger) *saver {
	return &saver{
		store: s, engine: engine, sides: sides, clock: system, log: log, syncTime: admin.NewSyncHistogram(),
		saveDue: deadline{clock.Never}, syncDue: deadline{clock.Never},
	}
}

// nextDue returns when the saver next has work of its own.
func (s *saver) nextDue() clock.Steady {
	next := min(s.saveDue.at, s.syncDue.at)
	if s.failure == nil {
		next = min(next, s.acknowledgeBy())
	}
	if s.store.WantsTidying() {
		next = min(next, s.tidyFrom)
	}
	return next
}

// acknowledgeBy returns Never if no input is owed an acknowledgement.
func (s *saver) acknowledgeBy() clock.Steady {
	due := clock.Never
	for _, side := range s.sides {
		due = min(due, side.AcknowledgeBy())
	}
	return due
}

// diskWork is what one turn must do to the disk.
type diskWork struct{ syncs, acknowledges bool }

// write stores what must be stored before this turn's output leaves, and says what is to follow.
func (s *saver) write(now clock.Instant) (p diskWork) {
	saves, syncsAlways := now.Steady >= s.saveDue.at, s.state.Enabled && s.state.Sync == 0
	due := s.acknowledgeBy()
	p.acknowledges = due != clock.Never && s.failure == nil && (!syncsAlways || now.Steady >= due)
	syncsBeforeOutput := syncsAlways && s.failure == nil && (s.outputNeedsSync || s.store.WantsSync())
	p.syncs = syncsBeforeOutput || now.Steady >= s.syncDue.at || (syncsAlways && s.failure == nil && (saves || p.acknowledges))
	if scope := s.scope(now, saves); scope > store.Required || p.acknowledges || p.syncs || s.store.WantsCommit() {
		s.commit(now, scope)
	}
	if syncsBeforeOutput {
		s.sync(now.Steady)
	}
	s.outputNeedsSync = false
	return p
}

// acknowledge does the rest, once the output is on its way.
func (s *saver) acknowledge(now clock.Instant, p diskWork) {
	if p.syncs {
		s.sync(now.Steady)
	}
	for _, side := range s.sides {
		if (p.acknowledges || p.syncs) && side.Inbox.Owes() && s.isSafe(now) {
			side.Acknowledge(now.Steady)
		}
	}
}

// isSafe reports whether what has been written is in the state directory.
func (s *saver) isSafe(now clock.Instant) bool {
	if s.store.Vanished() {
		s.replaceMissing(now)
	}
	return s.failure == nil
}

func (s *saver) replaceMissing(now clock.Instant) {
	s.disk.enter()
	defer s.disk.leave()
	if errors.Is(s.tidyFailure, fs.ErrNotExist) {
		s.tidyFrom = 0
	}
	if err := s.store.ReplaceMissing(now); err != nil {
		s.fail(now.Steady, err)
	}
}

// obstacle returns why no input may be taken, or nil.
func (s *saver) obstacle() error {
	if s.failure == nil && s.store.Backlogged() {
		return s.tidyFailure
	}
	return s.failure
}

// secure makes all so far survive a power cut.
func (s *saver) secure(now clock.Instant) {
	s.commit(now, store.Everything)
	s.sync(now.Steady)
}

func (s *saver) scope(now clock.Instant, saves bool) store.Scope {
	// A step of the clock must be stored, or a restart would take it for downtime.
	switch _, timing := s.engine.NextDeadline(); {
	case (timing || s.storesSkew) && s.state.Enabled && now.Skew != s.store.Saved.Skew:
		return store.Clock
	case saves:
		return store.Everything
	}
	return store.Required
}

// commit lets output leave even if the write fails or is not synced yet: a crash
// can then only make Weir publish it again.
func (s *saver) commit(now clock.Instant, scope store.Scope) {
	s.disk.enter()
	defer s.disk.leave()
	if err := s.store.Commit(now, scope); err != nil {
		s.fail(now.Steady, err)
	}
	if scope >= store.Everything {
		s.saveDue.at = clock.Never
	}
}

func (s *saver) sync(now clock.Steady) {
	s.disk.enter()
	defer s.disk.leave()
	s.syncDue.at = clock.Never
	if !s.store.Durable() {
		started := s.clock.Steady()
		if err := s.store.Sync(); err != nil {
			s.fail(now, err)
			return
		}
		s.syncTime.Observe(s.clock.Steady().Sub(started).Seconds())
	}
	if s.failure != nil {
		s.failure, s.tidyFrom = nil, 0
		s.log.Info("the state can be written again; input goes on")
	}
}

func (s *saver) fail(now clock.Steady, err error) {
	if s.failure == nil {
		s.failingSince = now
	}
	s.failure = err
	s.failures++
	s.syncDue.keepIf(true, now.Add(retryDiskAfter))
	s.log.warn(now, "cannot write the state, so input and acknowledgements have stopped; is the disk full?", zap.Error(err))
}

// tidy goes on while the disk is full, since it is what frees it.
func (s *saver) tidy(now clock.Instant) {
	if !s.store.WantsTidying() {
		s.tidyFailure = nil
		return
	}
	if now.Steady < s.tidyFrom {
		return
	}
	s.disk.enter()
	defer s.disk.leave()
	err := s.store.Tidy(now)
	if s.obstacle() == nil {
		s.failingSince = now.Steady
	}
	s.tidyFailure = err
	if err != nil {
		s.failures++
		s.tidyFrom = now.Steady.Add(retryDiskAfter)
		s.log.warn(now.Steady, "cannot tidy the state, so it keeps growing; is the disk full?", zap.Error(err))
	} else if s.failure != nil {
		s.syncDue.at = now.Steady // it may have made room
	}
}

// schedule ends each turn.
func (s *saver) schedule(now clock.Steady) {
	interval := s.state.Sync
	if interval == 0 {
		interval = syncInterval
	}
	s.saveDue.keepIf(s.engine.Unsaved(), now.Add(saveInterval))
	s.syncDue.keepIf(!s.store.Durable() || s.failure != nil, now.Add(interval))
}
