package mqttio

import (
	"errors"
	"time"

	"weir/budget"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"

	"go.uber.org/zap"
)

var errBudgetSpent = errors.New("the budget is spent, so Weir stays away until the next period")

// meteredWindow is how many messages an MQTT 5 broker may send unasked. A whole backlog could cost more than a period has, each time anew.
const meteredWindow = 10

// Meter charges a side's connections to a budget. The owner advances the account before each turn.
//
// Two checks keep them within it. Each publish must be admitted, at the most that it can cost. And
// nothing at all leaves a client unless the account covers it; if not, the client hangs up.
type Meter struct {
	// Account is nil while there is no budget.
	Account *budget.Account
	// Store makes the account survive a power cut.
	Store func(budget.Saved)

	// underWay is what the clients are committed to and not yet billed for, and admitted what they are about to be.
	underWay, admitted int64
}

// Admit reports whether a message may be published now.
func (m *Meter) Admit(out *message.Outgoing, urgent bool) bool {
	if m.Account == nil {
		return true
	}
	cost := m.costOf(out)
	if !m.Account.Admit(cost, m.underWay+m.admitted, urgent) {
		return false
	}
	m.admitted += cost
	return true
}

// CannotPay reports whether no period could pay for the message.
func (m *Meter) CannotPay(out *message.Outgoing) bool {
	return m.Account != nil && m.costOf(out) > m.Account.Capacity()
}

func (m *Meter) costOf(out *message.Outgoing) int64 {
	return m.Account.Cost(packet.PublishSize(&out.Message, out.QoS), len(out.Payload), out.QoS)
}

// Secure stores the account if what is stored does not cover the spending.
func (m *Meter) Secure() {
	if saved, isDue := m.Account.Credit(m.underWay); isDue {
		m.Store(saved)
	}
}

// charges is a client's part in the meter.
type charges struct {
	// counted is what the present connection has been billed, and login what it had been at the login's answer.
	counted, login int64
	// underWay is what it is committed to, and unsent the part of that which hanging up would save.
	underWay, unsent int64
	// inARow counts the messages that have come in quick succession, until lastArrival.
	inARow      int64
	lastArrival clock.Steady
	// unread says that packets have been sent since the meter was read.
	unread bool
	// wasBrief says that the broker or the network has soon closed the last connection.
	wasBrief bool
}

// account is nil unless the client's connection counts.
func (c *client) account() *budget.Account {
	if !c.role.Metered {
		return nil
	}
	return c.side.Meter.Account
}

// meterSent takes each packet to the broker.
func (c *client) meterSent(p *packet.Packet) {
	c.charges.unread = true
	if a := c.account(); a != nil && a.Unit == budget.Messages && p.Kind == packet.Publish {
		a.Spend(a.Units(len(p.Payload)))
	}
}

// meterArrival takes each message from the broker. Under a flood Weir must leave early, since two more windows can come before it has.
func (c *client) meterArrival(now clock.Steady, p *packet.Packet) {
	const floodGap, twoWindows = time.Second, 40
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
	if now.Sub(ch.lastArrival) > floodGap {
		ch.inARow = 0
	}
	if !a.Covers(min(ch.inARow, twoWindows) * cost) {
		a.Exhaust()
	}
	ch.inARow, ch.lastArrival = ch.inARow+1, now
}

// readMeter brings the account up to date with the link.
func (c *client) readMeter() {
	a, m := c.account(), c.side.Meter
	if a == nil {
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
	c.side.Meter.underWay += amount - c.charges.underWay
	c.charges.underWay = amount
}

// flush lets what was sent leave, if the budget covers it.
func (c *client) flush(now clock.Steady) {
	if c.charges.unread {
		c.readMeter()
	}
	if a := c.account(); a != nil && !a.Covers(c.charges.unsent+a.Closing()) {
		a.Exhaust()
		c.link.Discard()
		c.end(now, errBudgetSpent)
		return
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

// meterLogin follows an accepted one.
func (c *client) meterLogin() {
	if a := c.account(); a != nil {
		c.readMeter()
		c.charges.login = c.charges.counted
		a.NoteLogin(c.charges.login)
	}
}

// meterEnd comes just before the link is closed. One brief connection may be a mere cut, but a second has failed.
func (c *client) meterEnd(now clock.Steady) {
	c.readMeter()
	if a := c.account(); a != nil && a.Unit == budget.Bytes {
		closing := a.Closing() * min(1, c.charges.counted)
		a.Spend(closing + c.answersCost(a)) // those may still come
		isBrief := c.state == up && a.IsBrief(now.Sub(c.connected))
		if c.state < up {
			a.NoteFailure(c.charges.counted + closing)
		} else if isBrief && c.charges.wasBrief {
			a.NoteFailure(c.charges.login + closing)
		}
		c.charges.wasBrief = isBrief
	}
	if c.role.Metered {
		c.setUnderWay(0)
	}
	c.charges = charges{wasBrief: c.charges.wasBrief}
}
