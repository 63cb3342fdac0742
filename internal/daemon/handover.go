package daemon

import (
	"slices"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio/inbound"
)

// handover drains the sessions that a reload has left behind under another client id, the oldest first.
// Each drain begins once the source is subscribed under the new id. Newer input waits meanwhile, to keep the order.
type handover struct {
	source *side
	log    *logger
	// broker is the source's, with the new id.
	broker config.Broker
	// earlier numbers the source's last connection under a former id, whose messages need not wait.
	earlier int
	// holding says that input under the new id waits, as it has since then.
	holding bool
	since   clock.Steady
	drain   *drain
	// over says that the drain only has to close.
	over bool
}

// configure takes the source's present broker, and the session that it has just left, if it has.
func (h *handover) configure(now clock.Steady, broker config.Broker, left *store.FormerSession) {
	former := slices.Clone(h.source.session().Former)
	if left != nil {
		former, h.earlier = append(former, *left), h.source.Inbox.Connection()
	}
	former = slices.DeleteFunc(former, func(f store.FormerSession) bool {
		if f.Address != broker.Address.String() {
			h.log.Warn(leftBehind, zap.String("client_id", f.ClientID), zap.String("reason", "the broker's url has changed"))
		}
		return f.Address != broker.Address.String() || f.ClientID == broker.ClientID
	})
	h.source.changeSession(func(s *store.SideSession) { s.Former = former })
	if h.drain != nil && h.broker != broker {
		h.drain.Configure(nil) // it starts anew, if it is still needed
	}
	h.broker, h.holding, h.since = broker, len(former) > 0, now
}

// inbox returns the one whose messages come next, or nil.
func (h *handover) inbox() *inbound.Inbox {
	switch {
	case h.source.Inbox.HasWaitingUpTo(h.earlier):
		return h.source.Inbox
	case h.drain != nil && h.drain.hasInput():
		return h.drain.Inbox
	case !h.holding && h.source.Inbox.HasWaiting():
		return h.source.Inbox
	}
	return nil
}

func (h *handover) receive(now clock.Steady) {
	if h.drain != nil {
		h.drain.receive(now)
		// Such a login ends a connection that the broker still had, and so sets off its will.
		if len(h.drain.TakeLogins()) > 0 {
			h.source.presence.due = true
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
	if h.drain == nil && !h.holding {
		return
	}
	former := h.source.session().Former
	if h.drain != nil && h.drain.Closed() && !h.drain.Inbox.HasWaiting() {
		h.drain, h.holding = nil, len(former) > 0
	}
	if h.drain == nil && len(former) > 0 && h.source.Subscriber().Listening() && !stopping {
		h.drain, h.over = newDrain(&h.source.Side, h.broker, former[0], h.log), false
	}
	d := h.drain
	h.source.ExpectsTakeover = d != nil && !d.unsubscribing
	if d == nil {
		return
	}
	if !h.over && !d.Closed() {
		h.over = d.advance(now)
		h.holding = (d.caughtUp == 0 || len(former) > 1) && !d.outOfReach
		if h.over {
			d.Configure(nil)
			h.forget(d.ClientID)
		}
	}
	d.maintain(now, paused)
}

func (h *handover) forget(clientID string) {
	h.source.changeSession(func(s *store.SideSession) {
		s.Former = slices.DeleteFunc(s.Former, func(f store.FormerSession) bool { return f.ClientID == clientID })
	})
}

func (h *handover) deadline(now clock.Steady) clock.Steady {
	if h.drain == nil {
		return clock.Never
	}
	return h.drain.deadline(now)
}

func (d *Loop) acknowledgeFormer(now clock.Instant, h *handover) {
	if !h.owes() || d.saver.failure != nil {
		return
	}
	d.saver.secure(now)
	if d.saver.isSafe(now) {
		h.drain.Acknowledge(now.Steady)
	}
}
