package daemon

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"weir/budget"
	"weir/config"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/inbound"
	"weir/mqttio/outbound"
	"weir/mqttio/subscription"
)

// The roles of clients, as in the log and in metrics.
const (
	roleSubscriber = "subscriber"
	rolePublisher  = "publisher"
	roleOutput     = "output"
	roleFormer     = "former_subscriber"
)

// brokers keeps the two sides, and the stored session, in line with the configuration.
type brokers struct {
	store      *store.Store
	randomText func() string
	// source is broker and uplink is output_broker, whether or not that is configured. Sides has both.
	source, uplink *side
	sides          [len(message.Sides)]*side
	log            *logger
}

func newBrokers(d *Loop, inboxes [len(message.Sides)]*inbound.Inbox) *brokers {
	b := &brokers{store: d.store, log: d.log, randomText: d.world.RandomText}
	for _, name := range message.Sides {
		b.sides[name] = newSide(d, name, inboxes[name])
	}
	b.source, b.uplink = b.sides[message.Broker], b.sides[message.OutputBroker]
	b.source.presence.other, b.uplink.presence.other = b.uplink, b.source
	return b
}

// sourceRoles returns the clients of broker, the subscriber first.
//
// A broker may allow a login only one session, so that a second connection would wipe out the
// first one's queue. Without a login there are two, which keeps a publish that the broker
// closes the connection on from interrupting input.
func (b *brokers) sourceRoles(cfg *config.Config, u *use) []mqttio.Role {
	subscriber := mqttio.Role{Name: roleSubscriber, Broker: b.named(cfg.Broker, ""), Subscribes: true, Persistent: cfg.State.Enabled}
	will := willOf(&cfg.Statuses[message.Broker])
	if cfg.Broker.HasLogin() {
		subscriber.Publishes, subscriber.Will = true, will
		return []mqttio.Role{subscriber}
	}
	if waiting, _ := b.source.size(); waiting == 0 && !u.publishesOn(message.Broker) && will.Topic == "" {
		return []mqttio.Role{subscriber}
	}
	publisher := mqttio.Role{Name: rolePublisher, Broker: subscriber.Broker, Publishes: true, Will: will}
	publisher.Broker.ClientID += "-out"
	return []mqttio.Role{subscriber, publisher}
}

// uplinkRoles returns the one client of output_broker, or none. It has a session if anything comes down, or is kept retained there.
func (b *brokers) uplinkRoles(cfg *config.Config, u *use) []mqttio.Role {
	if cfg.OutputBroker == nil {
		return nil
	}
	var unit budget.Unit
	if cfg.Budget != nil {
		unit = cfg.Budget.Unit
	}
	needsSession := u.takesFrom[message.OutputBroker] || u.keepsFor[message.OutputBroker]
	return []mqttio.Role{{
		Name: roleOutput, Broker: b.named(*cfg.OutputBroker, "-up"), Publishes: true, Metered: unit,
		Subscribes: needsSession, Persistent: needsSession && cfg.State.Enabled, Will: willOf(&cfg.Statuses[message.OutputBroker]),
	}}
}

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

// configure calls secure to have the session stored, since a broker must not learn of an id or a filter that a crash would make Weir forget.
func (b *brokers) configure(now clock.Steady, c change, secure func()) {
	const idLength = 12 // with weir- and -out, within the 23 characters that every broker takes
	stored := b.store.Session()
	stored.Uplink, stored.NothingToRepeat, stored.UnsentFrom = c.uplink, false, clock.Never
	if stored.ClientID == "" {
		stored.ClientID = "weir-" + strings.ToLower(b.randomText()[:idLength])
	}
	b.store.SetSession(stored)
	u := useOf(c.cfg)
	roles := [...][]mqttio.Role{b.sourceRoles(c.cfg, &u), b.uplinkRoles(c.cfg, &u)}
	b.subscribe(now, b.source, c, roles[message.Broker], c.fed)
	b.subscribe(now, b.uplink, c, roles[message.OutputBroker], nil)
	secure()

	for _, s := range b.sides {
		s.PayloadLimit, s.returnsTo, s.keepsRetained = c.cfg.Limits.Payload, s, u.keepsFor[s.name]
		s.pressure.configure(c.cfg.Limits.Outbox, b, u.feeds[s.name])
		s.Configure(roles[s.name])
		if i := slices.IndexFunc(roles[s.name], func(r mqttio.Role) bool { return r.Will.Topic != "" }); i >= 0 {
			s.presence.moveWill(now, roles[s.name][i].Broker)
		}
		if broker := c.cfg.BrokerOn(s.name); broker != nil {
			s.Sender.Configure(outbound.Settings{Interval: broker.Pace, OutboxLimit: c.cfg.Limits.Outbox})
		}
	}
	if c.cfg.Topology().OneBroker {
		b.uplink.returnsTo = b.source
	}
}

// subscribe sets a side's plan, and what is to be stored of its session. If a role subscribes, it is the first.
func (b *brokers) subscribe(now clock.Steady, s *side, c change, roles []mqttio.Role, fed []string) {
	known := subscription.Session(s.session().Subscriptions)
	if subscriber := s.Subscriber(); subscriber != nil {
		known = subscriber.Session()
	}
	var broker config.Broker
	var left *store.FormerSession
	s.subscribes = len(roles) > 0 && roles[0].Subscribes
	if s.subscribes {
		broker = roles[0].Broker
	}
	if !s.subscribes { // a clean login ends the session
		known = subscription.Session{}
	} else if known.Name != sessionName(&broker) {
		left = b.leaveSession(now, s, c, &known)
		known = subscription.Session{Name: sessionName(&broker), Filters: known.Filters, Tagged: known.Tagged, Outdated: known.Outdated}
	}
	s.handover.configure(now, broker, left)
	plan := planFor(c.cfg, s.name, fed)
	s.Subscribe(known, plan, newlyRetained(c.old, c.cfg, s.name))
	planned := s.Subscriber().Session()
	known.Retired, known.Tagged, known.Outdated = planned.Retired, planned.Tagged, planned.Outdated
	s.storeSubscriptions(plan.Foresee(known))
}

// leaveSession returns the session if it is to be drained, and warns if what it has queued is out of reach.
func (b *brokers) leaveSession(now clock.Steady, s *side, c change, known *subscription.Session) *store.FormerSession {
	warn := func(reason string) {
		b.log.Warn(leftBehind, zap.String("session", known.Name), zap.String("reason", reason))
	}
	switch was := s.handover.broker; {
	case known.Name == "" || len(known.Filters) == 0 || !c.cfg.State.Enabled:
	case c.old == nil:
		warn("client_id, username or url has changed since the last run; change a client_id by a reload instead")
	case s.SubscriberStatus(now).SharesID:
		warn(anotherClient)
	default:
		return &store.FormerSession{Address: was.Address.String(), ClientID: was.ClientID, Filters: known.Filters, Tagged: slices.Concat(known.Tagged, known.Outdated)}
	}
	return nil
}

func (s *side) storeSubscriptions(session subscription.Session) {
	s.changeSession(func(stored *store.SideSession) { stored.Subscriptions = store.Subscriptions(session) })
}

func (b *brokers) either(holds func(*side) bool) bool { return holds(b.source) || holds(b.uplink) }

func (b *brokers) receive(now clock.Steady) {
	for _, s := range b.sides {
		s.Receive(now)
		s.handover.receive(now)
		s.echoes.now = now
	}
}

func (b *brokers) flush(now clock.Steady) {
	b.source.Flush(now)
	b.uplink.Flush(now)
}

func (b *brokers) maintain(now clock.Steady) {
	for _, s := range b.sides {
		if session := s.Maintain(now); session != nil && s.subscribes {
			s.storeSubscriptions(*session)
		}
	}
}

func (b *brokers) holdOutput(hold bool) {
	b.source.HoldOutput(hold)
	b.uplink.HoldOutput(hold)
}
