package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"weir/internal/daemon/admin"
	"weir/message"
	"weir/processor"
)

// checkRest follows each turn after which Weir sleeps.
func (w *weir) checkRest(wait time.Duration) {
	const maxAckWait, sampling = 2*time.Second + 50*time.Millisecond, 8
	if w.turns%sampling == 0 || w.inForce.outboxLimit > 0 {
		w.checkLimits(w.status())
	}
	for _, l := range w.links {
		if len(l.owed) == 0 || l.closed || l.disconnected || w.stopping {
			continue
		}
		mayDrainFormer := !l.hasPaused && w.had("another client id") && w.status().NotReady != ""
		l.hasPaused = l.hasPaused || mayDrainFormer
		bytes := 0
		for _, o := range l.owed {
			bytes += o.size
		}
		batch, waited := w.inForce.ackBatchOrDefault(), w.now+min(wait, time.Hour)-l.owed[0].since
		if len(l.owed) < batch && bytes < batch<<10 && waited <= maxAckWait {
			continue
		}
		w.checkLimits(w.status())
		if !l.hasPaused {
			w.failf("Weir waits with %d messages of %d bytes unacknowledged, the first for %v", len(l.owed), bytes, waited)
		}
	}
}

// notePause excuses the present links from acknowledging. What they pass over stays unacknowledged until they end.
func (w *weir) notePause() {
	w.hasPaused = true
	for _, l := range w.links {
		l.hasPaused = true
	}
}

// checkLimits also notes pauses.
func (w *weir) checkLimits(status *admin.Status) {
	isFull := strings.Contains(status.NotReady, "limits.outbox") || strings.HasPrefix(status.NotReady, "cannot write")
	if counted := status.Pauses + status.DiskErrors; isFull || counted != w.pausesCounted {
		w.pausesCounted = counted
		w.notePause()
	}
	var outbox, fullest int64
	for _, o := range status.Outboxes {
		outbox, fullest = outbox+o.Bytes, max(fullest, o.Bytes)
	}
	// Steps release what they hold whatever the limit, a stop takes all input, and a read comes whole.
	w.mostHeld, w.mostRead = max(w.mostHeld, status.HeldBytes), max(w.mostRead, w.lastRead)
	if limit := status.Limits.Outbox; !w.settings.has(chain) && w.settings.pipelines == "" && fullest > 2*limit+4*w.mostHeld+2*w.mostRead+4*largeSize && !w.had("restart") {
		w.failf("an outbox holds %d bytes, and limits.outbox is %d", fullest, limit)
	}
	if memory := int64(w.scenario.scale.InputMemory); memory > 0 && !w.settings.stateless && status.InputBytes > 2*(memory+largeSize)+2*w.mostRead {
		w.failf("%d bytes of input wait in memory", status.InputBytes)
	}
	fixed := 512<<10 + 4*cmp.Or(w.scenario.scale.Store.Slack, 2<<20)
	w.mostOutbox = max(w.mostOutbox, outbox)
	if used := w.disk.Used() - int64(len(w.disk.File("rejected.jsonl"))); used > fixed+4*(w.mostOutbox+w.mostHeld+w.mostRead) {
		w.failf("the state takes %d bytes of the disk, %d of them in its log", used, len(w.disk.File("state.log")))
	}
}

func (w *weir) checkLogin(clientID string) {
	const most = 14
	recent := slices.DeleteFunc(append(w.logins[clientID], w.now), func(at time.Duration) bool { return w.now-at > time.Minute })
	w.logins[clientID] = recent
	if len(recent) > most {
		w.failf("%s has logged in %d times within a minute", clientID, len(recent))
	}
}

// checkGivenUp holds Weir to closing a link on which nothing gets through, and so to not being ready on it.
func (r *run) checkGivenUp(l *link) {
	// Each stalled disk, a longer keepalive after a large message, and what may be under way all add to two keepalives.
	r.after(2*max(l.keepAlive, 30*time.Second)+time.Duration(2+r.scenario.faults)*time.Minute, func() {
		if !l.closed && l.listening {
			r.failf("%s is dead, and Weir has not noticed", l.name)
		}
	})
}

// checkDrop asks whether Weir has caused a broker to drop a message. Waiting to acknowledge is ruled out by checkRest.
func (r *run) checkDrop(s *session, m *message.Incoming) {
	const fewReplays = 32
	if status := r.weir.status(); status != nil {
		r.weir.checkLimits(status)
	}
	needless, own := 0, 0
	for _, other := range slices.Concat(s.unacknowledged, s.queued) {
		if other.needless {
			needless++
		}
		if other.own && !strings.HasPrefix(other.Topic, commands) { // those are not paced
			own++
		}
	}
	// Where a broker takes no second spelling of a filter, there is no other way to get what it retains.
	hasNoChoice := r.scenario.settings.processRetained && (r.source.strictFilters || len(r.injected) > 1)
	hasNoChoice = hasNoChoice || (r.source.oneSessionForLogin && r.had("another client id")) // nor to know that the filters are there
	if needless > fewReplays && !hasNoChoice {
		r.failf("%s drops #%d behind %d replays that Weir had no need to ask for", s.broker.name, serialOf(&m.Message), needless)
	}
	// With each fault, and on a broker that resends without one, Weir may lose count of its own output by a window.
	miscounts := len(r.injected)
	if r.source.resendsLive > 0 {
		miscounts++
	}
	if window := r.scenario.scale.EchoWindow; own > window*(1+2*miscounts) && !r.weir.hasPaused && !r.weir.stopping && len(r.ledger.disturbed) == 0 {
		r.failf("%s drops #%d behind %d of Weir's own messages", s.broker.name, serialOf(&m.Message), own)
	}
}

// checkUnheard takes a message for Weir that no subscription has matched.
func (r *run) checkUnheard(b *broker, m *message.Incoming, own bool) {
	if b.lostState > 0 || strings.HasPrefix(m.Topic, "in/"+string(extra)) {
		return
	}
	if own {
		r.failf("Weir has published #%d on %s while it was not subscribed to that", serialOf(&m.Message), m.Topic)
	}
	if status := r.weir.status(); status != nil && status.NotReady == "" {
		r.failf("Weir is ready, and not subscribed to %s", m.Topic)
	}
}

// excuseStatelessRejections goes by the counters, since nothing says which messages were set aside.
func (r *run) excuseStatelessRejections(pipelines []processor.Stats) {
	for _, p := range pipelines {
		if p.Errors[admin.Rejected] == 0 {
			continue
		}
		if r.denied != "" {
			r.bridge.excuseRejected(r.denied)
		}
		mayBeRejected := false
		for _, m := range r.ledger.readings {
			if m.tooLarge || (r.denied != "" && strings.Contains(m.topic("in"), r.denied)) {
				m.rejected, mayBeRejected = m.rejected || m.delivered == 0 || m.kind == alarm, true
			}
		}
		if !mayBeRejected && r.denied == "" {
			r.failf("%s has messages set aside, though the broker would take them", p.Name)
		}
	}
}
