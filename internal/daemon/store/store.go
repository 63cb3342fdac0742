// Package store keeps the daemon's state in one checksummed append-only log: the
// engine's groups, the outboxes and the MQTT session. A record holds a state
// change together with the output that it caused, so both survive or neither does.
package store

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"weir/message/clock"
	"weir/message/wire"
	"weir/processor"
)

// The entries of a record, after its instant. The engine's entry takes the rest of it.
const (
	entrySession = iota + 1
	entryOutbox
	entryEngine
)

// maxUnsynced bounds the bytes kept in memory for writing again.
const maxUnsynced = 512 << 10

// Session is what must be remembered of the subscriber's MQTT session.
type Session struct {
	// ClientID is the generated id, whether or not a configured one is used instead.
	ClientID string
	// Filters holds all that the broker may have on record as subscribed.
	Filters []string
}

// Store is used by one goroutine, its outboxes aside.
type Store struct {
	// Broker and Output are the outboxes of broker and output_broker.
	Broker, Output *Outbox
	// Saved is the instant of the last record, or zero.
	Saved clock.Instant
	// Torn counts the bytes of an unfinished write that Open cut off.
	Torn int64

	engine         *processor.Engine
	log            *logFile // nil when nothing is stored
	rejected       rejectedFile
	notify         func()
	session        Session
	sessionChanged bool
	compaction     compaction

	stamp, entries, changes wire.Encoder
}

// InMemory returns a store that keeps nothing beyond the process. The publishers'
// goroutines call notify when an outbox shrinks; it must not block.
func InMemory(engine *processor.Engine, notify func()) *Store {
	s := &Store{engine: engine, notify: notify}
	s.Broker = &Outbox{store: s, id: 0, ready: make(chan struct{}, 1)}
	s.Output = &Outbox{store: s, id: 1, ready: make(chan struct{}, 1)}
	return s
}

// Open is InMemory for a store on disk. It restores what is there into a new,
// durable engine. If it fails on what it reads, it has changed nothing.
func Open(disk Disk, engine *processor.Engine, notify func()) (*Store, error) {
	s := InMemory(engine, notify)
	s.log, s.rejected.disk = newLogFile(disk, logName), disk
	err := s.load()
	if err == nil {
		return s, nil
	}
	s.log.close()
	switch path := disk.Path(logName); {
	case errors.Is(err, ErrNewer):
		return nil, fmt.Errorf("%s %w; upgrade Weir, or move the state directory aside to start without what it holds", path, err)
	case errors.Is(err, ErrDamaged):
		return nil, fmt.Errorf("%s %w; restore the state directory from a backup, "+
			"or move it aside to start without what it holds", path, err)
	}
	return nil, fmt.Errorf("cannot open the state: %w", err)
}

func (s *Store) load() (err error) {
	log := s.log
	if log.file, err = log.disk.Open(logName); err != nil {
		return err
	}
	size, err := log.file.Size()
	if err != nil {
		return err
	}
	end, err := scan(log.file, size, s.restore)
	if err != nil {
		return err
	}
	if end < size {
		if s.Torn, err = unpaddedLength(log.file, end, size); err != nil {
			return err
		}
		if err := log.file.Truncate(end); err != nil {
			return err
		}
	}
	if end > 0 {
		log.synced, log.unsynced = end, nil
	}
	// After kill -9, what was just read may not be durable yet.
	log.nameUnsynced = true
	if err := log.disk.Remove(compactingName); err != nil {
		return err
	}
	return log.sync()
}

func (s *Store) outboxes() [2]*Outbox { return [2]*Outbox{s.Broker, s.Output} }

func (s *Store) restore(record []byte) error {
	in := wire.NewDecoder(record)
	s.Saved = clock.Instant{Steady: clock.Steady(in.Int()), Skew: time.Duration(in.Int())}
	for in.More() {
		switch in.Uint() {
		case entrySession:
			s.session = Session{ClientID: in.Text()}
			for range in.Len() {
				s.session.Filters = append(s.session.Filters, in.Text())
			}
		case entryOutbox:
			s.outboxes()[in.Uint()%2].restore(in)
		case entryEngine:
			return s.engine.Restore(in.Rest())
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return in.Err()
}

// Session returns the session as last set.
func (s *Store) Session() Session { return s.session }

// SetSession changes the session as of the next Commit.
func (s *Store) SetSession(session Session) {
	if session.ClientID != s.session.ClientID || !slices.Equal(session.Filters, s.session.Filters) {
		s.session, s.sessionChanged = session, true
	}
}

func (s *Store) saveSession(out *wire.Encoder) {
	out.Uint(entrySession)
	out.Text(s.session.ClientID)
	out.Len(len(s.session.Filters))
	for _, filter := range s.session.Filters {
		out.Text(filter)
	}
}

// Scope says how much a Commit writes.
type Scope uint8

// The scopes, each of which includes those before it.
const (
	// Pressing writes new output and the engine's pressing changes, if there are any.
	Pressing Scope = iota
	// Settled also writes if the only news is that messages have left an outbox.
	Settled
	// Everything includes the engine's changes from QoS 0 input.
	Everything
	// Clock writes a record even if only the time is new.
	Clock
)

// Commit writes what has changed, which from then on survives the process; Sync makes
// it survive a power cut. After an error it is kept, and Sync tries it again.
func (s *Store) Commit(now clock.Instant, scope Scope) (wrote bool, err error) {
	if s.log == nil {
		for _, o := range s.outboxes() {
			o.markSaved()
		}
		return false, nil
	}
	for more := true; more; more = scope >= Everything && s.engine.Unsaved() {
		if !s.appendRecord(now, scope) {
			continue
		}
		if wrote = true; err == nil && len(s.log.unsynced) > maxUnsynced {
			err = s.log.sync()
		}
	}
	if wrote && err == nil {
		err = s.log.write()
	}
	return wrote, err
}

// appendRecord reports whether there was anything to record.
func (s *Store) appendRecord(now clock.Instant, scope Scope) bool {
	fill := 0
	if scope >= Everything {
		fill = pieceSize
	}
	s.changes.Bytes = append(reuse(s.changes.Bytes), entryEngine)
	s.engine.Save(&s.changes, fill)
	added, settled := s.progress()
	if len(s.changes.Bytes) == 1 && !added && !s.sessionChanged && scope != Clock && (!settled || scope == Pressing) {
		return false
	}
	s.entries.Bytes = reuse(s.entries.Bytes)
	if s.sessionChanged {
		s.saveSession(&s.entries)
		s.sessionChanged = false
	}
	for _, o := range s.outboxes() {
		o.saveChanges(&s.entries)
	}
	s.log.append(s.stampOf(now), s.entries.Bytes, s.changes.Bytes)
	s.compaction.follow(s.stamp.Bytes, s.changes.Bytes, len(s.entries.Bytes))
	return true
}

func (s *Store) stampOf(now clock.Instant) []byte {
	s.Saved, s.stamp.Bytes = now, s.stamp.Bytes[:0]
	s.stamp.Int(int64(now.Steady))
	s.stamp.Int(int64(now.Skew))
	return s.stamp.Bytes
}

func (s *Store) progress() (added, settled bool) {
	addedA, settledA := s.Broker.progress()
	addedB, settledB := s.Output.progress()
	return addedA || addedB, settledA || settledB
}

// HasSettled reports whether messages have left an outbox since the last record.
func (s *Store) HasSettled() bool {
	_, settled := s.progress()
	return settled
}

// Durable reports whether every record would survive a power cut.
func (s *Store) Durable() bool { return s.log == nil || s.log.durable() }

// Sync makes every record survive a power cut.
func (s *Store) Sync() error {
	if s.log == nil {
		return nil
	}
	return s.log.sync()
}

// Release lets the publishers have the output that is committed.
func (s *Store) Release() {
	for _, o := range s.outboxes() {
		o.release()
	}
}

// OutboxBytes returns what counts against limits.outbox.
func (s *Store) OutboxBytes() int64 {
	_, broker := s.Broker.Size()
	_, output := s.Output.Size()
	return broker + output
}

// Size returns the log's size in bytes.
func (s *Store) Size() int64 {
	if s.log == nil {
		return 0
	}
	return s.log.size()
}

// Close stores everything. It ends the log with a record of the time alone, so
// that later damage to the last real one cannot pass for a torn write.
func (s *Store) Close(now clock.Instant) error {
	if s.log == nil {
		return nil
	}
	defer s.log.close()
	s.compaction.abandon()
	for _, scope := range []Scope{Everything, Clock} {
		_, _ = s.Commit(now, scope) // Sync tries again, and reports
		if err := s.Sync(); err != nil {
			return err
		}
	}
	return nil
}
