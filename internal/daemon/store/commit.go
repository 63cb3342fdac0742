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
	// Required writes new output and the engine's required changes, if there are any.
	Required Scope = iota
	// Everything includes the engine's changes from QoS 0 input.
	Everything
	// Clock writes a commit even if only the time is new.
	Clock
)

// Commit writes what has changed, which from then on survives the process; Sync makes
// it survive a power cut. After an error it is kept, and Sync tries it again.
//
// It also notes which messages are settled, which needs neither room nor a sync.
func (s *Store) Commit(now clock.Instant, scope Scope) (err error) {
	if s.disk == nil {
		return nil
	}
	wrote := scope == Clock
	for more := true; more; {
		var saved bool
		saved, more = s.savePiece(false)
		wrote = wrote || saved
	}
	wrote = s.saveOwnChanges() || wrote
	if wrote {
		s.finishCommit(now)
	}
	for more := scope >= Everything; more; {
		var saved bool
		saved, more = s.savePiece(true)
		if saved {
			s.finishCommit(now)
			wrote = true
		}
	}
	if wrote {
		err = s.log.write()
	}
	s.noteHeads()
	s.bookmark.update()
	return err
}

// begin starts a record in the scratch space.
func (s *Store) begin(kind byte) *wire.Encoder {
	s.record.Bytes = append(reuse(s.record.Bytes), kind)
	return &s.record
}

// savePiece logs a piece of the engine's changes.
func (s *Store) savePiece(waiting bool) (saved, more bool) {
	more = true
	for size := 0; more && (size < s.sizes.Piece || s.state.MidGroup()); {
		out := s.begin(recordEngine)
		more = s.state.Save(out, recordSize, waiting)
		if len(out.Bytes) > 1 {
			s.log.append(out.Bytes)
			s.compaction.follow(out.Bytes)
			saved, size = true, size+len(out.Bytes)
		}
	}
	return saved, more
}

// saveOwnChanges logs new output and the session, and reports whether a commit is called for.
func (s *Store) saveOwnChanges() bool {
	changed := s.evidenceIsRequired()
	if s.sessionChanged {
		s.saveSession(s.log)
		s.sessionChanged, changed = false, true
	}
	for _, o := range s.outboxes {
		if o.tail > o.savedTail || len(o.parked.changed) > 0 {
			s.saveParked(s.log, o, o.parked.takeChanged())
			s.saveOutput(s.log, o, o.savedTail)
			o.savedTail, changed = o.tail, true
		}
	}
	return changed
}

// saveOutput logs the messages in memory from a number on.
func (s *Store) saveOutput(log *logFile, o *Outbox, first uint64) {
	for _, entries := range [][]entry{from(o.parked.recent, first), from(o.recent, first)} {
		for i := range entries {
			if o.holds(&entries[i]) {
				log.append(s.outputRecord(o.lane, &entries[i]))
			}
		}
	}
}

// saveParked logs the number of each topic's first parked message, plus one, or zero if it has none.
func (s *Store) saveParked(log *logFile, o *Outbox, topics []string) {
	for _, name := range topics {
		out := s.begin(recordParked)
		out.Uint(uint64(o.lane))
		out.Text(name)
		if t := o.parked.topics[name]; t != nil {
			out.Uint(t.first + 1)
		} else {
			out.Uint(0)
		}
		log.append(out.Bytes)
	}
}

// finishCommit adds the evidence's news of the messages whose effects are logged, and makes it all count.
func (s *Store) finishCommit(now clock.Instant) {
	for side, evidence := range s.evidence {
		if changed, _ := evidence.Unsaved(); changed {
			s.saveEvidence(s.log, side, false)
			evidence.Saved()
		}
	}
	s.saveCommit(s.log, now)
	s.Saved = now
}

func (s *Store) evidenceIsRequired() bool {
	for _, evidence := range s.evidence {
		if _, required := evidence.Unsaved(); required {
			return true
		}
	}
	return false
}

func (s *Store) saveEvidence(log *logFile, side int, whole bool) {
	out := s.begin(recordEvidence)
	out.Len(side)
	s.evidence[side].Save(out, whole)
	log.append(out.Bytes)
}

func (s *Store) saveCommit(log *logFile, now clock.Instant) {
	out := s.begin(recordCommit)
	out.Int(int64(now.Steady))
	out.Int(int64(now.Skew))
	for _, o := range s.outboxes {
		out.Uint(o.head)
		out.Uint(o.tail - o.head)
	}
	for _, o := range s.outboxes {
		out.Uint(uint64(o.parked.messages))
	}
	log.append(out.Bytes)
}

func decodeInstant(in *wire.Decoder) clock.Instant {
	return clock.Instant{Steady: clock.Steady(in.Int()), Skew: time.Duration(in.Int())}
}

// noteHeads leaves out a head that has passed a newly parked topic, until the log is sure to tell of that.
func (s *Store) noteHeads() {
	for lane, o := range s.outboxes {
		if !o.parked.unsynced {
			s.bookmark.heads[lane] = o.head
		}
	}
}

// WantsCommit reports whether the outboxes or the session have changed since the last Commit, or the evidence calls for one.
func (s *Store) WantsCommit() bool {
	if s.disk == nil {
		return false
	}
	wants := s.evidenceIsRequired()
	for lane, o := range s.outboxes {
		wants = wants || o.tail > o.savedTail || len(o.parked.changed) > 0 || (o.head > s.bookmark.heads[lane] && !o.parked.unsynced)
	}
	return wants || s.sessionChanged
}

// WantsSync reports whether the next Commit has news that keeps a crash from repeating output: a
// newly parked topic, or a mark on a message that is sent again.
func (s *Store) WantsSync() bool {
	if s.disk == nil {
		return false
	}
	wants := s.evidenceIsRequired()
	for _, o := range s.outboxes {
		wants = wants || o.parked.unsynced
	}
	return wants
}

// Durable reports whether every commit would survive a power cut.
func (s *Store) Durable() bool { return s.disk == nil || s.log.durable() }

// Vanished reports whether the log has been removed, so that it keeps nothing until ReplaceMissing.
func (s *Store) Vanished() bool { return s.disk != nil && !s.holdsLog() }

// Sync makes every commit survive a power cut.
func (s *Store) Sync() error {
	if s.disk == nil {
		return nil
	}
	if err := s.log.sync(); err != nil {
		return err
	}
	s.bookmark.synced = uint64(s.log.synced)
	for lane, o := range s.outboxes {
		s.bookmark.tails[lane] = o.savedTail
		o.parked.unsynced = o.parked.unsynced && len(o.parked.changed) > 0
	}
	s.bookmark.update()
	return nil
}
