package mqttio

import (
	"errors"
	"time"

	"weir/message/clock"
	"weir/mqttio/conn"
	"weir/mqttio/liveness"
	"weir/mqttio/packet"
	"weir/mqttio/subscription"
)

const (
	// loginTimeout bounds a dial, and again the answer to a login.
	loginTimeout = 20 * time.Second
	// Before it disconnects, a client waits finishTimeout for what is under way, and then closeTimeout for the broker to close.
	finishTimeout, closeTimeout = 5 * time.Second, 2 * time.Second
	// maxKeepAlive is about the most that MQTT can express.
	maxKeepAlive = 18 * time.Hour
)

// state is where a client is in the life of a connection. Each may also end in down.
type state uint8

const (
	down state = iota
	dialling
	loggingIn
	up
	// finishing publishes nothing more, and waits for answers and for its input to be acknowledged.
	finishing
	// disconnected has said so, and lets the broker close first. Closing a socket with unread
	// input resets it, and the broker may then drop the last acknowledgements.
	disconnected
)

// client drives one connection after another, for one role.
type client struct {
	side *Side
	// role is in force, and wanted is what it is to become, or nil if the client is to end.
	role    Role
	wanted  *Role
	health  health
	charges charges
	// keepAlive is longer than the configured one after a large message has outlasted that.
	keepAlive time.Duration

	state state
	// since is when the state began.
	since clock.Steady
	// These belong to the present connection. The subscriber is nil if it takes no input.
	link          Link
	terms         *packet.Terms
	subscriber    *subscription.Subscriber
	watchdog      liveness.Watchdog
	connected     clock.Steady
	lastPublished clock.Steady
	reading       bool
}

func newClient(side *Side, role Role) *client {
	giveUp := func(cause error) bool { return side.giveUp != nil && side.giveUp(cause) }
	c := &client{side: side, health: newHealth(role.Name, giveUp)}
	c.assume(role)
	return c
}

func (c *client) assume(role Role) {
	c.role, c.keepAlive = role, role.Broker.KeepAlive
	c.health.setBroker(&role.Broker, c.side.Log)
}

func (c *client) become(now clock.Steady, next state) {
	c.state, c.since, c.side.changed = next, now, true
}

func (c *client) outdated() bool { return c.wanted == nil || *c.wanted != c.role }

func (c *client) isLeaving() bool { return c.state > up || (c.state == up && c.outdated()) }

func (c *client) logins() *liveness.Logins { return c.side.loginsOf(c.role.Broker.ClientID) }

func (c *client) dialIfDue(now clock.Steady) {
	if c.state != down {
		return
	}
	if c.outdated() {
		c.assume(*c.wanted)
	}
	c.followBudget(now)
	if now >= c.dialFrom() {
		c.link = c.side.Dial(c.role.Broker)
		c.become(now, dialling)
		c.readMeter()
	}
}

func (c *client) send(now clock.Steady, packets ...packet.Packet) {
	for i := 0; i < len(packets) && c.link != nil; i++ {
		p := &packets[i]
		size, err := c.link.Send(p)
		if err != nil {
			c.end(now, err)
			return
		}
		c.health.current.Sent += uint64(size)
		c.watchdog.Sent(now, p, size)
		c.meterSent(p)
		if p.Kind == packet.Ping && c.subscriber != nil {
			c.side.Inbox.Pinged(now)
		}
	}
}

func (c *client) publish(now clock.Steady) {
	if c.state != up && c.state != finishing {
		return
	}
	sender := c.side.Sender
	if sender.AwaitsWriting() && c.link.Written() {
		sender.Written(now)
	}
	// Subscribing comes first and alone, so that it is clear what a broker closes the connection on.
	held := c.isLeaving() || c.side.holdOutput || (c.subscriber != nil && !c.subscriber.Listening())
	out := sender.Poll(now, held)
	if len(out) > 0 {
		c.lastPublished = now
	}
	c.send(now, out...)
	clear(out)
}

func (c *client) maintain(now clock.Steady) {
	switch {
	case c.state == down:
		return
	case c.state < up && c.outdated():
		c.close(now)
	case (c.state < up || c.state == disconnected) && now >= c.deadline():
		c.end(now, conn.ErrNoAnswer)
	case c.state == up:
		c.keepUp(now)
	}
	if c.state == finishing && (c.finished() || now >= c.since.Add(finishTimeout)) {
		c.disconnect(now)
	}
	if c.link != nil && c.state != dialling {
		c.flush(now)
	}
	if c.link != nil && c.state != dialling {
		c.listen()
	}
}

func (c *client) keepUp(now clock.Steady) {
	if !c.reading {
		c.watchdog.NotReading(now)
	}
	ping, dead := c.watchdog.Poll(now)
	if dead {
		c.link.Discard()
		c.end(now, conn.ErrNoAnswer)
		return
	}
	if c.isOutOfBudget() {
		c.leaveForBudget(now)
		return
	}
	if c.subscriber != nil && now >= c.renewal() {
		c.renew(now)
		return
	}
	if c.outdated() || c.givesUpOnOutput(now) {
		c.become(now, finishing)
		return
	}
	if c.subscriber != nil {
		c.subscribe(now)
	}
	if ping || (c.subscriber != nil && c.side.wantsPing()) {
		c.send(now, packet.Packet{Kind: packet.Ping})
	}
}

// renewal returns when input needs a new connection. That is never before Weir may log in again.
func (c *client) renewal() clock.Steady {
	return max(min(c.subscriber.PeekEndsBy(), c.side.Inbox.ResendBy()), c.logins().Next())
}

func (c *client) renew(now clock.Steady) {
	behindReplays := now >= c.subscriber.PeekEndsBy()
	c.subscriber.Renew()
	if behindReplays { // so are all answers, and there is no point in finishing
		c.end(now, errLongReplay)
		return
	}
	c.health.log.Info("reconnecting, so that the broker sends again what a pause or a flood at QoS 0 may have kept from Weir")
	c.become(now, finishing)
}

// leaveForBudget leaves further input with the broker, since even acknowledging it would cost.
func (c *client) leaveForBudget(now clock.Steady) {
	if c.subscriber != nil {
		c.side.Inbox.PassOver()
	}
	c.become(now, finishing)
}

func (c *client) givesUpOnOutput(now clock.Steady) bool {
	losesInput := c.role.Subscribes && !c.role.Persistent
	if sender := c.side.Sender; c.role.Publishes && (sender.OutOfIDs() || (sender.IgnoresAll() && !losesInput)) {
		c.health.complain(now, "the broker does not answer publishes; reconnecting")
		return true
	}
	return false
}

func (c *client) subscribe(now clock.Steady) {
	wasListening := c.subscriber.Listening()
	out, unanswered := c.subscriber.Poll(now, c.side.Inbox.CaughtUp())
	c.side.Inbox.Cue(c.subscriber.TakeCues())
	c.side.changed = c.side.changed || c.subscriber.Listening() != wasListening
	c.send(now, out...)
	if unanswered {
		c.health.complain(now, "the broker does not answer a subscription; reconnecting")
		c.become(now, finishing)
	}
	if c.subscriber == nil {
		return
	}
	news := c.subscriber.TakeNews()
	c.health.tellOfSubscriptions(now, &news)
	if news.Session != nil {
		c.side.settled, c.side.changed = news.Session, true
	}
}

func (c *client) finished() bool {
	return (!c.role.Publishes || c.side.Sender.Idle()) && (c.subscriber == nil || c.side.Inbox.Settled())
}

// disconnect pings first. The answer shows that the acknowledgements have arrived, and so that nothing will be resent.
func (c *client) disconnect(now clock.Steady) {
	if c.subscriber != nil {
		c.send(now, packet.Packet{Kind: packet.Ping})
	}
	if c.subscriber != nil && c.subscriber == c.side.subscriber { // the same session goes on
		c.side.Inbox.PassOver()
	}
	// After a Disconnect the broker forgets the will, and a login with other settings may never work.
	mayStayAway := c.wanted == nil || c.wanted.Broker != c.role.Broker || c.wanted.Will.Topic != c.role.Will.Topic || c.isOutOfBudget()
	if will := c.role.Will; will.Topic != "" && c.link != nil && mayStayAway {
		farewell := packet.Packet{Kind: packet.Publish}
		farewell.Topic, farewell.Payload, farewell.Retained = will.Topic, will.Payload, true
		if c.side.Sender.HasRoom() {
			farewell.QoS, farewell.ID = 1, c.terms.IDs.Take()
		}
		c.send(now, farewell)
	}
	c.send(now, packet.Packet{Kind: packet.Disconnect})
	if c.link != nil {
		c.become(now, disconnected)
	}
}

// listen tells the link what to expect next, unless input is to stay unread.
func (c *client) listen() {
	expected := conn.Expectation{PayloadLimit: c.side.PayloadLimit, Answers: c.watchdog.Awaited()}
	if c.state != up {
		expected.Answers = 1
	}
	if c.subscriber != nil {
		awaitsAnswer := c.state != up || !c.subscriber.Settled() || (c.role.Publishes && !c.side.Sender.Idle())
		if !c.reading && !c.side.Inbox.WantsInput(awaitsAnswer) {
			return
		}
		expected.Messages, expected.Bytes = c.side.Inbox.Room()
	}
	c.reading = true
	c.link.Listen(expected)
}

func (c *client) deadline() clock.Steady {
	switch c.state {
	case down:
		return c.dialFrom()
	case dialling, loggingIn:
		return c.since.Add(loginTimeout)
	case disconnected:
		return c.since.Add(closeTimeout)
	}
	deadline := c.since.Add(finishTimeout)
	if c.state == up {
		deadline = c.watchdog.Deadline()
	}
	if c.state == up && c.subscriber != nil {
		deadline = min(deadline, c.subscriber.Deadline(), c.renewal())
	}
	if !c.role.Publishes {
		return deadline
	}
	if c.side.Sender.AwaitsWriting() && c.link.Written() {
		return 0
	}
	return min(deadline, c.side.Sender.Deadline())
}

// end draws the conclusions from a connection that is of no more use.
func (c *client) end(now clock.Steady, cause error) {
	const busyWithin = 100 * time.Millisecond // how soon after a QoS 0 publish a close may be the answer to it
	was := c.state
	if was < up {
		if _, refused := errors.AsType[conn.LoginRefusal](cause); refused {
			c.keepAlive = c.role.Broker.KeepAlive
		}
		c.close(now)
		c.logins().Failed(now)
		if c.role.Subscribes {
			c.side.subscriber.NoteOutage()
		}
		c.health.failedToConnect(now, cause)
		return
	}
	overran := c.watchdog.Overran(now)
	if overran {
		c.keepAlive = min(2*c.keepAlive, maxKeepAlive)
	} else {
		c.keepAlive = c.role.Broker.KeepAlive
	}
	var refusal *packet.Reason
	if hangup, ok := errors.AsType[*conn.Hangup](cause); ok && hangup.MayRefuse() && !overran && was != disconnected {
		refusal = &hangup.Reason
	}
	publishing, explained := now.Sub(c.lastPublished) < busyWithin, false
	if c.role.Publishes {
		publishing = publishing || !c.side.Sender.Idle()
		explained = c.side.Sender.Disconnect(now, refusal)
	}
	if c.subscriber != nil {
		if _, hungUp := errors.AsType[*conn.Hangup](cause); hungUp && was == up && !explained {
			c.subscriber.NoteOutage()
		}
		explained = c.subscriber.Disconnect(now, refusal != nil, publishing) || explained
		c.side.Inbox.Cue(c.subscriber.TakeCues())
		c.side.Inbox.Disconnect()
	}
	c.close(now)
	if was == disconnected || errors.Is(cause, errBudgetSpent) {
		c.health.left()
	} else {
		c.health.lost(now, cause, now.Sub(c.connected), explained, c.side.ExpectsTakeover)
	}
}

func (c *client) close(now clock.Steady) {
	c.meterEnd(now)
	c.link.Close()
	c.health.current.Login = 0
	c.link, c.terms, c.subscriber, c.reading, c.watchdog = nil, nil, nil, false, liveness.Watchdog{}
	c.become(now, down)
}
