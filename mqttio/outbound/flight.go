package outbound

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"weir/message/clock"
	"weir/mqttio/packet"
)

const (
	// A broker has firstPatience to answer a message. Once it has shown that it drops some and
	// takes them the next time, it has keenPatience. It always has several times what it has needed.
	firstPatience, keenPatience, maxPatience = 5 * time.Second, time.Second, 40 * time.Second
	// After this many waits in a row without any answer, only a new connection may help.
	silencesToReconnect = 3
	// maxAbandoned bounds the ids that a broker has never answered.
	maxAbandoned = 4 * MaxInFlight
)

// flight is the publishes of one connection that are not yet answered, and MQTT's rules for them.
type flight struct {
	*packet.Terms
	// awaited is in the order of sending. Those at QoS 0 only wait to be written.
	awaited []*attempt
	// abandoned has when each id was sent that Weir no longer waits for. The broker may still count it.
	abandoned map[uint16]clock.Steady
	// exactlyOnce counts the unfinished publishes at QoS 2, and released says that an earlier connection's is finished.
	exactlyOnce int
	released    bool
	out         []packet.Packet

	// A ping was sent at pinged, and the latest one that is answered at provenRead; that answer came at provenAt.
	pinged, provenRead, provenAt clock.Steady
	// lastUnconfirmed is when the latest publish at QoS 0 was sent.
	lastUnconfirmed clock.Steady
	// silences counts the waits in a row that brought no answer.
	silences int
}

// fixesID reports whether QoS 2 publishes go one at a time, all with one id. A broker remembers an
// unfinished one from an earlier connection, and would drop a new message with its id; this way one
// Release finishes whatever is left. And MQTT 3.1.1 does not tell a broker's limit on unfinished ones.
func (f *flight) fixesID() bool { return f.Persistent || !f.MQTT5 }

// hasRoom reports whether the broker allows a publish beside those under way. Nothing else
// follows an unfinished one at QoS 2, which a broker hands on only at its last step.
func (f *flight) hasRoom(qos byte) bool {
	if f.exactlyOnce > 0 && (f.fixesID() || qos < 2) {
		return false
	}
	return f.ReceiveMaximum == 0 || len(f.awaited)+len(f.abandoned) < f.ReceiveMaximum
}

// isTight reports whether a few ignored messages can use up what the broker allows.
func (f *flight) isTight() bool { return f.ReceiveMaximum > 0 && f.ReceiveMaximum < maxAbandoned }

// outOfIDs reports whether the messages that the broker has ignored leave no room for others.
func (f *flight) outOfIDs() bool {
	return len(f.awaited) == 0 && (!f.hasRoom(1) || len(f.abandoned) >= maxAbandoned)
}

// ignoresAll reports whether the broker has answered nothing for a long time, but pings.
func (f *flight) ignoresAll() bool { return f.silences >= silencesToReconnect }

// objection returns why the broker is certain not to take the message. To send it would cost the connection.
func (f *flight) objection(a *attempt) (packet.Reason, bool) {
	switch size := packet.PublishSize(&a.Message, a.QoS); {
	case !utf8.ValidString(a.Topic) || strings.Contains(a.Topic, "\x00"):
		return packet.Reason{Code: packet.TopicInvalid, Text: "MQTT needs a topic to be UTF-8, without NUL"}, true
	case size > packet.MaxSize || (f.MaxPacketSize > 0 && size > f.MaxPacketSize):
		return packet.Reason{Code: packet.TooLarge, Text: "it is above the broker's maximum packet size"}, true
	case a.lane.queue.CannotPay(&a.Outgoing):
		return packet.Reason{Code: packet.TooLarge, Text: "no period of the budget could pay for it"}, true
	}
	return packet.Reason{}, false
}

// send follows a publish at QoS 0 with a ping if it is to be confirmed. The answer shows that the broker has not closed on it.
func (f *flight) send(now clock.Steady, a *attempt, confirmed bool) {
	p := packet.Packet{Kind: packet.Publish}
	p.Message, p.QoS, p.Retained = a.Message, min(a.QoS, f.MaxQoS()), a.Retain && !f.NoRetain
	switch p.QoS {
	case 0:
		a.awaits, f.lastUnconfirmed = 0, now
	case 1:
		a.awaits, p.ID = packet.PublishAck, f.IDs.Take()
	default:
		a.awaits, p.ID = packet.Received, f.beginExactlyOnce()
	}
	a.state, a.id, a.sentAt, a.offered = sent, p.ID, now, cmp.Or(a.offered, now)
	f.awaited, f.out = append(f.awaited, a), append(f.out, p)
	if p.QoS == 0 && confirmed {
		a.awaits, f.out = packet.Pong, append(f.out, packet.Packet{Kind: packet.Ping})
	}
}

func (f *flight) beginExactlyOnce() (id uint16) {
	f.exactlyOnce++
	if !f.fixesID() {
		return f.IDs.Take()
	}
	if f.Persistent && !f.released {
		f.released, f.out = true, append(f.out, packet.Packet{Kind: packet.Release, ID: packet.ExactlyOnceID})
	}
	return packet.ExactlyOnceID
}

// answer returns the attempt that the packet ends, if there is one.
func (f *flight) answer(p *packet.Packet) *attempt {
	at := slices.IndexFunc(f.awaited, func(a *attempt) bool { return a.id == p.ID })
	if at < 0 || p.ID == 0 {
		return nil
	}
	a := f.awaited[at]
	switch {
	case p.Kind != a.awaits && p.Kind != packet.PublishAck: // a broker without QoS 2 may answer as at QoS 1
		return nil
	case p.Kind == packet.Received && !p.Code.Failed():
		a.awaits, f.out = packet.Complete, append(f.out, packet.Packet{Kind: packet.Release, ID: p.ID})
		return nil
	case a.awaits != packet.PublishAck:
		f.exactlyOnce--
	}
	f.awaited, f.silences = slices.Delete(f.awaited, at, at+1), 0
	f.IDs.Free(p.ID)
	return a
}

// lateAnswer returns how long the answer to an abandoned publish has taken, if the packet is one.
func (f *flight) lateAnswer(now clock.Steady, p *packet.Packet) (latency time.Duration, late bool) {
	sentAt, late := f.abandoned[p.ID]
	if !late || p.Kind != packet.PublishAck {
		return 0, false
	}
	delete(f.abandoned, p.ID)
	f.IDs.Free(p.ID)
	f.silences = 0
	return now.Sub(sentAt), true
}

// written returns the publishes at QoS 0, which need no more than that.
func (f *flight) written() []*attempt {
	return f.remove(func(a *attempt) bool { return a.awaits == 0 })
}

func (f *flight) remove(chosen func(*attempt) bool) (removed []*attempt) {
	f.awaited = slices.DeleteFunc(f.awaited, func(a *attempt) bool {
		if !chosen(a) {
			return false
		}
		removed = append(removed, a)
		return true
	})
	return removed
}

// count returns what a lane has under way, of its parked messages or of the others.
func (f *flight) count(l *lane, parked bool) (messages, bytes int) {
	for _, a := range f.awaited {
		if a.lane == l && a.parked == parked {
			messages, bytes = messages+1, bytes+a.Size()
		}
	}
	return messages, bytes
}

// oldest returns the first attempt that the broker owes an answer, or nil.
func (f *flight) oldest() *attempt {
	if at := slices.IndexFunc(f.awaited, func(a *attempt) bool { return a.awaits != 0 }); at >= 0 {
		return f.awaited[at]
	}
	return nil
}

// watch tells the messages that the broker has dropped without an answer from those still under way.
// Halfway through its patience it sends a ping. The other half counts from the answer, which shows
// that the broker has read them. It also returns when to watch again.
func (f *flight) watch(now clock.Steady, patience time.Duration) (ignored []*attempt, again clock.Steady) {
	oldest := f.oldest()
	if oldest == nil {
		return nil, clock.Never
	}
	halfway := oldest.sentAt.Add(patience / 2)
	end := max(f.provenAt, halfway).Add(patience / 2)
	switch {
	case now < halfway:
		return nil, halfway
	case f.provenRead <= oldest.sentAt:
		if f.pinged <= oldest.sentAt {
			f.pinged, f.out = now, append(f.out, packet.Packet{Kind: packet.Ping})
		}
		return nil, clock.Never
	case now < end:
		return nil, end
	}
	f.silences++
	ignored = f.remove(func(a *attempt) bool { return a.awaits != 0 && a.sentAt < f.provenRead })
	for _, a := range ignored {
		f.abandoned[a.id] = a.sentAt
	}
	return ignored, now
}

// pong takes the answer to the ping that was sent at the given time, and returns the publishes that this confirms.
func (f *flight) pong(now, pinged clock.Steady) (confirmed []*attempt) {
	confirmed = f.remove(func(a *attempt) bool { return a.awaits == packet.Pong && a.sentAt <= pinged })
	if pinged >= f.pinged {
		f.pinged = 0
	}
	if oldest := f.oldest(); oldest != nil && f.provenRead <= oldest.sentAt {
		f.provenRead, f.provenAt = pinged, now
	}
	return confirmed
}
