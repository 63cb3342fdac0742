package store

import (
	"weir/message"
	"weir/message/wire"
)

// A log of format 1 is read as it is and never appended to. A compaction then replaces
// it in one rename, so a crash before that leaves it to be read again.

const format1Header = magic + "1\n"

// The entries of a format-1 record, after its instant. The engine's entry takes the rest of it.
const (
	format1Session = iota + 1
	format1Outbox
	format1Engine
)

// restoreFormat1 applies a record of format 1, which is a whole commit.
func (l *loader) restoreFormat1(in *wire.Decoder) error {
	l.Saved = decodeInstant(in)
	for in.More() {
		switch in.Uint() {
		case format1Session:
			l.session = Session{ClientID: in.Text()}
			l.session.Sides[message.Broker].Filters = decodeTexts(in)
		case format1Outbox:
			l.outboxes[decodeLane(in)].restoreFormat1(in)
		case format1Engine:
			return l.state.RestoreFormat1(in.Rest())
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return in.Err()
}

func (o *Outbox) restoreFormat1(in *wire.Decoder) {
	head, number := in.Uint(), in.Uint()
	o.restoreBounds(span{head, number})
	for payload := ""; in.Bool(); number++ {
		samePayload, m := in.Bool(), decodeOutgoing(in)
		if samePayload {
			m.Payload = payload
		}
		payload = m.Payload
		if in.Err() == nil {
			o.restore(entry{Number: number, Added: o.store.opened, Outgoing: m})
		}
	}
}
