package daemon

import (
	"cmp"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/subscription"
)

const (
	// Newer input waits holdFor for a login under the former id, unless that fails. If it is refused for giveUpAfter, Weir does without.
	holdFor, giveUpAfter = 2 * time.Second, time.Minute
	// The former session counts as drained once it has brought nothing for drainedAfter, since a broker may read its queue from a disk.
	drainedAfter = 2 * time.Second
	// If it still brings messages stuckAfter its backlog, and has none again, the broker has not unsubscribed it.
	stuckAfter = 10 * time.Second
	// A broker takes both ids for one session if a login under the new so often ends the connection of the former.
	displacementsToTell = 2
)

const (
	leftBehind    = "what the broker has queued for Weir's former session stays there, and Weir does not take it"
	anotherClient = "another client seems to use its id"
)

// drain is a second client, which logs in under a former id, unsubscribes, and takes what is queued.
//
// A broker may keep one session for both ids. So it never logs in clean, and it neither unsubscribes nor
// lets its messages be taken before both connections have been seen to work at once.
type drain struct {
	*mqttio.Side
	store.FormerSession
	source *mqttio.Side
	log    *zap.Logger
	// mayShare says that there is a login, by which the broker could name the session.
	mayShare bool
	// seen is its status in the last turn.
	seen mqttio.Status

	// Both connections were pinged at pinged, when they had had so many logins together.
	pinged clock.Steady
	logins uint64
	// displacements counts the ends of its connection that have followed a login of the source.
	displacements int
	unsubscribing bool

	// quiet is since when it has been unsubscribed and has brought nothing, and unreachable since when only the source has been connected.
	quiet, unreachable clock.Steady
	// caughtUp is when it first had no backlog, or zero.
	caughtUp clock.Steady
	// outOfReach says that it is not worth waiting for.
	outOfReach bool
}

func newDrain(source *mqttio.Side, broker config.Broker, former store.FormerSession, log *logger) *drain {
	d := &drain{
		Side: source.Former(former.ClientID), FormerSession: former, source: source,
		log: log.With(zap.String("client_id", former.ClientID)), mayShare: broker.HasLogin(),
	}
	broker.ClientID = former.ClientID
	d.Configure([]mqttio.Role{{Name: roleFormer, Broker: broker, Subscribes: true, Persistent: true, Metered: source.Meter.Unit()}})
	d.Subscribe(subscription.Session{Outdated: former.Tagged}, subscription.NewPlan(subscription.Needs{}), nil)
	return d
}

func (d *drain) receive(now clock.Steady) {
	d.Receive(now)
	if d.Inbox.HasWaiting() {
		d.quiet = 0
	}
}

func (d *drain) hasInput() bool { return (d.unsubscribing || d.Closed()) && d.Inbox.HasWaiting() }

// advance follows each turn's input while the client is open, and reports whether its work is over.
func (d *drain) advance(now clock.Steady) (over bool) {
	own, source := d.Status(now)[0], d.source.SubscriberStatus(now)
	d.followReach(now, &own, &source)
	if !d.unsubscribing {
		d.tellApart(now, &own, &source)
	}
	if d.unsubscribing && d.Subscriber().Settled() && !d.Inbox.HasWaiting() {
		d.quiet = cmp.Or(d.quiet, now)
		if d.Inbox.CaughtUp() >= d.quiet {
			d.caughtUp = cmp.Or(d.caughtUp, now)
		}
	} else {
		d.quiet = 0
	}
	d.seen = own
	switch {
	case d.quiet != 0 && d.Inbox.CaughtUp() >= d.quiet.Add(drainedAfter):
		d.log.Info("the former client id's session is drained")
	case d.caughtUp != 0 && d.quiet != 0 && d.Inbox.CaughtUp() >= max(d.quiet, d.caughtUp.Add(stuckAfter)):
		d.log.Warn("the former client id's session is drained, but the broker does not unsubscribe it, and will queue copies there")
	case d.displacements >= displacementsToTell:
		d.Inbox.PassOver()
		d.Inbox.DropWhatComesAgain()
		d.log.Info("the broker keeps one session for the former client id and the new one")
	case own.SharesID && d.unsubscribing:
		d.log.Warn(leftBehind, zap.String("reason", anotherClient))
	case own.Refused && d.unreachable != 0 && now >= d.unreachable.Add(giveUpAfter):
		d.log.Warn(leftBehind, zap.String("reason", own.Problem))
	default:
		return false
	}
	return true
}

func (d *drain) followReach(now clock.Steady, own, source *mqttio.Status) {
	if own.Connected || own.Connects > d.seen.Connects || !source.Connected {
		d.unreachable, d.outOfReach = 0, false
		return
	}
	d.unreachable = cmp.Or(d.unreachable, now)
	if !d.outOfReach && (own.Failures > d.seen.Failures || now >= d.unreachable.Add(holdFor)) {
		d.outOfReach = true
		d.log.Warn("cannot log in under the former client id for now; newer input goes ahead of what is queued there")
	}
}

// tellApart begins to unsubscribe once both connections have answered a ping that was sent after both logins.
func (d *drain) tellApart(now clock.Steady, own, source *mqttio.Status) {
	switch logins := own.Connects + source.Connects; {
	case own.Hangups > d.seen.Hangups && source.Login > d.seen.Login && d.mayShare:
		d.displacements++
	case !own.Connected || !source.Connected:
	case logins != d.logins:
		d.pinged, d.logins = now, logins
		d.Ping(now)
		d.source.Ping(now)
	case min(d.Answered(), d.source.Answered()) >= d.pinged:
		d.unsubscribing = true
		d.Subscriber().Abandon(d.Filters)
	}
}

func (d *drain) maintain(now clock.Steady, paused bool) {
	demand := mqttio.Demand{Paused: paused || !d.unsubscribing, CatchUpFrom: d.quiet}
	if end := d.quiet.Add(drainedAfter); d.quiet != 0 && now >= end {
		demand.CatchUpFrom = end
	}
	d.ExpectsTakeover = !d.unsubscribing
	d.SetDemand(demand)
	d.Maintain(now)
}

func (d *drain) deadline(now clock.Steady) clock.Steady {
	next := d.Deadline()
	after := func(since clock.Steady, wait time.Duration) {
		if at := since.Add(wait); since != 0 && at > now {
			next = min(next, at)
		}
	}
	after(d.quiet, drainedAfter)
	after(d.unreachable, holdFor)
	after(d.unreachable, giveUpAfter)
	return next
}
