package daemon

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/message/clock"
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
	d.saver.acknowledge(now, work)
	d.acknowledgeFormer(now)

	later := d.clock.Steady() // a sync may have taken long
	d.followRetiring(now)
	d.unblockGates(later)
	d.updatePressure(later)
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
	d.takeDamage()
	d.readAgain = clock.Never
	if err := d.store.TakeReadFailure(); err != nil {
		d.readAgain = now.Steady.Add(retryDiskAfter)
		d.log.warn(now.Steady, "cannot read waiting output; trying again", zap.Error(err))
	}
	d.troubles.noteShed(d.brokers.source.Inbox.Shed, now.Steady, d.log)
	d.outboxes.warnOfGrowth(now.Steady)
	if d.brokers.changed() {
		for _, filter := range d.brokers.source.Subscriber().Refused() {
			d.engine.NoteRefused(filter)
		}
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
	listening := d.brokers.listening() && d.pressure.state() == flowing
	d.engine.SetSubscribed(now.Steady, listening)
	if listening {
		d.engine.StartListening(now)
	} else {
		d.engine.StopListening(now.Steady)
	}
}

// fireTimers reports whether all that is due has been done.
func (d *Loop) fireTimers(now clock.Instant) bool {
	d.engine.FollowClock(now)
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit {
		d.engine.Skip(now)
	}
	for range workPerTurn {
		if !d.isDue(now.Steady) {
			return true
		}
		if !d.pressure.allowsWork() {
			return false
		}
		d.engine.FireNext(now)
		d.dispatch(now, d.engine.Effects())
	}
	return false
}

func (d *Loop) isDue(now clock.Steady) bool {
	at, pending := d.engine.NextDeadline()
	return pending && at <= now
}

// takeInput processes as many messages as it may, and returns how many.
func (d *Loop) takeInput(now clock.Instant) (taken int) {
	for ; taken < workPerTurn && d.pressure.takesInput() && !d.isDue(now.Steady) && !d.store.Backlogged(); taken++ {
		inbox := d.brokers.handover.inbox()
		if inbox == nil {
			break
		}
		in, _ := inbox.Take()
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
	if d.brokers.handover.inbox() != nil && d.pressure.takesInput() {
		return now
	}
	next := min(d.saver.nextDue(), d.brokers.deadline(now), d.echoes.wake, d.stop.deadline, d.readAgain, d.returns.deadline(now))
	if at, pending := d.engine.NextDeadline(); pending && d.pressure.allowsWork() {
		if taken >= busyBatch && !d.engine.Busy() {
			at = max(at, now.Add(busySlack))
		}
		next = min(next, at)
	}
	if d.engine.FollowsWallClock() {
		next = min(next, now.Add(wallCheck))
	}
	return next
}
