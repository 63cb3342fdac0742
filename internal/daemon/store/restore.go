package store

import (
	"weir/message"
	"weir/message/wire"
)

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
		for lane := 0; lane < laneCount && (lane < format2Lanes || in.More()); lane++ {
			head := in.Uint()
			l.outboxes[lane].restoreBounds(span{head, head + in.Uint()})
		}
		for lane := 0; lane < laneCount && in.More(); lane++ { // format 2 has none
			l.parked[lane] = int(in.Uint())
		}
	case recordEngine:
		return l.state.Restore(in.Rest())
	case recordOutput:
		if lane, e := l.decodeOutput(in); in.Err() == nil {
			l.outboxes[lane].restore(e)
		}
	case recordSession:
		l.session = decodeSession(in)
	case recordFormat2Receipts:
		l.evidence[message.Broker].RestoreFormat2(in)
	case recordEvidence:
		l.evidence[in.Uint()%uint64(len(l.evidence))].Restore(in)
	case recordParked:
		l.outboxes[decodeLane(in)].parked.restore(in.Text(), in.Uint())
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
		for !l.noRoom && o.bytesInMemory() >= 2*l.sizes.Segment {
			l.noRoom = l.fileOldest(o) != nil
		}
	}
}

// restoreBounds takes note that the head has reached waiting, and that the messages in it were added.
// What the head passes is kept as far as it may be parked, until indexParked.
func (o *Outbox) restoreBounds(waiting span) {
	for i := 0; i < len(o.recent) && o.recent[i].Number < waiting.first; i++ {
		if o.parked.holds(&o.recent[i]) {
			o.parked.keep(o.recent[i])
		}
	}
	for _, s := range o.segments {
		if s.first >= waiting.first {
			break
		}
		o.parked.pin(s, 0)
	}
	o.advance(waiting.first)
	o.tail = max(o.tail, waiting.end)
}

// restore adds a message from the log, unless it is settled or in a segment.
func (o *Outbox) restore(e entry) {
	switch {
	case e.Number < o.restored:
		return
	case e.Number >= o.head:
		o.push(e)
	case o.parked.holds(&e):
		o.parked.keep(e)
	default:
		return
	}
	o.restored = e.Number + 1
}
