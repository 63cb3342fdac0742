// Package store keeps the daemon's state: the engine's groups, the outboxes and the
// MQTT session.
//
// Every change goes to one checksummed, append-only log, where a commit holds a state
// change together with the output that it caused: both survive or neither does, at
// the price of one sync. Output that has to wait moves on to segment files, which are
// removed as they drain. docs/state-format.md describes the files.
package store

import (
	"sync/atomic"

	"weir/message/clock"
	"weir/message/wire"
)

// State is the engine, as far as the store needs it. What it writes comes in pieces,
// each of which can be restored even if damage has taken earlier ones.
type State interface {
	// Save appends changes until out holds size bytes, and reports whether more are left.
	// Those that can wait are included only if waiting is set.
	Save(out *wire.Encoder, size int, waiting bool) (more bool)
	// Snapshot appends the first piece of the whole state, and next appends the others.
	// Each call must follow a Save that left nothing.
	Snapshot(out *wire.Encoder) (next func(out *wire.Encoder, size int) (done bool))
	// StoredBytes estimates the size of a snapshot.
	StoredBytes() int64
	// Restore and RestoreFormat1 apply one piece. After an error the state is still usable.
	Restore(piece []byte) error
	RestoreFormat1(piece []byte) error
}

// Store is used by one goroutine, its outboxes aside.
type Store struct {
	// Saved is the instant of the last commit, or zero.
	Saved clock.Instant

	state    State
	disk     Disk // nil when nothing is stored
	log      *logFile
	logSize  atomic.Int64
	reserved atomic.Int64
	bookmark bookmark
	outboxes [laneCount]*Outbox
	rejected rejectedFile
	news     news

	session        Session
	sessionChanged bool
	receipts       receiptBook
	compaction     compaction
	sizes          sizes

	// record and batch are scratch space.
	record wire.Encoder
	batch  [64]entry
}

// InMemory returns a store that keeps nothing beyond the process. The publishers'
// goroutines call notify when an outbox shrinks or has news; it must not block.
func InMemory(notify func()) *Store {
	s := &Store{news: news{notify: notify}}
	for _, lane := range Lanes {
		s.outboxes[lane] = &Outbox{store: s, lane: lane, ready: make(chan struct{}, 1)}
	}
	s.outboxes[BrokerUrgent].ready = s.outboxes[Broker].ready
	s.outboxes[OutputUrgent].ready = s.outboxes[Output].ready
	return s
}

// Outbox returns a lane's outbox. Any goroutine may call it.
func (s *Store) Outbox(lane Lane) *Outbox { return s.outboxes[lane] }

// Release lets the publishers have all output so far. If that is before its commit
// is durable, a crash can make Weir publish it again.
func (s *Store) Release() {
	for _, o := range s.outboxes {
		o.release()
	}
}

// OutboxMessages counts the messages that wait in all lanes.
func (s *Store) OutboxMessages() (total int) {
	for _, o := range s.outboxes {
		messages, _ := o.Size()
		total += messages
	}
	return total
}

// OutboxBytes returns what counts against limits.outbox.
func (s *Store) OutboxBytes() (total int64) {
	for _, o := range s.outboxes {
		_, bytes := o.Size()
		total += bytes
	}
	return total
}

// Size returns about how many bytes the log and the segments take. Any goroutine may call it.
func (s *Store) Size() int64 {
	if s.disk == nil {
		return 0
	}
	return s.logSize.Load() + s.OutboxBytes() - s.recentBytes()
}

// Close stores everything, even in the room that is kept for compaction.
func (s *Store) Close(now clock.Instant) error {
	if s.disk == nil {
		return nil
	}
	defer s.closeFiles()
	s.log.reserve = nil
	_, _ = s.Commit(now, Everything) // Sync tries again, and reports
	for s.Sync() != nil && s.WantsTidying() {
		if s.Tidy(now) != nil {
			break
		}
	}
	s.compaction.abandon()
	err := s.Sync()
	// What follows loses nothing if it fails, as it may on a full disk.
	_ = s.removeDrained(now)
	_ = s.checkpoint(now)
	_ = s.bookmark.sync()
	return err
}

func (s *Store) closeFiles() {
	s.log.close()
	s.bookmark.close()
}
