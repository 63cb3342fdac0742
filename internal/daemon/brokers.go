package daemon

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
)

// The roles of clients, as in the log and in metrics.
const (
	roleSubscriber = "subscriber"
	rolePublisher  = "publisher"
	roleOutput     = "output"
)

// purpose is all that a client is made from; it must be replaced when this changes.
type purpose struct {
	role string
	// broker has its client id filled in.
	broker                 config.Broker
	subscribes, persistent bool
	publishes              bool
	destination            destination
	// paced says that what it publishes may come back to the subscriber.
	paced bool
}

// sessionName tells one session on one broker from all others.
func (p *purpose) sessionName() string {
	return fmt.Sprintf("%s %q %q", p.broker.Address, p.broker.Username, p.broker.ClientID)
}

// client is an MQTT client on its own goroutine.
type client struct {
	*mqttio.Client
	purpose
	cancel context.CancelFunc
	done   chan struct{}
}

// brokers keeps the MQTT clients, and the stored session, in line with the configuration.
type brokers struct {
	store *store.Store
	inbox *mqttio.Inbox
	log   *zap.Logger
	now   func() clock.Steady

	clients []*client
	// subscriber is that of the first client, or nil during a stop.
	subscriber *mqttio.Subscriber
}

// purposes returns the clients that cfg needs, the subscriber first.
//
// A broker may allow a login only one session, so that a second connection would wipe out the
// first one's queue. Without a login there are two, which keeps a publish that the broker
// closes the connection on from interrupting input.
func (b *brokers) purposes(cfg *config.Config) []purpose {
	named := func(broker config.Broker, suffixIfGenerated string) config.Broker {
		if broker.ClientID == "" {
			broker.ClientID = b.store.Session().ClientID + suffixIfGenerated
		}
		return broker
	}
	subscriber := purpose{role: roleSubscriber, broker: named(cfg.Broker, ""), subscribes: true, persistent: cfg.State.Enabled}
	publisher := purpose{role: rolePublisher, broker: subscriber.broker, publishes: true, destination: toBroker, paced: true}
	publisher.broker.ClientID += "-out"
	purposes := []purpose{subscriber}
	if waiting, _ := toBroker.size(b.store); cfg.Broker.HasLogin() {
		purposes[0].publishes, purposes[0].destination, purposes[0].paced = true, toBroker, true
	} else if cfg.OutputBroker == nil || waiting > 0 || slices.ContainsFunc(cfg.Pipelines, hasSideOutput) {
		purposes = append(purposes, publisher)
	}
	if output := cfg.OutputBroker; output != nil {
		purposes = append(purposes, purpose{role: roleOutput, broker: named(*output, "-up"), publishes: true, destination: toUplink, paced: cfg.OutputReturns()})
	}
	return purposes
}

func hasSideOutput(p processor.Spec) bool { return len(p.BlockedTo)+len(p.ErrorsTo) > 0 }

// configure puts cfg in force after old, which is nil at the start. It calls secure to have the
// session stored, since the broker must not learn of an id or a filter that a crash would make Weir forget.
func (b *brokers) configure(old, cfg *config.Config, secure func()) {
	const idLength = 12 // with weir- and -out, within the 23 characters that every broker takes
	stored := b.store.Session()
	if stored.Uplink = cfg.OutputBroker != nil; stored.ClientID == "" {
		stored.ClientID = "weir-" + strings.ToLower(rand.Text()[:idLength])
	}
	b.store.SetSession(stored)
	purposes, plan := b.purposes(cfg), planFor(cfg)
	known := mqttio.Session{Name: purposes[0].sessionName(), Filters: stored.Filters}
	if stored.Broker == known.Name {
		known.Granted = stored.Granted
	}
	b.setSession(plan.Foresee(known))
	secure()

	b.keepOnly(purposes)
	clients := make([]*client, len(purposes))
	for i, p := range purposes {
		if at := slices.IndexFunc(b.clients, func(c *client) bool { return c.purpose == p }); at >= 0 {
			clients[i] = b.clients[at]
		} else {
			clients[i] = b.newClient(p, known)
		}
	}
	b.clients, b.subscriber = clients, clients[0].Subscriber
	b.subscriber.Subscribe(plan, newlyRetained(old, cfg))
	b.startAll()
}

// publishOnly starts clients, after a stop, that publish what is left and subscribe to nothing.
func (b *brokers) publishOnly(cfg *config.Config) {
	for _, p := range b.purposes(cfg) {
		if waiting, _ := p.destination.size(b.store); p.publishes && waiting > 0 {
			p.subscribes, p.paced = false, false
			b.clients = append(b.clients, b.newClient(p, mqttio.Session{}))
		}
	}
	b.startAll()
}

func (b *brokers) newClient(p purpose, session mqttio.Session) *client {
	options := mqttio.Options{Broker: p.broker, Persistent: p.persistent, Now: b.now, Log: b.log.With(zap.String("role", p.role))}
	if p.subscribes {
		options.Input = &mqttio.Input{Inbox: b.inbox, Session: session}
	}
	if p.publishes {
		urgent, regular := b.store.Outbox(p.destination[0]), b.store.Outbox(p.destination[1])
		options.Output = &mqttio.Output{Queues: []mqttio.Queue{urgent, regular}, Ready: regular.Ready()}
		if p.paced {
			options.Output.Echoes = b.inbox.Echoes()
		}
	}
	return &client{Client: mqttio.NewClient(options), purpose: p}
}

func (b *brokers) startAll() {
	for _, c := range b.clients {
		if c.done == nil {
			ctx, cancel := context.WithCancel(context.Background())
			c.cancel, c.done = cancel, make(chan struct{})
			go func() {
				defer close(c.done)
				c.Run(ctx)
			}()
		}
	}
}

// keepOnly disconnects the other clients, side by side.
func (b *brokers) keepOnly(purposes []purpose) {
	b.inbox.SetPaused(true) // until the next turn
	var kept, stopping []*client
	for _, c := range b.clients {
		if slices.Contains(purposes, c.purpose) {
			kept = append(kept, c)
		} else {
			c.cancel()
			stopping = append(stopping, c)
		}
	}
	for _, c := range stopping {
		<-c.done
	}
	b.clients = kept
}

func (b *brokers) stop() {
	b.keepOnly(nil)
	b.subscriber = nil
}

func (b *brokers) listening() bool { return b.subscriber != nil && b.subscriber.Listening() }

func (b *brokers) remind(topic string) {
	if b.subscriber != nil {
		b.subscriber.Remind(strings.Clone(topic))
	}
}

// storeSession notes what the broker has granted, for the next commit.
func (b *brokers) storeSession() {
	if b.subscriber == nil {
		return
	}
	if session := b.subscriber.TakeSession(); session != nil {
		b.setSession(*session)
	}
}

func (b *brokers) setSession(session mqttio.Session) {
	stored := b.store.Session()
	stored.Broker, stored.Filters, stored.Granted = session.Name, session.Filters, session.Granted
	b.store.SetSession(stored)
}

// connections may be called from any goroutine.
func connections(clients []*client) (states []admin.Connection) {
	for _, c := range clients {
		states = append(states, admin.Connection{Role: c.role, Status: c.Status()})
	}
	return states
}

func connectionProblem(states []admin.Connection) string {
	for _, c := range states {
		if c.Problem != "" {
			return c.Role + " on " + c.Broker + ": " + c.Problem
		}
	}
	return ""
}
