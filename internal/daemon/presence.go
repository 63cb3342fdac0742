package daemon

import (
	"cmp"
	"time"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

const (
	// downAfter keeps a mere reconnect of the other broker from showing as an absence.
	downAfter = time.Second
	// lastWords is more than a client takes to close.
	lastWords = 10 * time.Second
)

// presence publishes a side's status while Weir is connected there. The will, and the client as it leaves, tell of the rest.
type presence struct {
	config.Status
	side, other *side
	// outbox is not stored, since each connection starts with a new message. It goes ahead of all others.
	outbox *store.Outbox
	// due says that the broker may retain something else than it should.
	due bool
	// otherDown is since when the other broker has been, and showsOffline says that this is to be seen.
	otherDown    clock.Steady
	showsOffline bool
	// holder is the broker as the client with the will knows it. A will that was left under a former id has come by lastWillBy.
	holder     config.Broker
	lastWillBy clock.Steady
}

func willOf(status *config.Status) packet.Will {
	return packet.Will{Topic: status.Topic, Payload: status.Offline}
}

func retained(topic, payload string) message.Outgoing {
	return message.Outgoing{Message: message.Message{Topic: topic, Payload: payload}, QoS: 1, Retain: true}
}

// configure reports whether the topic is newly borrowed, so that Weir does not know what belongs there.
func (p *presence) configure(now clock.Steady, status config.Status, hasBroker bool) (isNew bool) {
	p.Status = status
	borrowed := ""
	if status.Borrowed {
		borrowed = status.Topic
	}
	was := p.side.session()
	if was.StatusTopic == borrowed {
		return false
	}
	// A topic is given back as the pipelines have left it.
	if was.StatusTopic != "" && was.StatusTopic != status.Topic && hasBroker {
		p.side.regular.Add(now, retained(was.StatusTopic, was.StatusPayload))
	}
	p.side.changeSession(func(s *store.SideSession) { s.StatusTopic, s.StatusPayload = borrowed, "" })
	return status.Borrowed
}

// moveWill notes who has the will now. If the former holder has vanished, in this run or the last, the
// broker publishes its will as late as one and a half keepalives on, and so after the new holder's status.
func (p *presence) moveWill(now clock.Steady, holder config.Broker) {
	if p.holder.ClientID != holder.ClientID {
		p.lastWillBy = max(p.lastWillBy, now.Add(2*max(p.holder.KeepAlive, holder.KeepAlive)+lastWords))
	}
	p.holder = holder
}

func (p *presence) borrows(topic string) bool { return p.Borrowed && topic == p.Topic }

// noteQueued takes a pipeline's message for the borrowed topic. It is stored with that output.
func (p *presence) noteQueued(payload string) {
	p.side.changeSession(func(s *store.SideSession) { s.StatusPayload = payload })
	if waiting, _ := p.outbox.Size(); waiting > 0 { // that is older, and could arrive later
		p.due = true
	}
}

// noteDelivered follows such a message's arrival, which must not hide that the other broker is down.
func (p *presence) noteDelivered() { p.due = p.due || p.showsOffline }

// update comes before each turn's output.
func (p *presence) update(now clock.Steady) {
	if p.Topic == "" {
		return
	}
	if p.lastWillBy != 0 && now >= p.lastWillBy {
		p.due, p.lastWillBy = true, 0
	}
	p.otherDown = cmp.Or(p.otherDown, now)
	if !p.Borrowed || p.other.Closed() || p.other.Connected() {
		p.otherDown = 0
	}
	offline := p.otherDown != 0 && now >= p.otherDown.Add(downAfter)
	p.due, p.showsOffline = p.due || offline != p.showsOffline, offline
	if !p.canPublish() {
		return
	}
	payload := "online"
	switch {
	case offline:
		payload = p.Offline
	case p.Borrowed:
		payload = p.side.session().StatusPayload
	}
	p.outbox.Add(now, retained(p.Topic, payload))
	p.due = false
}

// canPublish is false while an earlier status waits, and while it is open whether the other broker counts as down.
func (p *presence) canPublish() bool {
	waiting, _ := p.outbox.Size()
	return p.due && p.Topic != "" && waiting == 0 && p.side.Sender.Connected() && (p.otherDown == 0 || p.showsOffline)
}

func (p *presence) deadline() clock.Steady {
	switch {
	case p.canPublish():
		return 0
	case p.Topic != "" && p.otherDown != 0 && !p.showsOffline:
		return p.otherDown.Add(downAfter)
	case p.Topic != "" && p.lastWillBy != 0:
		return p.lastWillBy
	}
	return clock.Never
}
