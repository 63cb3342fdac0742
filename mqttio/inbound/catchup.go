package inbound

import "weir/message/clock"

// catchUp draws conclusions from the answer to a ping, since MQTT marks the end of neither the
// resent messages nor a backlog. It follows one ping at a time.
type catchUp struct {
	// pinged is when the ping was sent, or zero.
	pinged clock.Steady
	// acknowledged counts the receipts that had been acknowledged by then, and allAcknowledged says that those were all.
	acknowledged    uint64
	allAcknowledged bool
	// overlaps counts the messages of peeks that had been taken by then.
	overlaps int
	// since is what has arrived ahead of the answer.
	since load
	// fresh is that without resent messages, and beforeLast is fresh without its last.
	fresh, beforeLast load

	// answered says that any ping of this connection has been.
	answered bool
	// resendsOver says that what the broker resent at the login has been taken.
	resendsOver bool
	caughtUp    clock.Steady
	// behind says that QoS 1 input has had to wait in a pause since then.
	behind bool
}

func (c *catchUp) arrive(size int, resent bool) {
	c.since = c.since.with(size)
	if !resent {
		c.beforeLast, c.fresh = c.fresh, c.fresh.with(size)
	}
}

// mayBeBacklog reports whether a kept session may have held d. Some brokers keep messages at QoS 0 too, and send them at the login.
func (c *catchUp) mayBeBacklog(d *delivery) bool {
	if d.QoS == 0 {
		return !c.answered && !d.Retained
	}
	return d.dup || c.caughtUp == 0 || c.behind
}

// CaughtUp returns the last time at which the broker is known to have had no backlog for this connection, or zero.
func (in *Inbox) CaughtUp() clock.Steady { return in.catchUp.caughtUp }

// IsBehind reports whether a pause may have left a backlog, which input at QoS 0 overtakes.
func (in *Inbox) IsBehind() bool { return in.catchUp.behind }

// CanCatchUp reports whether a ping sent now could show that there is no backlog.
func (in *Inbox) CanCatchUp() bool {
	return in.catchUp.pinged == 0 && !in.paused && in.allAcknowledged()
}

func (in *Inbox) allAcknowledged() bool { return in.qos1Bytes == 0 && !in.Owes() && !in.passingOver }

// Pinged takes each ping to the broker.
func (in *Inbox) Pinged(now clock.Steady) {
	c := &in.catchUp
	if c.pinged != 0 {
		return
	}
	in.overflow.pingDue = false
	c.pinged, c.since, c.fresh, c.beforeLast, c.overlaps = now, load{}, load{}, load{}, len(in.Suspects.overlaps)
	c.acknowledged, c.allAcknowledged = in.Suspects.total-min(in.Suspects.total, uint64(len(in.owed))), !in.paused && in.allAcknowledged()
}

// Pong takes the answer to the ping that was sent at the given time.
func (in *Inbox) Pong(pinged clock.Steady) {
	c := &in.catchUp
	if c.pinged == 0 || pinged < c.pinged {
		return
	}
	c.pinged, c.answered, in.overflow.laps = 0, true, 0
	c.resendsOver = c.resendsOver || (c.allAcknowledged && c.since.messages == 0 && !in.passingOver)
	if c.resendsOver {
		in.Suspects.confirm(c.acknowledged)
	}
	if !c.allAcknowledged || in.passingOver {
		return
	}
	// All that came ahead of the answer was in flight at once. A broker with a backlog fills its window.
	in.acks.most, in.acks.sentBehind = in.acks.most.max(c.since), in.acks.sentBehind.max(c.beforeLast)
	if c.since.messages == 0 || (!in.acks.mayFillWindow(c.since) && c.since.within(in.acks.sentBehind)) {
		c.caughtUp, c.behind = pinged, false
		if pinged >= in.early.since {
			in.releaseEarly(len(in.early.waiting))
		}
	}
	if c.since.messages == 0 {
		in.Suspects.endOverlaps(c.overlaps)
	}
}
