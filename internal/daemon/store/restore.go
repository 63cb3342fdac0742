package store

import "weir/message/wire"

// restore applies one record of the log.
func (l *loader) restore(r *record) error {
	defer l.fileBacklog()
	in := wire.NewDecoder(r.body)
	if r.format1 {
		return l.restoreFormat1(in)
	}
	switch in.Uint() {
	case recordCommit:
		l.Saved = decodeInstant(in)
		for _, o := range l.outboxes {
			head := in.Uint()
			o.restoreBounds(span{head, head + in.Uint()})
		}
	case recordEngine:
		return l.state.Restore(in.Rest())
	case recordOutput:
		if lane, e := decodeOutput(in); in.Err() == nil {
			l.outboxes[lane].restore(e)
		}
	case recordSession:
		l.session = decodeSession(in)
	case recordReceipts:
		l.receipts.decode(in)
	case recordHole:
		o := l.outboxes[decodeLane(in)]
		o.holes = append(o.holes, span{in.Uint(), in.Uint()})
	default:
		in.Fail(wire.ErrMalformed)
	}
	return in.Err()
}

// fileBacklog keeps the output of a long log, as format 1 had them, out of memory.
func (l *loader) fileBacklog() {
	for _, o := range l.outboxes {
		for !l.noRoom && o.recentBytes >= 2*l.sizes.segment {
			l.noRoom = l.writeSegment(l.nextSegment(o)) != nil
		}
	}
}

// restoreBounds takes note that the messages before waiting are settled, and that those in it were added.
func (o *Outbox) restoreBounds(waiting span) {
	o.advance(waiting.first)
	o.tail = max(o.tail, waiting.end)
}

// restore adds a message from the log, unless it is settled or in a segment.
func (o *Outbox) restore(e entry) {
	next := o.head
	if n := len(o.recent); n > 0 {
		next = o.recent[n-1].number + 1
	} else if n := len(o.segments); n > 0 {
		next = o.segments[n-1].end
	}
	if e.number >= next {
		o.push(e)
	}
}
