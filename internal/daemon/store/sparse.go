package store

import (
	"cmp"
	"slices"

	"weir/message/clock"
)

// waste returns the bytes that rewriting a segment would free.
func (o *Outbox) waste(s *segment) int64 {
	if s.damaged || s.lost || s.end > o.head {
		return 0
	}
	return s.bytes - s.parkedBytes
}

// sparsest returns a segment to rewrite, once those kept for parked messages are mostly filled with others, or nil.
func (o *Outbox) sparsest() *segment {
	p := &o.parked
	tolerated := p.filedBytes + 2*o.store.sizes.Segment
	if p.fileBytes-p.filedBytes <= tolerated {
		return nil
	}
	s := slices.MaxFunc(p.segments, func(a, b *segment) int { return cmp.Compare(o.waste(a), o.waste(b)) })
	if o.waste(s) == 0 {
		return nil
	}
	return s
}

// thinSparse rewrites such a segment, with only its parked messages.
func (s *Store) thinSparse(now clock.Instant) error {
	for _, o := range s.outboxes {
		if old := o.sparsest(); old != nil {
			if err := s.checkpoint(now); err != nil {
				return err
			}
			return o.thin(old)
		}
	}
	return nil
}

func (o *Outbox) thin(old *segment) error {
	var content cache
	if !o.load(&content, old) || old.damaged {
		return o.store.TakeReadFailure()
	}
	thinned, err := o.store.writeSegment(o.lane, old.span, slices.DeleteFunc(content.entries, func(e entry) bool { return !o.holds(&e) }))
	err = cmp.Or(err, o.store.disk.SyncNames())
	if err != nil {
		return err
	}
	p := &o.parked
	thinned.parkedBytes, p.fileBytes = old.parkedBytes, p.fileBytes-old.bytes+thinned.bytes
	p.segments[slices.Index(p.segments, old)] = thinned
	o.drain(old)
	return nil
}
