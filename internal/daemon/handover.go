package daemon

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/inbound"
	"weir/mqttio/subscription"
)

const (
	// Input under the new id waits holdFor for a login under the former one, unless that fails. If it is refused for giveUpAfter, Weir does without.
	holdFor, giveUpAfter = 2 * time.Second, time.Minute
	// The former session counts as drained once it has brought nothing for drainedAfter, since a broker may read its queue from a disk.
	drainedAfter = 2 * time.Second
	// A broker takes both ids for one session if a login under the new so often ends the connection of the former.
	displacementsToTell = 2
)

// handover drains the sessions that a reload has left behind under another client id, the oldest first.
//
// Once the source is subscribed under the new id, a second client logs in under the former, unsubscribes, and takes what
// is queued. Newer input waits meanwhile, to keep the order. It never logs in clean, nor unsubscribes before both
// connections have been seen to work at once, since a broker may keep one session for both ids.
type handover struct {
	store  *store.Store
	source *mqttio.Side
	log    *logger
	// broker is the source's, with the new id.
	broker config.Broker
	// earlier numbers the source's last connection under a former id, whose messages need not wait.
	earlier int
	// holding says that input under the new id waits, as it has since then.
	holding bool
	since   clock.Steady
	drain   *drain
}

// drain is the work on one former session.
type drain struct {
	*mqttio.Side
	store.FormerSession
	// Both connections were pinged at pinged, when they had had so many logins together.
	pinged clock.Steady
	logins uint64
	// seen is its status in the last turn, and displacements counts the ends that have followed a login of the source.
	seen                mqttio.Status
	displacements       int
	unsubscribing, over bool
	// quiet is since when it has been unsubscribed and has brought nothing, and unreachable since when only the source has been connected.
	quiet, unreachable clock.Steady
	// caughtUp says that it has once had no backlog, so that newer input need wait no longer.
	caughtUp bool
}

// configure takes the source's present broker, and the session that it has just left, if it has.
func (h *handover) configure(now clock.Steady, broker config.Broker, left *store.FormerSession) {
	session := h.store.Session()
	if left != nil {
		session.Former, h.earlier = append(slices.Clone(session.Former), *left), h.source.Inbox.Connection()
	}
	session.Former = slices.DeleteFunc(slices.Clone(session.Former), func(f store.FormerSession) bool {
		if f.Address != broker.Address.String() {
			h.log.Warn(leftBehind, zap.String("client_id", f.ClientID), zap.String("reason", "the broker's url has changed"))
		}
		return f.Address != broker.Address.String() || f.ClientID == broker.ClientID
	})
	h.store.SetSession(session)
	if h.drain != nil && h.broker != broker {
		h.drain.Configure(nil) // it starts anew, if it is still needed
	}
	h.broker, h.holding, h.since = broker, len(session.Former) > 0, now
}

const leftBehind = "what the broker has queued for Weir's former session stays there, and Weir does not take it"

// inbox returns the one whose messages come next, or nil.
func (h *handover) inbox() *inbound.Inbox {
	switch {
	case h.source.Inbox.HasWaitingUpTo(h.earlier):
		return h.source.Inbox
	case h.drain != nil && (h.drain.unsubscribing || h.drain.Closed()) && h.drain.Inbox.HasWaiting():
		return h.drain.Inbox
	case !h.holding && h.source.Inbox.HasWaiting():
		return h.source.Inbox
	}
	return nil
}

func (h *handover) receive(now clock.Steady) {
	if h.drain != nil {
		h.drain.Receive(now)
		if h.drain.Inbox.HasWaiting() {
			h.drain.quiet = 0
		}
	}
}

func (h *handover) owes() bool { return h.drain != nil && h.drain.Inbox.Owes() }

// stop leaves the rest to the next start.
func (h *handover) stop() {
	if h.drain != nil {
		h.drain.Configure(nil)
	}
}

func (h *handover) closed() bool { return h.drain == nil || h.drain.Closed() }

// maintain comes before the source's own. Paused says that no input is taken at all, and stopping that no drain may begin.
func (h *handover) maintain(now clock.Steady, paused, stopping bool) {
	former := h.store.Session().Former
	if h.drain != nil && h.drain.Closed() && !h.drain.Inbox.HasWaiting() {
		h.drain, h.holding = nil, len(former) > 0
	}
	if h.drain == nil && len(former) > 0 && h.source.Subscriber().Listening() && !stopping {
		h.begin(former[0])
	}
	d := h.drain
	h.source.ExpectsTakeover = d != nil && !d.unsubscribing
	if d == nil {
		return
	}
	if !d.over && !d.Closed() {
		h.advance(now)
	}
	d.ExpectsTakeover = !d.unsubscribing
	d.SetDemand(mqttio.Demand{Paused: paused || !d.unsubscribing, CatchUpFrom: d.catchUpFrom(now)})
	d.Maintain(now)
}

func (d *drain) catchUpFrom(now clock.Steady) clock.Steady {
	if end := d.quiet.Add(drainedAfter); d.quiet != 0 && now >= end {
		return end
	}
	return d.quiet
}

func (h *handover) begin(former store.FormerSession) {
	d := &drain{Side: h.source.Former(former.ClientID), FormerSession: former}
	role := mqttio.Role{Name: roleFormer, Broker: h.broker, Subscribes: true, Persistent: true}
	role.Broker.ClientID = former.ClientID
	d.Configure([]mqttio.Role{role})
	d.Subscribe(subscription.Session{Outdated: former.Tagged}, subscription.NewPlan(subscription.Needs{}), nil)
	h.drain = d
}

func (h *handover) advance(now clock.Steady) {
	d := h.drain
	own, source := d.Status(now)[0], h.source.SubscriberStatus(now)
	if own.Connects > d.seen.Connects || own.Connected || !source.Connected {
		d.unreachable = 0
	} else if d.unreachable == 0 {
		d.unreachable = now
	}
	if !d.unsubscribing {
		h.tellApart(now, &own, &source)
	}
	if !d.unsubscribing || !d.Subscriber().Settled() || d.Inbox.HasWaiting() {
		d.quiet = 0
	} else if d.quiet == 0 {
		d.quiet = now
	}
	d.caughtUp = d.caughtUp || (d.quiet != 0 && d.Inbox.CaughtUp() >= d.quiet)
	isLast := len(h.store.Session().Former) == 1
	isOutOfReach := d.unreachable != 0 && (!h.holding || own.Failures > d.seen.Failures || now >= d.unreachable.Add(holdFor))
	if h.holding && isOutOfReach {
		h.log.Warn("cannot log in under the former client id for now; newer input goes ahead of what is queued there", zap.String("client_id", d.ClientID))
	}
	h.holding = (!d.caughtUp || !isLast) && !isOutOfReach
	d.seen = own
	id := zap.String("client_id", d.ClientID)
	switch {
	case d.quiet != 0 && d.Inbox.CaughtUp() >= d.quiet.Add(drainedAfter):
		h.log.Info("the former client id's session is drained", id)
	case d.displacements >= displacementsToTell:
		d.Inbox.PassOver()
		d.Inbox.DropWhatComesAgain()
		h.log.Info("the broker keeps one session for the former client id and the new one", id)
	case own.SharesID && d.unsubscribing:
		h.log.Warn(leftBehind, id, zap.String("reason", anotherClient))
	case own.Refused && d.unreachable != 0 && now >= d.unreachable.Add(giveUpAfter):
		h.log.Warn(leftBehind, id, zap.String("reason", own.Problem))
	default:
		return
	}
	d.over = true
	d.Configure(nil)
	session := h.store.Session()
	session.Former = slices.DeleteFunc(slices.Clone(session.Former), func(f store.FormerSession) bool { return f.ClientID == d.ClientID })
	h.store.SetSession(session)
}

const anotherClient = "another client seems to use its id"

// tellApart begins to unsubscribe once both connections have answered a ping that was sent after both logins.
func (h *handover) tellApart(now clock.Steady, own, source *mqttio.Status) {
	d := h.drain
	switch logins := own.Connects + source.Connects; {
	case own.Hangups > d.seen.Hangups && source.Login > d.seen.Login && h.broker.HasLogin():
		d.displacements++
	case !own.Connected || !source.Connected:
	case logins != d.logins:
		d.pinged, d.logins = now, logins
		d.Ping(now)
		h.source.Ping(now)
	case min(d.Answered(), h.source.Answered()) >= d.pinged:
		d.unsubscribing = true
		d.Subscriber().Abandon(d.Filters)
	}
}

func (h *handover) deadline(now clock.Steady) clock.Steady {
	d := h.drain
	if d == nil {
		return clock.Never
	}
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

func (d *Loop) acknowledgeFormer(now clock.Instant) {
	h := d.brokers.handover
	if !h.owes() || d.saver.failure != nil {
		return
	}
	d.saver.secure(now)
	if d.saver.isSafe(now) {
		h.drain.Acknowledge(now.Steady)
	}
}
