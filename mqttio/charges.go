package mqttio

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"weir/budget"
	"weir/message/clock"
	"weir/mqttio/packet"
)

var errBudgetSpent = errors.New("the budget is spent, so Weir stays away until the next period")

// meteredWindow is how many messages an MQTT 5 broker may send unasked. A whole backlog could cost more than a period has, each time anew.
const meteredWindow = 10

// charges is a client's part in the meter.
type charges struct {
	// counted is what the present connection has been billed, and login the part of that for getting in.
	counted, login int64
	// underWay is what it is committed to, and unsent the part of that which hanging up would save.
	underWay, unsent int64
	// flood is the messages that have come down in quick succession, and lastQueued when the latest came that needs an acknowledgement.
	flood      flood
	lastQueued clock.Steady
	// unread says that packets have been sent since the meter was read.
	unread bool
	// wasBrief says that the broker or the network has soon closed the last connection.
	wasBrief bool
}

// flood is messages that have come without a pause, until last.
type flood struct {
	messages, cost int64
	last           clock.Steady
}

// next adds a message, and returns what may still come after Weir has begun to leave. That is two of the broker's windows at most, which are 20 on Mosquitto.
func (f *flood) next(now clock.Steady, cost int64) (toCome int64) {
	const pause, twoWindows = 200 * time.Millisecond, 40
	if now.Sub(f.last) > pause {
		*f = flood{}
	}
	toCome = f.cost * twoWindows / max(f.messages, twoWindows)
	*f = flood{f.messages + 1, f.cost + cost, now}
	return toCome
}

// account is nil unless the client's connection counts.
func (c *client) account() *budget.Account {
	if c.role.Metered == 0 || c.role.Metered != c.side.Meter.Unit() { // it is about to end
		return nil
	}
	return c.side.Meter.Account
}

// meterSent takes each packet to the broker.
func (c *client) meterSent(p *packet.Packet) {
	c.charges.unread = true
	switch a := c.account(); {
	case a == nil:
	case a.Unit == budget.Messages && p.Kind == packet.Publish:
		a.Spend(a.Units(len(p.Payload)))
	case a.Unit == budget.Bytes && p.Kind == packet.Ping && c.watchdog.Awaited() == 1: // others share their packets
		a.NotePings(a.Ping())
	}
}

// meterArrival takes each message from the broker. Under a flood Weir must leave early.
func (c *client) meterArrival(now clock.Steady, p *packet.Packet) {
	a, ch := c.account(), &c.charges
	if a == nil {
		return
	}
	payload := len(p.Payload)
	if p.Details != nil {
		payload = p.PayloadSize
	}
	cost := a.Cost(len(p.Topic)+payload, payload, p.QoS)
	if a.Unit == budget.Messages {
		a.Spend(cost)
	}
	if !a.Covers(ch.flood.next(now, cost)) {
		a.Exhaust()
	}
	if p.QoS > 0 {
		ch.lastQueued = now
	}
}

// readMeter brings the account up to date with the link.
func (c *client) readMeter() {
	a, m := c.account(), c.side.Meter
	if a == nil {
		c.setUnderWay(0)
		return
	}
	if c.role.Publishes {
		m.admitted = 0
	}
	c.charges.unread = false
	if a.Unit == budget.Bytes && c.link != nil {
		bill := c.link.Bill()
		a.Spend(max(0, bill.Counted-c.charges.counted))
		c.charges.counted = max(c.charges.counted, bill.Counted)
		c.charges.unsent = a.Write(bill.Waiting)
		underWay := c.charges.unsent + c.answersCost(a)
		if c.state < up {
			underWay = max(underWay, a.LoginCost()-bill.Counted)
		}
		c.setUnderWay(underWay)
	}
	m.Secure()
}

// answersCost errs high, since the link may have been billed for some that the client has yet to take.
func (c *client) answersCost(a *budget.Account) int64 {
	packets := c.watchdog.Awaited()
	if c.role.Publishes {
		packets += 2 * c.side.Sender.Unfinished() // each may need a release, and its answer
	}
	return int64(packets) * a.Answer()
}

func (c *client) setUnderWay(amount int64) {
	if amount != c.charges.underWay {
		c.side.Meter.underWay += amount - c.charges.underWay
		c.charges.underWay = amount
	}
}

// flush lets what was sent leave, if the budget covers it. If commands have overdrawn that, Weir
// still acknowledges them as it leaves. They would otherwise come, and run, again in every period.
func (c *client) flush(now clock.Steady) {
	if c.charges.unread {
		c.readMeter()
	}
	if a := c.account(); a != nil && !a.Covers(c.charges.unsent+a.Closing()) {
		a.Exhaust()
		if c.charges.lastQueued == 0 || now.Sub(c.charges.lastQueued) > finishTimeout {
			c.link.Discard()
			c.end(now, errBudgetSpent)
			return
		}
	}
	c.link.Flush()
}

func (c *client) isOutOfBudget() bool {
	a := c.account()
	return a != nil && a.State() == budget.Exhausted
}

// dialFrom returns the earliest time for the next connection.
func (c *client) dialFrom() clock.Steady {
	if a := c.account(); a != nil {
		return max(c.logins().Next(), a.ConnectFrom())
	}
	return c.logins().Next()
}

// followBudget is for a client that is down.
func (c *client) followBudget(now clock.Steady) {
	switch a := c.account(); {
	case a == nil:
	case !a.CanConnect():
		a.Exhaust()
		c.health.current.Problem = errBudgetSpent.Error()
	case a.ConnectFrom() > now.Add(time.Minute):
		if c.health.claim(now, "budget", a.ConnectFrom().Sub(now)) {
			c.health.log.Warn("failed connections have used their share of the budget, so the next attempt waits", zap.Duration("for", a.ConnectFrom().Sub(now).Truncate(time.Second)))
		}
	}
}

// meterHandshake notes what the login costs. By the time of its answer, a backlog may have been billed too.
func (c *client) meterHandshake() {
	if a := c.account(); a != nil && a.Unit == budget.Bytes {
		c.readMeter()
		c.charges.login = c.charges.counted + 2*a.Ping() // for the login and its answer
	}
}

func (c *client) meterWelcome() {
	if a := c.account(); a != nil {
		a.NoteLogin(c.charges.login)
	}
}

// meterEnd comes just before the link is closed. One brief connection may be a mere cut, but a second has failed.
func (c *client) meterEnd(now clock.Steady) {
	c.readMeter()
	if a := c.account(); a != nil && a.Unit == budget.Bytes {
		closing := a.Closing()
		if c.charges.counted == 0 { // no packet has left
			closing = 0
		}
		a.Spend(closing + c.answersCost(a)) // those may still come
		isBrief := c.state == up && a.IsBrief(now.Sub(c.connected))
		if c.state < up {
			a.NoteFailure(c.charges.counted + closing)
		} else if isBrief && c.charges.wasBrief {
			a.NoteFailure(c.charges.login + closing)
		}
		c.charges.wasBrief = isBrief
	}
	c.setUnderWay(0)
	c.charges = charges{wasBrief: c.charges.wasBrief}
}
