package daemon

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/inbound"
	"weir/mqttio/outbound"
	"weir/mqttio/subscription"
	"weir/processor"
)

// The roles of clients, as in the log and in metrics.
const (
	roleSubscriber = "subscriber"
	rolePublisher  = "publisher"
	roleOutput     = "output"
	roleFormer     = "former_subscriber"
)

// side is one broker, with its outboxes.
type side struct {
	mqttio.Side
	// name is its key in the configuration.
	name            string
	urgent, regular *store.Outbox
	// returns says that what is published here may come back to Weir.
	returns bool
}

func (s *side) size() (messages int, bytes int64) {
	urgentMessages, urgentBytes := s.urgent.Size()
	messages, bytes = s.regular.Size()
	return messages + urgentMessages, bytes + urgentBytes
}

// countingQueue is an outbox that counts what a broker takes from it.
type countingQueue struct {
	*store.Outbox
	engine *processor.Engine
}

// Settle implements outbound.Queue.
func (q countingQueue) Settle(m *message.Queued) {
	q.engine.CountDelivered(m.Pipeline)
	q.Outbox.Settle(m)
}

// brokers keeps the two sides, and the stored session, in line with the configuration.
type brokers struct {
	store      *store.Store
	randomText func() string
	// source is broker and uplink is output_broker, whether or not that is configured. Sides has both.
	source, uplink *side
	sides          [2]*side
	handover       *handover
	log            *logger
}

func newBrokers(d *Loop, inbox *inbound.Inbox) *brokers {
	newSide := func(name string, urgent, regular store.Lane) *side {
		s := &side{name: name, urgent: d.store.Outbox(urgent), regular: d.store.Outbox(regular)}
		s.Log, s.Dial = d.log.Logger, func(b mqttio.Broker) mqttio.Link { return d.world.Dial(b, d.clock.Steady) }
		s.Sender = outbound.New(d.Now(), []outbound.Queue{countingQueue{s.urgent, d.engine}, countingQueue{s.regular, d.engine}}, echoGate{d.echoes, s})
		return s
	}
	b := &brokers{
		store: d.store, log: d.log, randomText: d.world.RandomText,
		source: newSide("broker", store.BrokerUrgent, store.Broker), uplink: newSide("output_broker", store.OutputUrgent, store.Output),
	}
	b.source.Inbox, b.source.ConfirmsPromptly = inbox, d.world.ConfirmsPromptly
	b.sides = [2]*side{b.source, b.uplink}
	b.handover = &handover{store: d.store, source: &b.source.Side, log: d.log}
	return b
}

// sourceRoles returns the clients of broker, the subscriber first.
//
// A broker may allow a login only one session, so that a second connection would wipe out the
// first one's queue. Without a login there are two, which keeps a publish that the broker
// closes the connection on from interrupting input.
func (b *brokers) sourceRoles(cfg *config.Config) []mqttio.Role {
	subscriber := mqttio.Role{Name: roleSubscriber, Broker: b.named(cfg.Broker, ""), Subscribes: true, Persistent: cfg.State.Enabled}
	if cfg.Broker.HasLogin() {
		subscriber.Publishes = true
		return []mqttio.Role{subscriber}
	}
	if waiting, _ := b.source.size(); cfg.OutputBroker != nil && waiting == 0 && !slices.ContainsFunc(cfg.Pipelines, hasSideOutput) {
		return []mqttio.Role{subscriber}
	}
	publisher := mqttio.Role{Name: rolePublisher, Broker: subscriber.Broker, Publishes: true}
	publisher.Broker.ClientID += "-out"
	return []mqttio.Role{subscriber, publisher}
}

func hasSideOutput(p processor.Spec) bool { return len(p.BlockedTo)+len(p.ErrorsTo) > 0 }

func (b *brokers) named(broker config.Broker, suffixIfGenerated string) config.Broker {
	if broker.ClientID == "" {
		broker.ClientID = b.store.Session().ClientID + suffixIfGenerated
	}
	return broker
}

// sessionName tells one session on one broker from all others.
func sessionName(b *config.Broker) string {
	return fmt.Sprintf("%s %q %q", b.Address, b.Username, b.ClientID)
}

// change is a configuration to put in force.
type change struct {
	// old is nil at the start.
	old, cfg *config.Config
	// fed has the filters of retiring pipelines, and uplink says that some pipeline's output is for output_broker.
	fed    []string
	uplink bool
}

// configure calls secure to have the session stored, since the broker must not learn of an id or a filter that a crash would make Weir forget.
func (b *brokers) configure(now clock.Steady, c change, secure func()) {
	cfg := c.cfg
	const idLength = 12 // with weir- and -out, within the 23 characters that every broker takes
	if subscriber := b.source.Subscriber(); subscriber != nil {
		b.storeSession(subscriber.Session())
	}
	stored := b.store.Session()
	stored.Uplink, stored.NothingToRepeat = c.uplink, false
	if stored.ClientID == "" {
		stored.ClientID = "weir-" + strings.ToLower(b.randomText()[:idLength])
	}
	b.store.SetSession(stored)
	roles, plan := b.sourceRoles(cfg), planFor(cfg, c.fed)
	known := subscription.Session(stored.Subscriptions)
	var left *store.FormerSession
	if name := sessionName(&roles[0].Broker); known.Name != name {
		left = b.leaveSession(now, c, &known)
		known = subscription.Session{Name: name, Filters: known.Filters, Tagged: known.Tagged, Outdated: known.Outdated}
	}
	b.handover.configure(now, roles[0].Broker, left)
	b.source.Subscribe(known, plan, newlyRetained(c.old, cfg))
	planned := b.source.Subscriber().Session()
	known.Retired, known.Tagged, known.Outdated = planned.Retired, planned.Tagged, planned.Outdated
	b.storeSession(plan.Foresee(known))
	secure()

	b.source.PayloadLimit, b.source.returns = cfg.Limits.Payload, true
	b.source.Configure(roles)
	b.source.Sender.Configure(outbound.Settings{Interval: cfg.Broker.Pace, OutboxLimit: cfg.Limits.Outbox})
	b.uplink.returns = cfg.OutputBroker != nil && cfg.OutputReturns()
	if cfg.OutputBroker == nil {
		b.uplink.Configure(nil)
		return
	}
	b.uplink.Configure([]mqttio.Role{{Name: roleOutput, Broker: b.named(*cfg.OutputBroker, "-up"), Publishes: true}})
	b.uplink.Sender.Configure(outbound.Settings{Interval: cfg.OutputBroker.Pace, OutboxLimit: cfg.Limits.Outbox})
}

// leaveSession returns the session if it is to be drained, and warns if what it has queued is out of reach.
func (b *brokers) leaveSession(now clock.Steady, c change, known *subscription.Session) *store.FormerSession {
	warn := func(reason string) {
		b.log.Warn(leftBehind, zap.String("session", known.Name), zap.String("reason", reason))
	}
	switch was := b.handover.broker; {
	case known.Name == "" || !c.cfg.State.Enabled:
	case c.old == nil:
		warn("client_id, username or url has changed since the last run; change a client_id by a reload instead")
	case b.source.SubscriberStatus(now).SharesID:
		warn(anotherClient)
	default:
		return &store.FormerSession{Address: was.Address.String(), ClientID: was.ClientID, Filters: known.Filters, Tagged: slices.Concat(known.Tagged, known.Outdated)}
	}
	return nil
}

func (b *brokers) storeSession(session subscription.Session) {
	stored := b.store.Session()
	stored.Subscriptions = store.Subscriptions(session)
	b.store.SetSession(stored)
}

func (b *brokers) listening() bool { return b.source.Subscriber().Listening() && !b.handover.holding }

func (b *brokers) receive(now clock.Steady) {
	b.source.Receive(now)
	b.uplink.Receive(now)
	b.handover.receive(now)
}

func (b *brokers) flush() {
	b.source.Flush()
	b.uplink.Flush()
}

func (b *brokers) maintain(now clock.Steady) {
	if session := b.source.Maintain(now); session != nil {
		b.storeSession(*session)
	}
	b.uplink.Maintain(now)
}

func (b *brokers) changed() bool { return b.source.Changed() || b.uplink.Changed() }

func (b *brokers) deadline(now clock.Steady) clock.Steady {
	return min(b.source.Deadline(), b.uplink.Deadline(), b.handover.deadline(now))
}

func (b *brokers) holdOutput(hold bool) {
	b.source.HoldOutput(hold)
	b.uplink.HoldOutput(hold)
}
