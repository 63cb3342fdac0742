package daemon

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/message/topic"
	"weir/mqttio"
	"weir/processor"
)

// connections are the daemon's MQTT clients. Each is nil while it is not needed.
type connections struct {
	subscriber *client[*mqttio.Subscriber]
	// publisher drains the outbox of broker, and uplink that of output_broker.
	publisher, uplink *client[*mqttio.Publisher]

	// filters is what the subscriber should be subscribed to, and stale says that
	// the stored session lists more.
	filters []string
	stale   bool
}

type runner interface {
	Run(ctx context.Context)
	Status() mqttio.Status
}

// client is a subscriber or publisher on its own goroutine.
type client[R runner] struct {
	runner R
	purpose
	cancel context.CancelFunc
	done   chan struct{}
}

// purpose is all that a client is made from; it must be replaced when this changes.
type purpose struct {
	broker config.Broker
	id     string
	// paced says that what it publishes may come back to the subscriber.
	paced bool
}

func start[R runner](r R, p purpose) *client[R] {
	ctx, cancel := context.WithCancel(context.Background())
	c := &client[R]{runner: r, purpose: p, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		r.Run(ctx)
	}()
	return c
}

// stop disconnects the clients side by side. Any may be nil.
func stop[R runner](clients ...*client[R]) {
	clients = slices.DeleteFunc(clients, func(c *client[R]) bool { return c == nil })
	for _, c := range clients {
		c.cancel()
	}
	for _, c := range clients {
		<-c.done
	}
}

// connect brings the clients into line with the configuration.
func (d *daemon) connect(now clock.Instant) {
	cfg := d.config
	subscriptions := d.planSession()
	var uplink, publisher *purpose
	if output := cfg.OutputBroker; output != nil {
		uplink = &purpose{*output, d.clientID(output, "-up"), cfg.OutputReturns()}
	}
	d.replace(&d.uplink, uplink, d.store.Outbox(store.Output), "output")
	// The broker must not learn of an id or a filter that a crash would make Weir forget.
	d.commit(now, store.Everything)
	d.sync(now.Steady)

	id := d.clientID(&cfg.Broker, "")
	if d.subscriber == nil {
		subscriber := mqttio.NewSubscriber(d.endpoint(cfg.Broker, id, cfg.State.Enabled), d.inbox, d.log.With(zap.String("role", "subscriber")))
		subscriber.Subscribe(subscriptions)
		d.subscriber = start(subscriber, purpose{broker: cfg.Broker, id: id})
	} else {
		d.subscriber.runner.Subscribe(subscriptions) // even if unchanged: a new gate needs its retained value
	}
	if waiting, _ := d.store.Outbox(store.Broker).Size(); uplink == nil || waiting > 0 || slices.ContainsFunc(cfg.Pipelines, hasSideOutput) {
		publisher = &purpose{cfg.Broker, id + "-out", true}
	}
	d.replace(&d.publisher, publisher, d.store.Outbox(store.Broker), "publisher")
}

func hasSideOutput(p processor.Spec) bool { return len(p.BlockedTo)+len(p.ErrorsTo) > 0 }

func (d *daemon) clientID(broker *config.Broker, suffixIfGenerated string) string {
	if broker.ClientID != "" {
		return broker.ClientID
	}
	return d.store.Session().ClientID + suffixIfGenerated
}

func (d *daemon) endpoint(broker config.Broker, id string, persistent bool) mqttio.Endpoint {
	return mqttio.Endpoint{Broker: broker, ClientID: id, Persistent: persistent, Now: d.clock.Steady}
}

// replace makes *current serve the purpose, or be nil if that is.
func (d *daemon) replace(current **client[*mqttio.Publisher], p *purpose, outbox *store.Outbox, role string) {
	if *current != nil && p != nil && (*current).purpose == *p {
		return
	}
	stop(*current)
	if *current = nil; p == nil {
		return
	}
	var echoes *mqttio.Echoes
	if p.paced {
		echoes = d.inbox.Echoes()
	}
	*current = start(mqttio.NewPublisher(d.endpoint(p.broker, p.id, false), outbox, echoes, d.log.With(zap.String("role", role))), *p)
}

// planSession sets the session to store. It lists the old filters too, until the broker has dropped them.
func (d *daemon) planSession() mqttio.Subscriptions {
	const idLength = 12 // with weir- and -out, within the 23 characters that every broker takes
	var filters []string
	for i := range d.config.Pipelines {
		filters = append(filters, d.config.Pipelines[i].Filters()...)
	}
	d.filters = topic.Disjoint(filters)
	session := d.store.Session()
	if session.ClientID == "" {
		session.ClientID = "weir-" + strings.ToLower(rand.Text()[:idLength])
	}
	stale := slices.DeleteFunc(slices.Clone(session.Filters), func(f string) bool { return slices.Contains(d.filters, f) })
	session.Filters, d.stale = slices.Concat(d.filters, stale), len(stale) > 0
	d.store.SetSession(session)
	return mqttio.Subscriptions{Wanted: d.filters, Stale: stale}
}

func (d *daemon) forgetStaleFilters() {
	if d.stale && d.subscriber != nil && d.subscriber.runner.UpToDate() {
		d.store.SetSession(store.Session{ClientID: d.store.Session().ClientID, Filters: d.filters})
		d.stale = false
	}
}

// dropSubscriber disconnects it with all that was processed acknowledged. Of the
// rest, it processes what the broker will not send again.
func (d *daemon) dropSubscriber(sessionGoesOn bool) {
	d.turn()
	stop(d.subscriber)
	d.subscriber = nil
	now := d.clock.Now()
	rest := slices.Concat(d.backlog, d.inbox.Take(nil))
	for _, in := range rest {
		if in.QoS == 0 || !sessionGoesOn {
			d.process(now, &in)
		}
	}
	d.inbox.Abandon(rest)
	d.backlog = nil
}
