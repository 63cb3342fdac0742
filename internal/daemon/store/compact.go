package store

import (
	"weir/message/clock"
	"weir/message/wire"
)

// compaction writes the live state to a new log, a piece at a time so that
// messages keep flowing. The old log stays whole until the new one takes its name.
type compaction struct {
	log      *logFile // nil between compactions
	snapshot func(out *wire.Encoder, size int) (done bool)
	// excess is by how much the last compacted log was larger than the estimate of
	// the live state. Allowing for it keeps a low estimate from compacting for ever.
	excess int64
}

// follow repeats a record of the engine's changes in the new log. All else is copied last.
func (c *compaction) follow(record []byte) {
	if c.log != nil {
		c.log.append(record)
	}
}

func (c *compaction) abandon() {
	if c.log != nil {
		c.log.close()
		_ = c.log.disk.Remove(compactingName) // or the next compaction or Open does it
		*c = compaction{excess: c.excess}
	}
}

// liveSize estimates the size of a compacted log.
func (s *Store) liveSize() int64 { return s.state.StoredBytes() + s.recentBytes() }

// roomMargin is for the evidence and for rejected messages.
const roomMargin = 128 << 10

// roomFor returns what a compaction of so much live state may take.
func roomFor(live int64) int64 { return live + live/4 + roomMargin }

// reserve is the room that the log leaves for its own compaction.
func (s *Store) reserve() int64 { return roomFor(s.liveSize()) }

// leastReserve is the room without which the log could not be compacted even once its output has left.
func (s *Store) leastReserve() int64 { return s.state.StoredBytes() + roomMargin/2 }

func (s *Store) wantsCompaction() bool {
	if s.compaction.log != nil || s.log.sealed != nil {
		return true
	}
	live := s.liveSize() + s.compaction.excess
	history := s.log.size() - live
	if s.log.cramped {
		return history > live/8+s.sizes.Slack/32
	}
	// Each compaction writes the live state again. More history spares the disk that, but makes a start longer, and takes room.
	return history > live+s.sizes.Slack+min(7*live, 32*s.sizes.Slack, s.log.free/8)
}

// compact does the next piece of a compaction, starting one if need be. After an
// error the old log is still good.
func (s *Store) compact(now clock.Instant) error {
	_ = s.Commit(now, Everything) // the new log will hold it, even if the old one cannot
	err := s.compactPiece(now)
	if err != nil {
		s.compaction.abandon()
		if s.log.sealed != nil {
			s.log.sealed = err
		}
	}
	return err
}

func (s *Store) compactPiece(now clock.Instant) error {
	c := &s.compaction
	if c.log == nil {
		if err := s.disk.Remove(compactingName); err != nil {
			return err
		}
		out := s.begin(recordEngine)
		c.log, c.snapshot = newLogFile(s.disk, compactingName), s.state.Snapshot(out)
		c.log.append(out.Bytes)
	}
	if needed := s.roomToFinish(); s.disk.Free() < needed {
		return noRoom(s.disk, needed) // trying would only wear the disk
	}
	done, err := s.snapshotPiece(now)
	if err != nil {
		return err
	}
	if done {
		s.saveOwnState(c.log)
	}
	s.saveCommit(c.log, now)
	if err := c.log.sync(); err != nil || !done {
		return err
	}
	return s.adopt(c.log)
}

// snapshotPiece ends between two groups. It commits within a large one, which a start would otherwise have to read ahead.
func (s *Store) snapshotPiece(now clock.Instant) (done bool, err error) {
	c := &s.compaction
	for goal := c.log.size() + int64(s.sizes.Piece); !done && (c.log.size() < goal || s.state.MidGroup()); {
		if err == nil && c.log.size() >= goal {
			s.saveCommit(c.log, now)
			goal, err = c.log.size()+int64(s.sizes.Piece), c.log.write()
		}
		if err != nil { // the rest of the group is only used up
			goal = 0
		}
		out := s.begin(recordEngine)
		done = c.snapshot(out, min(recordSize, s.sizes.Piece))
		if err == nil {
			c.log.append(out.Bytes)
		}
	}
	return done, err
}

// roomToFinish returns what the rest of the compaction needs. A burst of output can raise that at any time.
func (s *Store) roomToFinish() int64 {
	state, output := s.state.StoredBytes(), s.recentBytes()
	needed := max(0, state-s.compaction.log.synced) + output
	if output > 0 { // once that has left, the new log must be compacted in its turn
		needed += max(0, roomFor(state)-s.log.synced)
	}
	return needed
}

// saveOwnState writes all that is neither the engine's nor in a segment.
func (s *Store) saveOwnState(log *logFile) {
	s.saveSession(log)
	for side := range s.evidence {
		s.saveEvidence(log, side, true)
	}
	for _, o := range s.outboxes {
		s.saveHoles(log, o)
		s.saveParked(log, o, o.ParkedTopics())
		s.saveOutput(log, o, 0)
	}
}

// adopt puts the compacted log in the old one's place.
func (s *Store) adopt(compacted *logFile) error {
	// The bookmark must be true of whichever log a power cut leaves.
	s.bookmark.synced = 0
	if err := s.bookmark.sync(); err != nil {
		return err
	}
	// The new log counts on the segments.
	if err := s.disk.SyncNames(); err != nil {
		return err
	}
	// Windows renames no open file.
	compacted.close()
	s.log.close()
	if err := s.disk.Rename(compactingName, logName); err != nil {
		return err
	}
	compacted.name, compacted.nameUnsynced, compacted.reserve = logName, true, s.reserve
	s.log = compacted
	for _, evidence := range s.evidence {
		evidence.Saved()
	}
	s.compaction = compaction{excess: max(0, compacted.size()-s.liveSize())}
	return s.Sync()
}
