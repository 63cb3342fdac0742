package store

import (
	"bytes"
	"cmp"
	"slices"

	"weir/message/clock"
)

// sizes say when and in what steps the store is tidied. Tests make them small.
type sizes struct {
	// segment is how much of a lane may wait in memory, and so how large a segment is.
	segment int64
	// slack is the log's history that is not worth a compaction, unless the disk is nearly full.
	slack int64
	// piece is about how much one commit holds of a snapshot, or of changes that can wait.
	piece int
}

var defaultSizes = sizes{segment: 1 << 20, slack: 2 << 20, piece: 256 << 10}

// segmentsPerTidy lets messages through while a large burst is filed.
const segmentsPerTidy = 4

// WantsTidying reports whether Tidy has work to do.
func (s *Store) WantsTidying() bool {
	if s.disk == nil {
		return false
	}
	return s.wantsCompaction() || slices.ContainsFunc(s.outboxes[:], func(o *Outbox) bool {
		_, hasDrained := o.chores()
		return hasDrained || s.overflows(o)
	})
}

// Tidy does a bounded piece of the work that keeps memory and the disk free: it removes
// drained segments, writes new ones, and compacts the log. It commits and syncs as it
// needs to. It is also what makes Sync work again on a disk that the store has filled.
// An error loses nothing.
func (s *Store) Tidy(now clock.Instant) error {
	if s.disk == nil {
		return nil
	}
	removeErr, fileErr := s.removeDrained(now), s.fileOverflow(now)
	// A compaction copies the output that is in memory, so that is filed first.
	if s.wantsCompaction() && (fileErr != nil || !slices.ContainsFunc(s.outboxes[:], s.overflows)) {
		return cmp.Or(s.compact(now), removeErr) // it may make the room that filing lacked
	}
	return cmp.Or(removeErr, fileErr)
}

func (s *Store) overflows(o *Outbox) bool {
	recentBytes, _ := o.chores()
	return recentBytes >= s.sizes.segment
}

func (s *Store) recentBytes() (total int64) {
	for _, o := range s.outboxes {
		bytes, _ := o.chores()
		total += bytes
	}
	return total
}

// checkpoint makes all output and the outboxes' heads durable. After it, files can come
// and go without a start taking settled messages for lost ones.
func (s *Store) checkpoint(now clock.Instant) error {
	// While the log cannot be written, more commits would only pile up in memory.
	if s.log.failed {
		if err := s.Sync(); err != nil {
			return err
		}
	}
	_, _ = s.Commit(now, Clock) // Sync tries again, and reports
	return s.Sync()
}

func (s *Store) removeDrained(now clock.Instant) (err error) {
	var drained []segment
	for _, o := range s.outboxes {
		drained = append(drained, o.takeDrained()...)
	}
	if len(drained) > 0 && s.checkpoint(now) != nil {
		s.noteHeads()
		_ = s.bookmark.sync() // room matters more than a true report after a power cut
	}
	for _, segment := range drained {
		err = cmp.Or(s.disk.Remove(segment.name()), err) // the next Open finds what stays
	}
	return err
}

func (s *Store) fileOverflow(now clock.Instant) error {
	for _, o := range s.outboxes {
		for n := 0; n < segmentsPerTidy && s.overflows(o); n++ {
			segment, content := s.nextSegment(o)
			if err := s.checkpoint(now); err != nil {
				return err
			}
			if err := s.writeSegment(segment, content); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextSegment encodes the oldest messages in memory.
func (s *Store) nextSegment(o *Outbox) (next segment, content []byte) {
	next.lane, content = o.lane, make([]byte, 0, s.sizes.segment)
	for e := range o.recentFrom(0) {
		if len(content) == 0 {
			next.span = span{e.number, e.number}
		} else if e.number != next.end || next.bytes >= s.sizes.segment {
			break
		}
		content = appendRecord(content, s.outputRecord(o.lane, e), int64(len(content)), false)
		next.end++
		next.bytes += SizeInOutbox(&e.Message)
	}
	return next, content
}

func (s *Store) writeSegment(segment segment, content []byte) error {
	if len(content) == 0 {
		return nil // the publisher was quicker
	}
	if err := writeWhole(s.disk, segment.name(), bytes.NewReader(content)); err != nil {
		return err
	}
	s.outboxes[segment.lane].file(segment)
	return s.disk.SyncNames()
}
