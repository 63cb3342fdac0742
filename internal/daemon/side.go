package daemon

import (
	"slices"

	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/inbound"
	"weir/mqttio/outbound"
	"weir/processor"
)

// side is one broker: its clients, its input and its outboxes.
type side struct {
	mqttio.Side
	name  message.Side
	store *store.Store

	// outboxes has the others in the order in which they leave. Only broker has one for commands.
	outboxes                  []*store.Outbox
	urgent, commands, regular *store.Outbox
	// bytes is what they count against limits.outbox.
	bytes int64
	// returnsTo is the side whose subscriptions hear what is published here.
	returnsTo *side
	presence  presence
	// keepsRetained says that a pipeline with retain: keep publishes here.
	keepsRetained bool

	// subscribes says that a client of the present configuration does.
	subscribes bool
	handover   handover
	echoes     echoes
	pressure   pressure
}

func newSide(d *Loop, name message.Side, inbox *inbound.Inbox) *side {
	s := &side{name: name, store: d.store}
	if name == message.Broker {
		s.urgent, s.commands, s.regular = d.store.Outbox(store.BrokerUrgent), d.store.Outbox(store.Commands), d.store.Outbox(store.Broker)
		s.outboxes = []*store.Outbox{s.urgent, s.commands, s.regular}
	} else {
		s.urgent, s.regular = d.store.Outbox(store.OutputUrgent), d.store.Outbox(store.Output)
		s.outboxes = []*store.Outbox{s.urgent, s.regular}
	}
	s.Log, s.Inbox, s.ConfirmsPromptly = d.log.Logger, inbox, d.world.ConfirmsPromptly
	s.Meter = &mqttio.Meter{}
	s.Dial = func(b mqttio.Broker) mqttio.Link { return d.world.Dial(b, d.clock.Steady) }
	s.presence = presence{side: s, outbox: store.InMemory().Outbox(store.Broker)}
	s.handover = handover{source: s, log: d.log}

	queues := []outbound.Queue{queue{s.presence.outbox, s, d}}
	for _, outbox := range s.outboxes {
		queues = append(queues, queue{outbox, s, d})
	}
	s.Sender = outbound.New(d.Now(), queues, min(d.store.Session().UnsentFrom, d.Now()+1))
	return s
}

func (s *side) size() (messages int, bytes int64) {
	for _, outbox := range s.outboxes {
		moreMessages, moreBytes := outbox.Size()
		messages, bytes = messages+moreMessages, bytes+moreBytes
	}
	return messages, bytes
}

func (s *side) listening() bool { return s.Subscriber().Listening() && !s.handover.holding }

func (s *side) session() store.SideSession { return s.store.Session().Sides[s.name] }

func (s *side) changeSession(change func(*store.SideSession)) {
	session := s.store.Session()
	session.Sides[s.name].Former = slices.Clone(session.Sides[s.name].Former)
	change(&session.Sides[s.name])
	s.store.SetSession(session)
}

func (s *side) deadline(now clock.Steady) clock.Steady {
	return min(s.Deadline(), s.handover.deadline(now), s.presence.deadline(), s.echoes.wake)
}

// outboxFor returns the one that takes a publication for this side.
func (s *side) outboxFor(effect *processor.Effect) *store.Outbox {
	switch {
	case effect.Kind == processor.PublishUrgent:
		return s.urgent
	case effect.Kind == processor.PublishOutput && effect.Direction == processor.Down:
		return s.commands
	}
	return s.regular
}
