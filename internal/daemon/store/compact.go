package store

import (
	"weir/message/clock"
	"weir/message/wire"
)

const (
	// slack is the history that is never worth a compaction.
	slack = 2 << 20
	// pieceSize is about how much one call of Compact writes, and one record of QoS 0 state holds.
	pieceSize = 256 << 10
)

// compaction writes the live state to a new log, a piece at a time so that
// messages keep flowing. The old log stays whole until the new one takes its name.
type compaction struct {
	log      *logFile // nil between compactions
	snapshot func(out *wire.Encoder, size int) (done bool)
	// next is the number of the next message to copy from each outbox.
	next [2]uint64
	// owed is how much the outboxes have grown since the last piece.
	owed int
	// excess is by how much the last compacted log was larger than the estimate of
	// the live state. Allowing for it keeps a low estimate from compacting for ever.
	excess int64
}

// follow repeats a commit's engine changes in the new log. Outboxes are copied
// last, in order, so their changes need only be counted.
func (c *compaction) follow(stamp, changes []byte, outboxBytes int) {
	if c.log != nil {
		c.log.append(stamp, changes)
		c.owed += outboxBytes
		if len(c.log.unsynced) > maxUnsynced {
			_ = c.log.sync() // the next piece tries again, and reports
		}
	}
}

func (c *compaction) abandon() {
	if c.log != nil {
		c.log.close()
		_ = c.log.disk.Remove(compactingName) // or the next compaction or Open does it
		*c = compaction{excess: c.excess}
	}
}

func (s *Store) liveSize() int64 { return s.engine.HeldBytes() + s.OutboxBytes() }

// WantsCompaction reports whether Compact has work to do.
func (s *Store) WantsCompaction() bool {
	return s.log != nil && (s.compaction.log != nil || s.log.size() > 2*(s.liveSize()+s.compaction.excess)+slack)
}

// Compact does the next piece of a compaction, starting one if need be. It must
// directly follow a Commit of Everything. After an error the old log is still good.
func (s *Store) Compact(now clock.Instant) error {
	err := s.compactPiece(now, pieceSize)
	if err != nil {
		s.compaction.abandon()
	}
	return err
}

func (s *Store) compactPiece(now clock.Instant, size int) error {
	c := &s.compaction
	s.changes.Bytes = append(reuse(s.changes.Bytes), entryEngine)
	s.entries.Bytes = reuse(s.entries.Bytes)
	if c.log == nil {
		if err := s.log.disk.Remove(compactingName); err != nil {
			return err
		}
		c.log, c.snapshot = newLogFile(s.log.disk, compactingName), s.engine.Snapshot(&s.changes)
	}
	done := c.snapshot(&s.changes, size)
	if done {
		for i, o := range s.outboxes() {
			_, c.next[i] = o.save(&s.entries, c.next[i], size+2*c.owed)
			done = done && c.next[i] >= o.savedTail
		}
	}
	c.owed = 0
	if done {
		s.saveSession(&s.entries)
	}
	c.log.append(s.stampOf(now), s.entries.Bytes, s.changes.Bytes)
	if done {
		c.log.append(s.stamp.Bytes) // as in Close
	}
	if err := c.log.sync(); err != nil || !done {
		return err
	}
	return s.adopt(c.log)
}

// adopt puts the compacted log in the old one's place.
func (s *Store) adopt(compacted *logFile) error {
	// Windows renames no open file.
	compacted.close()
	s.log.close()
	if err := s.log.disk.Rename(compactingName, logName); err != nil {
		return err
	}
	compacted.name, compacted.nameUnsynced = logName, true
	s.log = compacted
	s.compaction = compaction{excess: max(0, compacted.size()-s.liveSize())}
	return s.log.sync()
}
