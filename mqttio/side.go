// Package mqttio keeps Weir connected to brokers. A Side is one broker, with its session, its input and its
// output. The rules are pure state machines in the packages below; this one drives them, and connects
// them to links. Only Listen reads a clock or waits, so the simulator runs all the rest.
//
// Weir owns the session itself, and uses paho only for the wire format. Paho's clients fail on a topic
// that is not UTF-8, and cannot skip one oversized payload. Their pings time out while input is paused.
// They choose packet ids, though some brokers share those between the directions. And they cannot run
// on a simulated clock.
package mqttio

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/zap"

	"weir/budget"
	"weir/message/clock"
	"weir/mqttio/conn"
	"weir/mqttio/inbound"
	"weir/mqttio/liveness"
	"weir/mqttio/outbound"
	"weir/mqttio/packet"
	"weir/mqttio/subscription"
)

// Broker says how to reach a broker.
type Broker = conn.Broker

// Link is one connection. conn.Conn is the real one, and documents the methods.
type Link interface {
	Receive() conn.Arrival
	Listen(conn.Expectation)
	Send(*packet.Packet) (size int, err error)
	Flush()
	Written() bool
	KeepAlive(time.Duration)
	Bill() conn.Bill
	Discard()
	Close()
}

// Role is what one client of a broker is for. If it changes, the client reconnects.
type Role struct {
	// Name is as in the log and in metrics.
	Name string
	// Broker must have a ClientID.
	Broker                Broker
	Subscribes, Publishes bool
	// Persistent asks the broker to keep the session while the client is away.
	Persistent bool
	// Metered, unless zero, is what the budget of the side's Meter counts of the connection.
	Metered budget.Unit
	// Will is also published when the client leaves the broker for good.
	Will packet.Will
}

// Login is one that a broker has accepted.
type Login struct{ Subscribes, Publishes, SessionPresent bool }

// Side is one broker. Its owner sets the exported fields, and calls Configure and, if a role subscribes,
// Subscribe. In each turn it then calls, in this order:
//
//  1. Receive, and then takes from the Inbox and adds to the queues;
//  2. Publish, and then writes its state;
//  3. Flush, and then syncs if acknowledgements are due;
//  4. Acknowledge, if all that was taken is safe;
//  5. Maintain.
//
// The next turn is due when a link has news, and by the Deadline.
type Side struct {
	// Inbox is nil unless Weir takes from this broker, and Sender unless it can publish there.
	Inbox  *inbound.Inbox
	Sender *outbound.Sender
	// Meter is needed only for a role that is Metered.
	Meter *Meter
	Dial  func(Broker) Link
	Log   *zap.Logger
	// PayloadLimit is limits.payload.
	PayloadLimit int64
	// ConfirmsPromptly is as in conn. Without it, acknowledgements never wait.
	ConfirmsPromptly bool
	// ExpectsTakeover says that Weir itself may be logging in to the same session.
	ExpectsTakeover bool

	subscriber *subscription.Subscriber
	// settled is set from when the subscriptions have settled until the end of Maintain.
	settled *subscription.Session
	clients []*client
	// logins are by client id, so that they outlast a reload.
	logins     map[string]*liveness.Logins
	accepted   []Login
	demand     Demand
	holdOutput bool
	answered   clock.Steady
	// changed says that a client or its subscriptions have changed state in this turn.
	changed bool
	giveUp  func(error) bool
	// scratch holds packets on their way to a link.
	scratch []packet.Packet
}

// Configure has the side keep a client for each role, and no other. At most one may subscribe, and one publish.
func (s *Side) Configure(roles []Role) {
	s.changed = true
	for _, c := range s.clients {
		c.wanted = nil
	}
	for _, role := range roles {
		if role.Subscribes {
			s.Inbox.SetAckBatch(role.Broker.AckBatch)
		}
		role.Broker.AckBatch, role.Broker.Pace = 0, 0 // these need no new connection
		at := slices.IndexFunc(s.clients, func(c *client) bool { return c.role.Name == role.Name })
		if at < 0 {
			at, s.clients = len(s.clients), append(s.clients, newClient(s, role))
		}
		s.clients[at].wanted = &role
	}
}

// Former returns a side for a session that this one's has replaced. The two count their logins together.
func (s *Side) Former(clientID string) *Side {
	s.loginsOf(clientID).Reachable()
	return &Side{Inbox: s.Inbox.Former(), Meter: s.Meter, Dial: s.Dial, Log: s.Log, PayloadLimit: s.PayloadLimit, logins: s.logins}
}

func (s *Side) loginsOf(clientID string) *liveness.Logins {
	if s.logins == nil {
		s.logins = map[string]*liveness.Logins{}
	}
	if s.logins[clientID] == nil {
		s.logins[clientID] = &liveness.Logins{Spread: float64(xxhash.Sum64String(clientID)%1000) / 1000}
	}
	return s.logins[clientID]
}

// Subscribe sets the plan for a session. Replays are the filters whose retained messages are newly needed.
func (s *Side) Subscribe(known subscription.Session, plan subscription.Plan, replays []string) {
	if s.subscriber == nil || s.subscriber.Session().Name != known.Name {
		s.subscriber = subscription.New(known)
	}
	s.subscriber.Subscribe(plan, replays)
	s.Inbox.Cue(s.subscriber.TakeCues())
}

// Subscriber is nil before the first Subscribe.
func (s *Side) Subscriber() *subscription.Subscriber { return s.subscriber }

// Demand is what back-pressure asks of input.
type Demand struct {
	// Paused says that the owner takes none for now, and Waiting that it takes none for a moment.
	Paused, Waiting bool
	// AcknowledgeAtOnce says that something waits for acknowledgements, so that they should not wait for more input.
	AcknowledgeAtOnce bool
	// CatchUpFrom, unless zero, asks to find out when the broker has no backlog, from that time on. Inbox.CaughtUp gives the answer.
	CatchUpFrom clock.Steady
}

// SetDemand holds until the next call.
func (s *Side) SetDemand(demand Demand) {
	s.demand = demand
	s.Inbox.SetPaused(demand.Paused, demand.Waiting)
}

func (s *Side) needsCatchUp() bool {
	return s.Inbox.CaughtUp() < max(s.demand.CatchUpFrom, s.subscriber.NeedsCatchUp(), s.Inbox.NeedsCatchUp())
}

func (s *Side) wantsPing() bool {
	return s.Inbox.WantsPing() || (s.needsCatchUp() && s.Inbox.CanCatchUp())
}

// Ping sends one on the subscriber's connection, if that is up.
func (s *Side) Ping(now clock.Steady) {
	for _, c := range s.clients {
		if c.role.Subscribes && c.state == up {
			c.send(now, packet.Packet{Kind: packet.Ping})
		}
	}
}

// Answered returns when the last ping was sent that the broker has answered on such a connection.
func (s *Side) Answered() clock.Steady { return s.answered }

// HoldOutput lets no further message leave, or lets them again.
func (s *Side) HoldOutput(hold bool) { s.holdOutput, s.changed = hold, true }

// Receive takes what the links have read.
func (s *Side) Receive(now clock.Steady) {
	s.changed = false
	for _, c := range s.clients {
		c.receive(now)
	}
}

// Publish readies as much output as may leave, and returns what the sender has to tell.
func (s *Side) Publish(now clock.Steady) (events []outbound.Event) {
	if !s.Sender.Connected() {
		s.Sender.DropExpired(now)
	}
	for _, c := range s.clients {
		if c.role.Publishes {
			c.publish(now)
			news := s.Sender.TakeEvents()
			for i := range news {
				c.health.tellOfOutput(now, &news[i])
			}
			events = append(events, news...)
		}
	}
	return events
}

// Flush lets what is readied leave.
func (s *Side) Flush(now clock.Steady) {
	for _, c := range s.clients {
		if c.link != nil {
			c.flush(now)
		}
	}
}

// AcknowledgeBy returns when Acknowledge is due.
func (s *Side) AcknowledgeBy() clock.Steady {
	if !s.Inbox.Owes() {
		return clock.Never
	}
	if !s.ConfirmsPromptly || s.demand.AcknowledgeAtOnce || s.needsCatchUp() || slices.ContainsFunc(s.clients, (*client).isLeaving) {
		return 0
	}
	return s.Inbox.AcknowledgeBy()
}

// Acknowledge tells the broker that all that was taken is safe.
func (s *Side) Acknowledge(now clock.Steady) {
	s.scratch = s.Inbox.Acknowledge(now, s.scratch[:0])
	for _, c := range s.clients {
		if c.role.Subscribes && (c.state == up || c.state == finishing) {
			c.send(now, s.scratch...)
		}
	}
}

// Maintain connects, subscribes, pings and disconnects as is due, and lets the links read on.
// It returns the session to store each time that the subscriptions have settled, and else nil.
func (s *Side) Maintain(now clock.Steady) (settled *subscription.Session) {
	s.settled = nil
	for _, c := range s.clients {
		c.maintain(now)
		c.health.follow(now)
	}
	before := len(s.clients)
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool { return c.state == down && c.wanted == nil })
	s.changed = s.changed || len(s.clients) < before
	// Dial only once the old connections have closed: a broker cuts off the older of two with one id.
	if !slices.ContainsFunc(s.clients, (*client).isLeaving) {
		for _, c := range s.clients {
			c.dialIfDue(now)
		}
	}
	return s.settled
}

// Deadline returns when the next turn is due, acknowledgements aside.
func (s *Side) Deadline() clock.Steady {
	if s.changed {
		return 0
	}
	deadline, waits := clock.Never, slices.ContainsFunc(s.clients, (*client).isLeaving)
	if s.Sender != nil && !s.Sender.Connected() {
		deadline = s.Sender.Deadline()
	}
	for _, c := range s.clients {
		if c.state != down || !waits {
			deadline = min(deadline, c.deadline())
		}
	}
	return deadline
}

// Changed reports whether this turn, from Receive on, has changed the state of a client or of its subscriptions.
func (s *Side) Changed() bool { return s.changed }

// Closed reports whether the side has no client left.
func (s *Side) Closed() bool { return len(s.clients) == 0 }

// TakeLogins returns those since the last call.
func (s *Side) TakeLogins() []Login {
	logins := s.accepted
	s.accepted = nil
	return logins
}

// Connected reports whether each client is logged in.
func (s *Side) Connected() bool {
	return !slices.ContainsFunc(s.clients, func(c *client) bool { return c.state < up })
}

// Healthy reports whether each client does all that it should.
func (s *Side) Healthy() bool {
	return !slices.ContainsFunc(s.clients, func(c *client) bool { return c.health.current.Problem != "" })
}

// Status returns that of each client.
func (s *Side) Status(now clock.Steady) (all []Status) {
	for _, c := range s.clients {
		status := c.health.status(now)
		status.OutOfBudget = c.isOutOfBudget()
		all = append(all, status)
	}
	return all
}

// SubscriberStatus returns that of the client which subscribes, if there is one.
func (s *Side) SubscriberStatus(now clock.Steady) Status {
	for _, c := range s.clients {
		if c.role.Subscribes {
			return c.health.status(now)
		}
	}
	return Status{}
}
