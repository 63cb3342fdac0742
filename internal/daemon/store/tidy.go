package store

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"weir/message/clock"
)

// Sizes say when and in what steps the store is tidied. Tests make them small.
type Sizes struct {
	// Segment is how much of a lane may wait in memory, and so how large a segment is.
	Segment int64
	// Slack is the least history in the log that is worth a compaction, unless the disk is nearly full.
	Slack int64
	// Piece is about how much one commit holds of a snapshot, or of changes that can wait.
	Piece int
}

var usualSizes = Sizes{Segment: 1 << 20, Slack: 2 << 20, Piece: 256 << 10}

// segmentsPerTidy lets messages through while a large burst is filed.
const segmentsPerTidy = 4

// WantsTidying reports whether Tidy has work to do.
func (s *Store) WantsTidying() bool {
	if s.disk == nil {
		return false
	}
	return s.wantsCompaction() || slices.ContainsFunc(s.outboxes[:], func(o *Outbox) bool {
		return len(o.drained) > 0 || s.overflows(o) || o.sparsest() != nil
	})
}

// Tidy does a bounded piece of the work that keeps memory and the disk free: it removes
// drained segments, writes new ones, thins out those kept for parked topics, and compacts the log. It commits and syncs as it
// needs to. It is also what makes Sync work again on a disk that the store has filled.
// An error loses nothing.
func (s *Store) Tidy(now clock.Instant) error {
	if s.disk == nil {
		return nil
	}
	removeErr, fileErr := s.removeDrained(now), cmp.Or(s.fileOverflow(now), s.thinSparse(now))
	// A compaction copies the output that is in memory, so that is filed first.
	if s.wantsCompaction() && (fileErr != nil || !slices.ContainsFunc(s.outboxes[:], s.overflows)) {
		return cmp.Or(s.compact(now), removeErr) // it may make the room that filing lacked
	}
	return cmp.Or(removeErr, fileErr)
}

// Backlogged reports whether so much waits in memory to be written that Tidy or Sync must work before more is added.
func (s *Store) Backlogged() bool {
	const maxUnwritten = 8 << 20
	return s.disk != nil && (s.recentBytes() >= laneCount*s.sizes.Segment || len(s.log.unsynced) > maxUnwritten)
}

func (s *Store) overflows(o *Outbox) bool { return o.bytesInMemory() >= s.sizes.Segment }

func (s *Store) recentBytes() (total int64) {
	for _, o := range s.outboxes {
		total += o.bytesInMemory()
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
	_ = s.Commit(now, Clock) // Sync tries again, and reports
	return s.Sync()
}

func (s *Store) removeDrained(now clock.Instant) (err error) {
	var drained []*segment
	for _, o := range s.outboxes {
		drained, o.drained = append(drained, o.drained...), nil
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
			if err := s.checkpoint(now); err != nil {
				return err
			}
			if err := s.fileOldest(o); err != nil {
				return err
			}
		}
	}
	return nil
}

// fileOldest moves the oldest messages in memory to a segment. Parked ones get one to themselves, since it has gaps.
func (s *Store) fileOldest(o *Outbox) error {
	o.parked.sweep()
	entries, parked := o.recent, len(o.parked.recent) > 0
	if parked {
		entries = o.parked.recent
	}
	n := 0
	for bytes := int64(0); n < len(entries) && bytes < s.sizes.Segment && (parked || entries[n].Number == entries[0].Number+uint64(n)); n++ {
		bytes += entries[n].SizeInOutbox()
	}
	if n == 0 {
		return nil
	}
	segment, err := s.writeSegment(o.lane, span{entries[0].Number, entries[n-1].Number + 1}, entries[:n])
	if err != nil {
		return err
	}
	if parked {
		o.parked.file(segment, n)
	} else {
		o.file(segment)
	}
	o.restored = max(o.restored, segment.end)
	return s.disk.SyncNames()
}

func (s *Store) writeSegment(lane Lane, numbers span, entries []entry) (*segment, error) {
	next := &segment{lane: lane, span: numbers}
	for i := range entries {
		next.bytes += entries[i].SizeInOutbox()
	}
	return next, writeWhole(s.disk, next.name(), s.encodeSegment(lane, entries))
}

func (s *Store) encodeSegment(lane Lane, entries []entry) io.Reader {
	content := make([]byte, 0, s.sizes.Segment)
	for i := range entries {
		content = appendRecord(content, s.outputRecord(lane, &entries[i]), int64(len(content)), false)
	}
	return bytes.NewReader(content)
}
