package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"weir/message"
	"weir/message/topic"
	"weir/mqttio/packet"
)

// session is what a broker keeps for a client.
type session struct {
	broker            *broker
	name              string
	persistent, mqtt5 bool
	// link is nil while the client is away.
	link          *link
	subscriptions map[string]options
	// parents are the filters that keepsParents has left.
	parents []string
	// unacknowledged has been sent, in that order, and queued has not.
	unacknowledged, queued []queued
	lastID                 uint16
	// unwritten is what keepsQoS0 has kept.
	unwritten []queued
	// unreleased holds the client's unfinished publishes at QoS 2.
	unreleased map[uint16]message.Incoming
}

// options are a subscription's. As in Mosquitto, keepsFlag stays as it was first asked for.
type options struct {
	qos       byte
	tag       packet.Tag
	keepsFlag bool
}

type queued struct {
	message.Incoming
	id     uint16
	dup    bool
	tag    packet.Tag
	sentAt time.Duration
	// needless marks a replay for a filter that the session already had, and own a message that Weir has published.
	needless, own bool
}

func (s *session) clone() *session {
	c := *s
	c.link, c.parents, c.subscriptions, c.unreleased = nil, nil, maps.Clone(s.subscriptions), maps.Clone(s.unreleased)
	c.unacknowledged, c.queued = slices.Clone(s.unacknowledged), slices.Clone(s.queued)
	return &c
}

// matches returns the options of each copy that a message is to be sent with.
func (s *session) matches(name string) (copies []options) {
	first := ""
	for filter, o := range s.subscriptions {
		if topic.Match(filter, name) {
			// Here # and + sort before any name, and # before +.
			copies, first = append(copies, o), max(first, filter+"/~")
		}
	}
	if len(copies) > 0 && slices.ContainsFunc(s.parents, func(parent string) bool { return topic.Match(parent, name) }) {
		s.broker.world.failf("%s sends all on %s twice, after Weir has unsubscribed from a wider filter", s.broker.name, name)
	}
	slices.SortFunc(copies, func(a, b options) int {
		return cmp.Or(cmp.Compare(a.qos, b.qos), cmp.Compare(a.tag, b.tag), cmp.Compare(word(a.keepsFlag, "keeps"), word(b.keepsFlag, "keeps")))
	})
	switch {
	case len(copies) < 2 || s.broker.deliversOverlaps || s.mqtt5:
		return copies
	case s.broker.firstMatchWins:
		return []options{s.subscriptions[strings.TrimSuffix(first, "/~")]}
	}
	return copies[len(copies)-1:]
}

func bytesOf(messages []queued) (bytes int) {
	for i := range messages {
		bytes += messages[i].Size()
	}
	return bytes
}

// offer reports whether the session takes the message.
func (s *session) offer(m queued) bool {
	b := s.broker
	switch {
	case m.QoS == 0 && s.link != nil:
		s.link.toClient(s.packetOf(&m))
		return true
	case m.QoS == 0 && b.keepsQoS0:
		s.unwritten = append(s.unwritten, m)
		return true
	case m.QoS == 0,
		b.queue > 0 && len(s.queued) >= s.queueLimit(),
		b.dropsPast > 0 && s.link != nil && bytesOf(s.unacknowledged) >= b.dropsPast:
		return false
	}
	m.dup = s.link == nil && b.marksQueuedDup
	s.queued = append(s.queued, m)
	s.sendQueued()
	return true
}

func (s *session) packetOf(m *queued) packet.Packet {
	p := packet.Packet{Kind: packet.Publish, Incoming: m.Incoming, ID: m.id, Dup: m.dup}
	if s.mqtt5 {
		p.Tag = m.tag
	}
	return p
}

func (s *session) window() int {
	if s.mqtt5 && s.link != nil && s.link.receiveMaximum > 0 {
		return min(s.link.receiveMaximum, cmp.Or(s.broker.window5, s.link.receiveMaximum))
	}
	if s.mqtt5 {
		return s.broker.window5
	}
	return s.broker.window
}

func (s *session) queueLimit() int {
	if s.broker.queuesAWindowMore && s.link != nil {
		return s.broker.queue + s.window()
	}
	return s.broker.queue
}

func (s *session) windowIsFull() bool {
	b, window := s.broker, s.window()
	return (window > 0 && len(s.unacknowledged) >= window) || (b.windowBytes > 0 && bytesOf(s.unacknowledged) >= b.windowBytes)
}

func (s *session) sendQueued() {
	for s.link != nil && len(s.queued) > 0 && !s.windowIsFull() {
		m := s.queued[0]
		if m.id == 0 {
			m.id = s.newID()
		}
		s.queued, s.unacknowledged = s.queued[1:], append(s.unacknowledged, m)
		s.send(len(s.unacknowledged) - 1)
	}
}

func (s *session) newID() uint16 {
	if s.broker.reusesIDs {
		s.lastID = 0
	}
	inUse := func(m queued) bool { return m.id == s.lastID }
	s.lastID++
	for s.lastID == 0 || slices.ContainsFunc(s.unacknowledged, inUse) || (s.broker.resendsLast && slices.ContainsFunc(s.queued, inUse)) {
		s.lastID++
	}
	return s.lastID
}

func (s *session) send(i int) {
	m, w, l := &s.unacknowledged[i], s.broker.world, s.link
	m.sentAt = w.now
	l.toClient(s.packetOf(m))
	if wait, id, sentAt := s.broker.resendsLive, m.id, m.sentAt; wait > 0 {
		// It resends once, and does not count the time behind other packets.
		w.at(l.down.last+wait, func() {
			if at := slices.IndexFunc(s.unacknowledged, func(m queued) bool { return m.id == id && m.sentAt == sentAt }); at >= 0 && s.link == l {
				again := s.packetOf(&s.unacknowledged[at])
				again.Dup = true
				l.toClient(again)
			}
		})
	}
}

func (s *session) acknowledge(id uint16) {
	if at := slices.IndexFunc(s.unacknowledged, func(m queued) bool { return m.id == id }); at >= 0 {
		s.unacknowledged = slices.Delete(s.unacknowledged, at, at+1)
		s.sendQueued()
	}
}

// resume sends again what was not acknowledged.
func (s *session) resume(l *link) {
	b, again := s.broker, s.unacknowledged
	s.link, s.mqtt5, s.unacknowledged = l, l.mqtt5, nil
	for i := range s.unwritten {
		l.toClient(s.packetOf(&s.unwritten[i]))
	}
	s.unwritten = nil
	if b.restartsIDs || b.renumbers {
		s.lastID = 0
	}
	for i := range again {
		again[i].dup = !b.omitsDup
		if b.renumbers {
			again[i].id = 0
		}
	}
	if b.shuffles {
		b.world.random.Shuffle(len(again), func(i, j int) { again[i], again[j] = again[j], again[i] })
	}
	if b.resendsLast {
		s.queued = append(s.queued, again...)
	} else {
		s.queued = append(again, s.queued...)
	}
	s.sendQueued()
}

func (s *session) subscribe(asked packet.Subscription) (replays []queued) {
	b := s.broker
	old, had := s.subscriptions[asked.Filter]
	s.subscriptions[asked.Filter] = options{asked.QoS, asked.Tag, old.keepsFlag || (!had && asked.KeepsFlag)}
	if (s.mqtt5 && !asked.Retained) || (b.noWildcardReplays && topic.HasWildcard(asked.Filter)) {
		return nil
	}
	for _, m := range b.retained {
		if topic.Match(asked.Filter, m.Topic) {
			m.QoS, m.Retained = min(m.QoS, asked.QoS), true
			replays = append(replays, queued{Incoming: m, tag: asked.Tag, needless: had && !b.hidesSession})
		}
	}
	return replays
}

func (s *session) unsubscribe(filter string) {
	_, had := s.subscriptions[filter]
	if parent, isTree := strings.CutSuffix(filter, "/#"); had && isTree && s.broker.keepsParents {
		s.parents = append(s.parents, parent)
	}
	delete(s.subscriptions, filter)
}
