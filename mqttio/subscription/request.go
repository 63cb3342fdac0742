package subscription

import (
	"slices"
	"time"

	"weir/message/clock"
	"weir/message/topic"
	"weir/mqttio/packet"
)

const (
	// filtersPerPacket is the most that some cloud brokers take.
	filtersPerPacket = 8
	// A request that is unanswered for halfPatience is followed by a ping. It has as long again from
	// that ping's answer, so that time spent behind other packets does not count.
	halfPatience = 10 * time.Second
)

type purpose uint8

const (
	subscribe purpose = iota
	unsubscribe
	// add subscribes to new filters. Their replays may overtake a backlog, or overflow the queue, and so are asked for again.
	add
	// standIn subscribes to a spelling of an outdated filter, as tags.go describes.
	standIn
	// inquire subscribes to control topics, as controls.go describes.
	inquire
	// remind subscribes, and ends with a ping, so that the replays have come by its end.
	remind
	// peek is described in retained.go. It ends with a ping too.
	peek
)

// request is one exchange with the broker. There is only one at a time, so that it is clear what a
// broker closes the connection on.
type request struct {
	purpose       purpose
	subscriptions []packet.Subscription

	// followUpID is that of a second packet in the same write, until it is answered.
	id, followUpID uint16
	sentAt         clock.Steady
	// answered says that the SUBACK or UNSUBACK has come. A ping followed the request at pinged, and was answered at ponged.
	answered       bool
	pinged, ponged clock.Steady
	peeking        peeking
}

// split makes requests that each fit a packet. A filter that a connection has ended on goes alone.
func (s *Subscriber) split(purpose purpose, subscriptions []packet.Subscription) (requests []*request) {
	var plain, tagged []packet.Subscription
	for _, asked := range subscriptions {
		asked.KeepsFlag = purpose != unsubscribe && s.keepsFlag(asked.Filter)
		if asked.KeepsFlag && !s.terms.NoSubscriptionIDs {
			asked.Tag = packet.LiveTag
			tagged = append(tagged, asked)
		} else {
			plain = append(plain, asked)
		}
	}
	for _, batch := range slices.Concat(slices.Collect(slices.Chunk(plain, filtersPerPacket)), slices.Collect(slices.Chunk(tagged, filtersPerPacket))) {
		size := len(batch)
		if slices.ContainsFunc(batch, func(a packet.Subscription) bool { return s.refusals[a.Filter].closes > 0 }) {
			size = 1
		}
		for part := range slices.Chunk(batch, size) {
			requests = append(requests, &request{purpose: purpose, subscriptions: part})
		}
	}
	return requests
}

func (s *Subscriber) begin(now clock.Steady, r *request) []packet.Packet {
	r.id, r.sentAt = s.terms.IDs.Take(), now
	out := []packet.Packet{{Kind: packet.Subscribe, ID: r.id, Details: &packet.Details{Subscriptions: r.subscriptions}}}
	for _, asked := range r.subscriptions {
		s.possible[asked.Filter] = true
		switch r.purpose {
		case unsubscribe:
			out[0].Kind = packet.Unsubscribe
			delete(s.granted, asked.Filter)
			delete(s.floods, asked.Filter)
		case remind:
			s.reminded[asked.Filter] = true
			s.reminders = slices.DeleteFunc(s.reminders, func(f string) bool { return f == asked.Filter })
		default:
			if q := s.inquiryOn(asked.Filter); q != nil {
				q.heard = false
			}
			// Pipelines that ignore replays take these. If that causes a pause, to ask again would go round for ever.
			s.replayedAsLive = s.replayedAsLive || (asked.Retained && asked.KeepsFlag)
			if asked.Retained {
				clear(s.reminded)
			}
			if r.purpose != inquire && r.purpose != peek && mayFlood(asked.Filter) {
				s.tally.begin(asked.Filter)
			}
		}
	}
	for _, filter := range r.peeking.filters {
		s.tally.begin(filter)
	}
	if r.purpose == peek {
		r.followUpID = s.terms.IDs.Take()
		out = append(out, packet.Packet{Kind: packet.Unsubscribe, ID: r.followUpID, Details: out[0].Details})
	} else if staying := withLiveTag(r.subscriptions); staying != nil {
		r.followUpID = s.terms.IDs.Take()
		out = append(out, packet.Packet{Kind: packet.Subscribe, ID: r.followUpID, Details: &packet.Details{Subscriptions: staying}})
	}
	if r.purpose == peek || r.purpose == remind {
		r.pinged, out = now, append(out, packet.Packet{Kind: packet.Ping})
	}
	return out
}

func (r *request) usesSpelling() bool { return r.purpose == peek || r.purpose == standIn }

func (r *request) deadline() clock.Steady {
	switch {
	case r.pinged == 0:
		return r.sentAt.Add(halfPatience)
	case r.ponged == 0:
		return clock.Never
	}
	return r.ponged.Add(halfPatience)
}

func (r *request) watch(now clock.Steady) (out []packet.Packet, unanswered bool) {
	switch {
	case now < r.deadline():
		return nil, false
	case r.pinged == 0:
		r.pinged = now
		return []packet.Packet{{Kind: packet.Ping}}, false
	}
	return nil, true
}

// Answer takes a SubscribeAck or an UnsubscribeAck.
func (s *Subscriber) Answer(now clock.Steady, p *packet.Packet) {
	r := s.request
	switch {
	case r == nil:
	case p.ID == r.followUpID:
		s.terms.IDs.Free(p.ID)
		r.followUpID = 0
		if r.purpose == peek {
			s.forget(r.subscriptions)
		}
		s.endIfDone()
	case p.ID == r.id && !r.answered:
		s.terms.IDs.Free(p.ID)
		r.answered = true
		s.noteAnswer(now, r, p)
		s.endIfDone()
	}
}

// Pong takes the answer to the ping that was sent at the given time.
func (s *Subscriber) Pong(now, pinged clock.Steady) {
	if r := s.request; r != nil && r.pinged != 0 && r.ponged == 0 && pinged >= r.pinged {
		r.ponged = now
		s.endIfDone()
	}
}

func (s *Subscriber) endIfDone() {
	r := s.request
	if !r.answered || (r.followUpID != 0 && r.purpose != peek) || (r.ponged == 0 && (r.purpose == peek || r.purpose == remind)) {
		return
	}
	s.request = nil
	if r.purpose == peek {
		s.endPeek(r)
	}
}

func (s *Subscriber) noteAnswer(now clock.Steady, r *request, p *packet.Packet) {
	if r.purpose == unsubscribe { // asking again would not change a refusal
		s.forget(r.subscriptions)
		return
	}
	for i, asked := range r.subscriptions {
		grant := packet.Reason{Code: packet.Unspecified}
		if p.Details != nil && i < len(p.Grants) {
			grant = packet.Reason{Code: p.Grants[i], Text: p.Text}
		}
		switch {
		case r.purpose != peek:
			s.noteGrant(now, asked, grant)
			if !grant.Code.Failed() {
				s.noteReplaysAsked(now, r.purpose, asked)
			}
		case grant.Code.Failed():
			r.peeking.refused, s.ruledOut[asked.Filter] = true, true
		}
	}
}

func (s *Subscriber) forget(ended []packet.Subscription) {
	for _, gone := range ended {
		delete(s.possible, gone.Filter)
		if s.outdated[gone.Filter] {
			s.renewals[gone.Filter], s.needsCatchUp = unsubscribed, 0 // an earlier end of the backlog says nothing of its messages
		}
		if !s.refusals.inForce(gone.Filter) {
			delete(s.refusals, gone.Filter)
		}
	}
}

func (s *Subscriber) noteGrant(now clock.Steady, asked packet.Subscription, grant packet.Reason) {
	s.unconfirmed.confirm(asked.Filter)
	if grant.Code.Failed() {
		reason := "check the broker's access rules for this user, and that it supports such a filter"
		if s.terms.MQTT5 {
			reason = grant.String()
		}
		s.refusals.noteAnswer(now, asked.Filter, reason)
		delete(s.granted, asked.Filter)
		return
	}
	s.refusals.noteAnswer(now, asked.Filter, "")
	s.granted[asked.Filter] = true
	if grant.Code == 0 && asked.QoS > 0 {
		s.news.OnlyQoS0 = append(s.news.OnlyQoS0, asked.Filter)
	}
}

func (s *Subscriber) noteReplaysAsked(now clock.Steady, purpose purpose, asked packet.Subscription) {
	if purpose == inquire {
		s.noteAsked(now, asked.Filter)
	}
	// A clean session has no backlog, and would otherwise get all replays twice at each connection.
	if asked.Retained && purpose != remind && purpose != standIn && (purpose != add || !s.terms.Persistent) {
		s.noteReplayed(asked.Filter)
	}
}

func (s *Subscriber) noteClose(now clock.Steady, r *request) {
	if r.usesSpelling() {
		s.peekCloses++
		return
	}
	for _, asked := range r.subscriptions {
		s.refusals.noteClose(now, asked.Filter)
	}
}

// unsupported returns a failure if the broker has ruled such a filter out.
func unsupported(broker *packet.Welcome, filter string) packet.Code {
	switch {
	case broker.NoShares && topic.Plain(filter) != filter:
		return packet.SharesUnsupported
	case broker.NoWildcards && topic.HasWildcard(filter):
		return packet.WildcardsUnsupported
	}
	return 0
}
