package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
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
//     Other changes wait for the acknowledgement of their input or, from QoS 0 input, for saveInterval.
//   - Input is acknowledged after a sync, which waits for as long as the inbox allows. With a
//     duration for state.sync, it is acknowledged once written, and syncs keep that distance.
//   - After a failure nothing is acknowledged until a sync succeeds.
type saver struct {
	store  *store.Store
	engine *processor.Engine
	inbox  *mqttio.Inbox
	log    *logger
	wake   wakeup
	state  config.State

	saveDue, syncDue, acknowledgeDue deadline
	// tidyFrom is the earliest time for the next piece of tidying.
	tidyFrom clock.Steady
	// mustWrite says that the next commit is needed even if only the time or a receipt is new.
	mustWrite bool
	hasOutput bool

	// failure is set from a failed write until a sync succeeds. No input may be taken meanwhile.
	failure  error
	failures uint64

	disk     diskWatch
	syncTime prometheus.Histogram
}

// deadline runs from when it was first needed.
type deadline struct{ at clock.Steady }

func (d *deadline) keepIf(needed bool, at clock.Steady) {
	if d.at = min(d.at, at); !needed {
		d.at = never
	}
}

func newSaver(s *store.Store, engine *processor.Engine, inbox *mqttio.Inbox, log *logger, wake wakeup) *saver {
	return &saver{
		store: s, engine: engine, inbox: inbox, log: log, wake: wake, syncTime: admin.NewSyncHistogram(),
		saveDue: deadline{never}, syncDue: deadline{never}, acknowledgeDue: deadline{never},
	}
}

// nextDue returns when save next has work of its own.
func (s *saver) nextDue() clock.Steady {
	next := min(s.saveDue.at, s.syncDue.at, s.acknowledgeDue.at)
	if s.store.WantsTidying() {
		return min(next, s.tidyFrom)
	}
	return next
}

// noteReceipt has a message's receipt stored with its effects. Those of a repeat are stored
// already, so its receipt cannot wait for a change.
func (s *saver) noteReceipt(in *mqttio.Delivery) {
	if in.Receipt.ID != 0 {
		s.store.AddReceipt(store.Receipt(in.Receipt))
		s.mustWrite = s.mustWrite || in.Repeat
	}
}

// noteOutput has the next save commit and release it.
func (s *saver) noteOutput() { s.hasOutput = true }

// save ends each turn.
func (s *saver) save(now clock.Instant) {
	s.disk.enter()
	defer s.disk.leave()
	saves, syncsAlways := now.Steady >= s.saveDue.at, s.state.Enabled && s.state.Sync == 0
	acknowledgeBy, owes := s.inbox.AcknowledgeBy()
	acknowledges := owes && (!syncsAlways || !time.Now().Before(acknowledgeBy))
	syncs := now.Steady >= s.syncDue.at || (syncsAlways && s.failure == nil && (saves || acknowledges))
	if scope := s.scope(now, saves); scope > store.Pressing || acknowledges || syncs || s.hasOutput || s.store.HasSettled() {
		s.commit(now, scope)
	}
	if syncs {
		s.sync(now.Steady)
	}
	if s.acknowledgeDue.at = never; s.failure == nil && (acknowledges || syncs) {
		s.inbox.Acknowledge()
	} else if s.failure == nil && owes {
		s.acknowledgeDue.at = now.Steady.Add(max(0, time.Until(acknowledgeBy)))
	}
	s.spendReceipts(now)
	s.tidy(now)
	s.schedule(now.Steady)
}

// secure makes all so far survive a power cut, and acknowledges it.
func (s *saver) secure(now clock.Instant) {
	s.disk.enter()
	defer s.disk.leave()
	s.commit(now, store.Everything)
	if s.sync(now.Steady); s.failure == nil {
		s.inbox.Acknowledge()
	}
}

// checkpoint writes the changes so far, in the midst of a long piece of work.
func (s *saver) checkpoint(now clock.Instant) {
	s.disk.enter()
	defer s.disk.leave()
	s.commit(now, store.Pressing)
}

func (s *saver) scope(now clock.Instant, saves bool) store.Scope {
	// A step of the clock must be stored, or a restart would take it for downtime.
	switch _, timing := s.engine.NextDeadline(); {
	case s.mustWrite || (timing && s.state.Enabled && now.Skew != s.store.Saved.Skew):
		return store.Clock
	case saves:
		return store.Everything
	}
	return store.Pressing
}

// commit lets output leave even if the write fails or is not synced yet: a crash
// can then only make Weir publish it again.
func (s *saver) commit(now clock.Instant, scope store.Scope) {
	if _, err := s.store.Commit(now, scope); err != nil {
		s.fail(now.Steady, err)
	}
	s.store.Release()
	if s.hasOutput = false; scope >= store.Everything {
		s.saveDue.at, s.mustWrite = never, false
	}
}

func (s *saver) sync(now clock.Steady) {
	s.syncDue.at = never
	if !s.store.Durable() {
		started := time.Now()
		if err := s.store.Sync(); err != nil {
			s.fail(now, err)
			return
		}
		s.syncTime.Observe(time.Since(started).Seconds())
	}
	if s.failure != nil {
		s.failure = nil
		s.wake.notify()
		s.log.Info("the state can be written again; input goes on")
	}
}

func (s *saver) fail(now clock.Steady, err error) {
	s.failure = err
	s.failures++
	s.syncDue.keepIf(true, now.Add(retryDiskAfter))
	s.log.warn(now, "cannot write the state, so input and acknowledgements have stopped; is the disk full?", zap.Error(err))
}

// spendReceipts hands the last connection's receipts to the one that is about to log in. They
// leave the disk first, since they are true of only one: a broker may renumber after that.
func (s *saver) spendReceipts(now clock.Instant) {
	session, waits := s.inbox.AwaitsReceipts()
	if !waits {
		return
	}
	var receipts []mqttio.Receipt
	if stored := s.store.Receipts(); stored.Link == session {
		for _, receipt := range stored.List {
			receipts = append(receipts, mqttio.Receipt(receipt))
		}
	}
	s.store.ResetReceipts(session)
	s.commit(now, store.Pressing)
	s.sync(now.Steady)
	s.inbox.Resume(receipts)
}

// tidy goes on while the disk is full, since it is what frees it.
func (s *saver) tidy(now clock.Instant) {
	if now.Steady < s.tidyFrom || !s.store.WantsTidying() {
		return
	}
	if err := s.store.Tidy(now); err != nil {
		s.failures++
		s.tidyFrom = now.Steady.Add(retryDiskAfter)
		s.log.warn(now.Steady, "cannot tidy the state, so it keeps growing; is the disk full?", zap.Error(err))
	}
}

func (s *saver) schedule(now clock.Steady) {
	interval := s.state.Sync
	if interval == 0 {
		interval = syncInterval
	}
	s.saveDue.keepIf(s.engine.Unsaved(), now.Add(saveInterval))
	s.syncDue.keepIf(!s.store.Durable() || s.failure != nil, now.Add(interval))
}
