package store

import (
	"time"

	"weir/message/clock"
	"weir/message/wire"
)

// recordSize is about how much of the engine's state one record holds, and one damaged byte can cost.
const recordSize = 2 << 10

// Scope says how much a Commit writes.
type Scope uint8

// The scopes, each of which includes those before it.
const (
	// Pressing writes new output and the engine's pressing changes, if there are any.
	Pressing Scope = iota
	// Everything includes the engine's changes from QoS 0 input.
	Everything
	// Clock writes a commit even if only the time is new.
	Clock
)

// Commit writes what has changed, which from then on survives the process; Sync makes
// it survive a power cut. After an error it is kept, and Sync tries it again.
//
// It also notes which messages are settled, which needs neither room nor a sync.
func (s *Store) Commit(now clock.Instant, scope Scope) (wrote bool, err error) {
	if s.disk == nil {
		return false, nil
	}
	changed := false
	for more := true; more; {
		var saved bool
		saved, more = s.savePiece(false)
		changed = changed || saved
	}
	if changed = s.saveOwnChanges() || changed; changed || scope == Clock {
		s.finishCommit(now)
		wrote = true
	}
	for more := scope >= Everything; more; {
		if changed, more = s.savePiece(true); changed {
			s.finishCommit(now)
			wrote = true
		}
	}
	if wrote {
		err = s.log.write()
		s.logSize.Store(s.log.size())
	}
	s.noteHeads()
	s.bookmark.update()
	return wrote, err
}

// begin starts a record in the scratch space.
func (s *Store) begin(kind byte) *wire.Encoder {
	s.record.Bytes = append(reuse(s.record.Bytes), kind)
	return &s.record
}

// savePiece logs a piece of the engine's changes.
func (s *Store) savePiece(waiting bool) (saved, more bool) {
	more = true
	for size := 0; more && size < s.sizes.piece; {
		out := s.begin(recordEngine)
		if more = s.state.Save(out, recordSize, waiting); len(out.Bytes) > 1 {
			s.log.append(out.Bytes)
			s.compaction.follow(out.Bytes)
			saved, size = true, size+len(out.Bytes)
		}
	}
	return saved, more
}

// saveOwnChanges logs new output and the session, and reports whether a commit is called for.
func (s *Store) saveOwnChanges() bool {
	changed := s.sessionChanged || s.receipts.pressing()
	if s.sessionChanged {
		s.saveSession(s.log)
		s.sessionChanged = false
	}
	for _, o := range s.outboxes {
		if tail := o.waiting().end; tail > o.savedTail {
			s.saveOutput(s.log, o, o.savedTail)
			o.savedTail, changed = tail, true
		}
	}
	return changed
}

func (s *Store) saveOutput(log *logFile, o *Outbox, first uint64) {
	for e := range o.recentFrom(first) {
		log.append(s.outputRecord(o.lane, e))
	}
}

// finishCommit adds the receipts of the messages whose effects are logged, and makes it all count.
func (s *Store) finishCommit(now clock.Instant) {
	if book := &s.receipts; book.wasReset || book.unsaved > 0 {
		s.saveReceipts(s.log, book.wasReset)
		book.markSaved()
	}
	s.saveCommit(s.log, now)
	s.Saved = now
}

func (s *Store) saveCommit(log *logFile, now clock.Instant) {
	out := s.begin(recordCommit)
	out.Int(int64(now.Steady))
	out.Int(int64(now.Skew))
	for _, o := range s.outboxes {
		waiting := o.waiting()
		out.Uint(waiting.first)
		out.Uint(uint64(waiting.count()))
	}
	log.append(out.Bytes)
}

func decodeInstant(in *wire.Decoder) clock.Instant {
	return clock.Instant{Steady: clock.Steady(in.Int()), Skew: time.Duration(in.Int())}
}

func (s *Store) noteHeads() {
	for lane, o := range s.outboxes {
		s.bookmark.heads[lane] = o.waiting().first
	}
}

// HasSettled reports whether messages have left an outbox since the last Commit.
func (s *Store) HasSettled() bool {
	for lane, o := range s.outboxes {
		if s.disk != nil && o.waiting().first > s.bookmark.heads[lane] {
			return true
		}
	}
	return false
}

// Durable reports whether every commit would survive a power cut.
func (s *Store) Durable() bool { return s.disk == nil || s.log.durable() }

// Sync makes every commit survive a power cut.
func (s *Store) Sync() error {
	if s.disk == nil {
		return nil
	}
	s.logSize.Store(s.log.size())
	if err := s.log.sync(); err != nil {
		return err
	}
	s.bookmark.synced = uint64(s.log.synced)
	for lane, o := range s.outboxes {
		s.bookmark.tails[lane] = o.savedTail
	}
	s.bookmark.update()
	return nil
}
