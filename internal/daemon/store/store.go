// Package store keeps the daemon's state: the engine's groups, the outboxes and the
// MQTT session.
//
// Every change goes to one checksummed, append-only log, where a commit holds a state
// change together with the output that it caused: both survive or neither does, at
// the price of one sync. Output that has to wait moves on to segment files, which are
// removed as they drain. docs/state-format.md describes the files.
package store

import (
	"time"

	"weir/message"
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
	// MidGroup says that the last piece of either makes sense only with the next, which must follow at once.
	MidGroup() bool
	// StoredBytes estimates the size of a snapshot.
	StoredBytes() int64
	// Restore and RestoreFormat1 apply one piece. After an error the state is still usable.
	Restore(piece []byte) error
	RestoreFormat1(piece []byte) error
}

// Evidence is what tells second copies of messages. It is stored with the effects of those that it has seen.
type Evidence interface {
	// Unsaved reports whether it has changed since Saved, and whether that calls for a commit of its own.
	Unsaved() (changed, required bool)
	// Save appends those changes, or everything.
	Save(out *wire.Encoder, whole bool)
	Saved()
	// Restore and RestoreFormat2 apply one record, and Forget undoes all of them.
	Restore(in *wire.Decoder)
	RestoreFormat2(in *wire.Decoder)
	Forget()
}

// Options say what a store keeps, and where.
type Options struct {
	Disk  Disk
	State State
	// Evidence is that of each side.
	Evidence [len(message.Sides)]Evidence
	// Wall gives the time at which a message is rejected.
	Wall func() time.Time
	// Sizes may be zero, for the usual ones.
	Sizes Sizes
}

// Store is for one goroutine.
type Store struct {
	// Saved is the instant of the last commit, or zero.
	Saved clock.Instant

	state    State
	evidence [len(message.Sides)]Evidence
	disk     Disk // nil when nothing is stored
	wall     func() time.Time
	opened   clock.Steady
	log      *logFile
	bookmark bookmark
	outboxes [laneCount]*Outbox

	session        Session
	sessionChanged bool
	compaction     compaction
	sizes          Sizes

	damage      []Damage
	readFailure error
	// record is scratch space.
	record wire.Encoder
}

// InMemory returns a store that keeps nothing beyond the process.
func InMemory() *Store {
	s := &Store{}
	for _, lane := range Lanes {
		s.outboxes[lane] = &Outbox{store: s, lane: lane, parked: parking{topics: map[string]*parkedTopic{}}}
	}
	return s
}

// Outbox returns a lane's outbox.
func (s *Store) Outbox(lane Lane) *Outbox { return s.outboxes[lane] }

// TakeDamage returns the damage found since the last call. Open checks the log, and
// each segment is checked when its turn comes.
func (s *Store) TakeDamage() []Damage {
	damage := s.damage
	s.damage = nil
	return damage
}

// TakeReadFailure returns why an outbox could not be read since the last call, or nil.
// Its messages wait until it is asked again.
func (s *Store) TakeReadFailure() error {
	err := s.readFailure
	s.readFailure = nil
	return err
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

// Size returns about how many bytes the log and the segments take.
func (s *Store) Size() int64 {
	if s.disk == nil {
		return 0
	}
	return s.log.size() + s.OutboxBytes() - s.recentBytes()
}

// Close stores everything, even in most of the room that is kept for compaction.
func (s *Store) Close(now clock.Instant) error {
	if s.disk == nil {
		return nil
	}
	defer s.closeFiles()
	s.log.reserve = s.leastReserve
	_ = s.Commit(now, Everything) // Sync tries again, and reports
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
