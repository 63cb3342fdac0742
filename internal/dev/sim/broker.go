package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"weir/message"
	"weir/mqttio/packet"
)

// verdict is what a broker does with a publish: one of the constants, or an MQTT 5 reason code.
type verdict int

const (
	accept verdict = 0
	ignore verdict = -1
	hangUp verdict = -2
)

// observer is told what becomes of messages at a broker.
type observer interface {
	accepted(b *broker, m *message.Incoming)
	refused(m *message.Incoming)
	// enqueued and unmatched follow a message that is for a subscriber, and that is for none.
	enqueued(s *session, m *message.Incoming)
	unmatched(b *broker, m *message.Incoming, own bool)
	// dropped follows one for which a session has no room, and forgotten one that the broker has lost.
	dropped(s *session, m *message.Incoming)
	forgotten(m *message.Incoming)
	// sentOnce follows a publish at QoS 0 that may not have arrived.
	sentOnce(m *message.Incoming)
}

// broker is a model of one.
type broker struct {
	habits
	world    *world
	name     string
	observer observer
	// judges each have a say on a publish. The first that does not accept it decides.
	judges []*judge
	// filters are those that strictFilters allows.
	filters []string
	// replayed counts the retained messages that it has been asked for.
	replayed int
	// afterSubscribe, if set, is what happens before the broker reads the packet behind a SUBSCRIBE.
	afterSubscribe func()
	// refusesLogins counts the faults that have it do so.
	refusesLogins int
	// afterLogin, if set, is told of each that it accepts.
	afterLogin func(*link)

	sessions map[string]*session
	retained []message.Incoming
	links    []*link
	// saved is what a killed broker comes back with.
	saved map[string]*session
	// lostState is when it last lost a session or a part of one, or zero.
	lostState time.Duration
	network
}

type judge struct {
	verdict func(m *message.Incoming) verdict
}

func newBroker(w *world, name string, h habits, o observer) *broker {
	return &broker{habits: h, world: w, name: name, observer: o, sessions: map[string]*session{}, network: network{latency: 200 * time.Microsecond}}
}

// refuse adds a judge, and returns what removes it.
func (b *broker) refuse(verdict func(m *message.Incoming) verdict) (end func()) {
	j := &judge{verdict}
	b.judges = append(b.judges, j)
	return func() { b.judges = slices.DeleteFunc(b.judges, func(other *judge) bool { return other == j }) }
}

// receive takes each packet from a client.
func (b *broker) receive(l *link, p packet.Packet) {
	s := l.session
	switch p.Kind {
	case packet.Connect:
		b.logIn(l, &p.Login)
	case packet.Publish:
		b.takePublish(l, &p)
	case packet.PublishAck:
		s.acknowledge(p.ID)
	case packet.Release:
		if m, known := s.unreleased[p.ID]; known {
			delete(s.unreleased, p.ID)
			b.publish(m, true)
		}
		l.toClient(packet.Packet{Kind: packet.Complete, ID: p.ID})
	case packet.Subscribe:
		b.subscribe(l, &p)
	case packet.Unsubscribe:
		for _, gone := range p.Subscriptions {
			if !b.keepsFilters {
				s.unsubscribe(gone.Filter)
			}
		}
		l.toClient(packet.Packet{Kind: packet.UnsubscribeAck, ID: p.ID})
	case packet.Ping:
		l.toClient(packet.Packet{Kind: packet.Pong})
	case packet.Disconnect:
		l.will = packet.Will{}
		l.hangUp(false)
	default:
		l.hangUp(false)
	}
}

func (b *broker) sessionName(login *packet.Login) string {
	if b.oneSessionForLogin && login.Username != "" {
		return login.Username
	}
	return login.ClientID
}

func (b *broker) logIn(l *link, login *packet.Login) {
	if login.ClientID == b.banned || b.refusesLogins > 0 {
		l.toClient(packet.Packet{Kind: packet.ConnectAck, Code: packet.NotAuthorized, Details: &packet.Details{}})
		l.hangUp(false)
		return
	}
	name := b.sessionName(login)
	l.receiveMaximum = int(login.ReceiveMaximum)
	if old := b.sessions[name]; old != nil && old.link != nil {
		old.link.hangUp(true)
	}
	if old := b.sessions[name]; old != nil && !login.Persistent {
		b.forget(old)
	}
	s, present := b.sessions[name]
	if !present {
		s = &session{broker: b, name: name, subscriptions: map[string]options{}, unreleased: map[uint16]message.Incoming{}}
		b.sessions[name] = s
	}
	var welcome packet.Welcome
	if l.mqtt5 {
		welcome = b.limits
	}
	welcome.SessionPresent = present && !b.hidesSession
	s.persistent, l.session, l.keepAlive, l.limits = login.Persistent, s, login.KeepAlive, welcome
	if welcome.KeepAlive > 0 {
		l.keepAlive = welcome.KeepAlive
	}
	l.watchKeepAlive()
	l.toClient(packet.Packet{Kind: packet.ConnectAck, Details: &packet.Details{Welcome: welcome}})
	s.resume(l)
	l.will = login.Will
	if b.afterLogin != nil {
		b.afterLogin(l)
	}
}

// detach follows the end of a connection.
func (b *broker) detach(l *link) {
	b.links = slices.DeleteFunc(b.links, func(other *link) bool { return other == l })
	if s := l.session; s != nil && s.link == l {
		s.link, s.parents = nil, nil
		if !s.persistent {
			b.forget(s)
		}
	}
	if will := l.will; will.Topic != "" {
		l.will = packet.Will{}
		b.publish(message.Incoming{Message: message.Message{Topic: will.Topic, Payload: will.Payload}, QoS: 1, Retained: true}, false)
	}
}

func (b *broker) forget(s *session) {
	for _, m := range slices.Concat(s.unacknowledged, s.queued) {
		b.observer.forgotten(&m.Incoming)
	}
	if len(s.subscriptions) > 0 {
		b.lostState = b.world.now
	}
	delete(b.sessions, s.name)
}

func (b *broker) forgetAll() {
	for _, name := range slices.Sorted(maps.Keys(b.sessions)) {
		b.forget(b.sessions[name])
	}
}

func (b *broker) subscribe(l *link, p *packet.Packet) {
	answer := packet.Packet{Kind: packet.SubscribeAck, ID: p.ID, Details: &packet.Details{}}
	var replays []queued
	for _, asked := range p.Subscriptions {
		switch allowed := !b.strictFilters || slices.Contains(b.filters, asked.Filter); {
		case allowed:
			answer.Grants, replays = append(answer.Grants, packet.Code(asked.QoS)), append(replays, l.session.subscribe(asked)...)
		case b.closesOnFilter:
			l.hangUp(false)
			return
		default:
			answer.Grants = append(answer.Grants, packet.Unspecified)
		}
	}
	l.toClient(answer)
	b.replayed += len(replays)
	b.delay(b.replaysAfter, func() {
		for _, m := range replays {
			l.session.offer(m)
		}
	})
	if b.afterSubscribe != nil {
		b.afterSubscribe()
	}
}

func (b *broker) judge(l *link, m *message.Incoming) verdict {
	if b.closesAbove > 0 && packet.PublishSize(&m.Message, m.QoS) > b.closesAbove {
		return hangUp
	}
	for _, j := range b.judges {
		if v := j.verdict(m); v > 0 && !l.mqtt5 {
			return hangUp
		} else if v != accept {
			return v
		}
	}
	return accept
}

func (b *broker) takePublish(l *link, p *packet.Packet) {
	l.checkLimits(p)
	answer := packet.Packet{Kind: packet.PublishAck, ID: p.ID}
	if p.QoS == 2 {
		answer.Kind = packet.Received
	}
	v := b.judge(l, &p.Incoming)
	if v != accept {
		b.world.logf("%s does not take that (%d)", b.name, v)
		b.observer.refused(&p.Incoming)
	}
	switch _, known := l.session.unreleased[p.ID]; {
	case v == hangUp:
		l.hangUp(b.world.random.IntN(2) == 0)
		return
	case v == ignore:
		return
	case v != accept:
		answer.Code = packet.Code(v)
	case p.QoS < 2:
		b.delay(b.routesAfter, func() { b.publish(p.Incoming, true) })
	case !known: // with a known id, it is taken for a duplicate
		l.session.unreleased[p.ID] = p.Incoming
	}
	if p.QoS > 0 {
		b.delay(b.answersAfter, func() { l.toClient(answer) })
	}
}

// delay does it at once if there is no time to wait.
func (b *broker) delay(wait time.Duration, do func()) {
	if wait == 0 {
		do()
	} else {
		b.world.after(wait, do)
	}
}

// publish takes a message from a device, or one of Weir's own.
func (b *broker) publish(m message.Incoming, own bool) {
	isKept := m.Retained
	if m.Retained {
		b.retained = slices.DeleteFunc(b.retained, func(old message.Incoming) bool { return old.Topic == m.Topic })
		if m.Payload != "" {
			b.retained = append(b.retained, m)
		}
		m.Retained = false
	}
	if own {
		b.observer.accepted(b, &m)
	}
	if b.hides != "" && strings.HasPrefix(m.Topic, b.hides) {
		return
	}
	matched := false
	for _, name := range slices.Sorted(maps.Keys(b.sessions)) {
		s := b.sessions[name]
		for _, o := range s.matches(m.Topic) {
			copied := queued{Incoming: m, own: own, tag: o.tag}
			copied.QoS, copied.Retained, matched = min(m.QoS, o.qos), isKept && o.keepsFlag, true
			if s.offer(copied) {
				b.observer.enqueued(s, &copied.Incoming)
			} else {
				b.observer.dropped(s, &copied.Incoming)
			}
		}
	}
	if !matched {
		b.observer.unmatched(b, &m, own)
	}
}

// save keeps the sessions for a rollBack.
func (b *broker) save() {
	b.saved = map[string]*session{}
	for name, s := range b.sessions {
		if s.persistent {
			b.saved[name] = s.clone()
		}
	}
}

// restart ends all connections.
func (b *broker) restart() {
	for _, l := range slices.Clone(b.links) {
		l.hangUp(true)
	}
}

// rollBack is a restart after kill -9, with what was last saved.
func (b *broker) rollBack() {
	b.restart()
	b.forgetAll()
	for name, s := range b.saved {
		b.sessions[name] = s.clone()
	}
	b.lostState = b.world.now
}
