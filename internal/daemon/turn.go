package daemon

import (
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/admin"
	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/mqttio/outbound"
	"weir/processor"
)

const (
	// workPerTurn bounds a turn's timers and its messages, so that output starts to leave at once.
	workPerTurn = 1024
	// catchUpLimit is the lateness from which the daemon counts as having been away.
	catchUpLimit = 250 * time.Millisecond
	// readingTime is how long it then gets to read what came meanwhile, before it takes a device for silent.
	readingTime = time.Second
	// wallCheck is how soon an open cron window notices that the clock was set.
	wallCheck = 5 * time.Second
	// After busyBatch messages in one turn, timers wait up to busySlack to share the next one's turn.
	busyBatch = 8
	busySlack = 3 * time.Millisecond
)

// Turn does all that can be done now, and returns when the next turn is due if no link has news before.
// The order is the delivery guarantee: a message is acknowledged only after its effects are stored.
func (d *Loop) Turn() (next clock.Steady) {
	now := d.clock.Now()
	d.engine.SetTrace(d.watch.Watched())
	d.brokers.receive(now.Steady)
	d.echoes.now = now.Steady
	d.followListening(now)
	taken := 0
	if d.fireTimers(now) {
		taken = d.takeInput(now)
	}
	d.publish(now)
	work := d.saver.write(now)
	d.brokers.flush()
	d.saver.acknowledge(now.Steady, work)

	later := d.clock.Steady() // a sync may have taken long
	d.pressure.update(later)
	d.continueStop(later)
	d.brokers.maintain(later)
	d.saver.tidy(now)
	d.saver.schedule(now.Steady)
	d.takeNews(now)
	d.followListening(now)
	d.lastTurn = now.Steady
	return d.nextDue(now.Steady, taken)
}

// takeNews collects what the turn has come upon.
func (d *Loop) takeNews(now clock.Instant) {
	for _, damage := range d.store.TakeDamage() {
		d.troubles.noteDamage(damage, d.log)
	}
	d.readAgain = clock.Never
	if err := d.store.TakeReadFailure(); err != nil {
		d.readAgain = now.Steady.Add(retryDiskAfter)
		d.log.warn(now.Steady, "cannot read waiting output; trying again", zap.Error(err))
	}
	d.troubles.noteShed(d.brokers.source.Inbox.Shed, now.Steady, d.log)
	d.outboxes.warnOfGrowth(now.Steady)
	if d.brokers.changed() {
		d.echoes.followSubscriptions()
		d.board.pin(d.Status())
	}
}

// followListening tells the engine whether a device's silence is real.
func (d *Loop) followListening(now clock.Instant) {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit && now.Steady.Sub(d.lastTurn) > catchUpLimit {
		// The process was frozen, or the disk stalled.
		d.engine.StopListening(max(d.lastTurn, at-clock.Steady(readingTime)))
		d.lastTurn = now.Steady
	}
	if d.brokers.listening() && d.pressure.state() == flowing {
		d.engine.StartListening(now)
	} else {
		d.engine.StopListening(now.Steady)
	}
}

// fireTimers reports whether all that is due has been done.
func (d *Loop) fireTimers(now clock.Instant) bool {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit {
		d.engine.Skip(now)
	}
	for range workPerTurn {
		if !d.pressure.allowsTimers() {
			return false
		}
		if !d.engine.FireNext(now) {
			return true
		}
		d.dispatch(now, d.engine.Effects())
	}
	return false
}

// takeInput processes as many messages as it may, and returns how many.
func (d *Loop) takeInput(now clock.Instant) (taken int) {
	for ; taken < workPerTurn && d.pressure.takesInput(); taken++ {
		in, found := d.brokers.source.Inbox.Take()
		if !found {
			break
		}
		d.pressure.takeMessage(&in)
		d.process(now, &in)
	}
	d.pressure.endInput()
	return taken
}

func (d *Loop) publish(now clock.Instant) {
	d.echoes.beginOutput()
	for _, side := range d.brokers.sides {
		for _, event := range side.Publish(now.Steady) {
			if event.Kind == outbound.Rejected {
				d.noteRejected(now, side, &event)
			}
		}
	}
}

func (d *Loop) noteRejected(now clock.Instant, side *side, event *outbound.Event) {
	place := "kept in rejected.jsonl, in the state directory"
	if !d.config.State.Enabled {
		place = "dropped, since state.enabled is false"
	}
	fault := ref.Fault{Subject: fmt.Sprintf("rejected by %s: %s; %s", side.name, event.Reason, place), Cause: rejected}
	for i := range event.Messages {
		d.engine.CountError(event.Messages[i].Pipeline, admin.Rejected)
		d.troubles.noteFault(event.Messages[i].Pipeline, fault, now)
	}
}

func (d *Loop) process(now clock.Instant, in *message.Incoming) {
	if d.log.debugging() {
		d.log.Debug("received", topicField(in.Topic), zap.Int("bytes", len(in.Payload)), zap.Bool("retained", in.Retained))
	}
	d.engine.Add(now, *in)
	d.dispatch(now, d.engine.Effects())
}

// dispatch carries out the engine's effects.
func (d *Loop) dispatch(now clock.Instant, effects []processor.Effect) {
	d.watch.Show(effects)
	for i := range effects {
		switch effect := &effects[i]; {
		case effect.Publishes():
			d.pressure.add(now.Steady, d.outboxes.add(now.Steady, effect))
			d.saver.outputNeedsSync = d.saver.outputNeedsSync || effect.NeedsSync
		case effect.Kind == processor.ControlHeard:
			d.brokers.source.Subscriber().Remind(strings.Clone(effect.Topic))
		case effect.Kind == processor.Failed:
			d.troubles.noteFault(effect.Pipeline, effect.Fault, now)
			fallthrough
		default:
			d.log.report(now.Steady, effect)
		}
	}
}

func (d *Loop) nextDue(now clock.Steady, taken int) clock.Steady {
	if d.brokers.source.Inbox.HasWaiting() && d.pressure.takesInput() {
		return now
	}
	next := min(d.saver.nextDue(), d.brokers.deadline(), d.echoes.wake, d.stop.deadline, d.readAgain)
	if at, pending := d.engine.NextDeadline(); pending && d.pressure.allowsTimers() {
		if taken >= busyBatch {
			at = max(at, now.Add(busySlack))
		}
		next = min(next, at)
	}
	if d.engine.FollowsWallClock() {
		next = min(next, now.Add(wallCheck))
	}
	return next
}
