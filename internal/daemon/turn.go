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
	d.spending.advance(now)
	d.brokers.receive(now.Steady)
	d.followLogins(now.Steady)
	d.followListening(now)
	taken := 0
	if d.fireTimers(now) {
		taken = d.takeInput(now, d.brokers.uplink) // commands go first
		taken += d.takeInput(now, d.brokers.source)
	}
	d.secureReleasedCommands(now)
	d.publish(now)
	work := d.saver.write(now)
	d.brokers.flush(now.Steady)
	d.saver.acknowledge(now, work)
	d.acknowledgeFormer(now, &d.brokers.source.handover)
	d.acknowledgeFormer(now, &d.brokers.uplink.handover)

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
	if d.troubles.noteShed(d.brokers.source.Inbox.Shed+d.brokers.uplink.Inbox.Shed, now.Steady, d.log) {
		d.engine.NoteMissed()
	}
	if !d.spending.holdsOutput() {
		d.outboxes.warnOfGrowth(now.Steady)
	}
	d.spending.tell()
	if d.brokers.either((*side).Changed) {
		for _, filter := range d.brokers.source.Subscriber().Refused() {
			d.engine.NoteRefused(filter)
		}
		d.brokers.source.echoes.followSubscriptions()
		d.brokers.uplink.echoes.followSubscriptions()
		d.board.pin(d.Status())
	}
}

// followListening tells the engine whether a device's silence is real.
func (d *Loop) followListening(now clock.Instant) {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit && now.Steady.Sub(d.lastTurn) > catchUpLimit {
		// The process was frozen, or the disk stalled.
		for _, side := range message.Sides {
			d.engine.StopListening(side, max(d.lastTurn, at-clock.Steady(readingTime)))
		}
		d.lastTurn = now.Steady
	}
	for _, s := range d.brokers.sides {
		listening := s.listening() && s.pressure.state() == flowing
		if s == d.brokers.source {
			d.engine.SetSubscribed(now.Steady, listening)
		}
		if listening {
			d.engine.StartListening(s.name, now)
		} else {
			d.engine.StopListening(s.name, now.Steady)
		}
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
		if !d.allowsWork() {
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

// takeInput processes as many of a side's messages as it may, and returns how many.
func (d *Loop) takeInput(now clock.Instant, s *side) (taken int) {
	for ; taken < workPerTurn && s.hasInputToTake() && !d.isDue(now.Steady) && !d.store.Backlogged(); taken++ {
		in, _ := s.handover.inbox().Take()
		s.pressure.takeMessage(&in)
		d.process(now, s, &in)
	}
	s.pressure.endInput()
	if taken > 0 {
		d.brokers.source.pressure.setCeiling()
		d.brokers.uplink.pressure.setCeiling()
	}
	return taken
}

// secureReleasedCommands keeps a step from releasing a command at QoS 0 again after a crash. If the release cannot be stored, the command is dropped.
func (d *Loop) secureReleasedCommands(now clock.Instant) {
	if !d.releasedCommand {
		return
	}
	d.releasedCommand = false
	d.saver.secure(now)
	if !d.saver.isSafe(now) {
		d.brokers.source.Sender.ForgoOnce(now.Steady)
	}
}

func (s *side) hasInputToTake() bool { return s.handover.inbox() != nil && s.pressure.takesInput() }

func (d *Loop) publish(now clock.Instant) {
	d.brokers.source.echoes.beginOutput()
	d.brokers.uplink.echoes.beginOutput()
	for _, side := range d.brokers.sides {
		side.presence.update(now.Steady)
		for _, event := range side.Publish(now.Steady) {
			if event.Kind == outbound.Rejected {
				d.noteRejected(now, side, &event)
			}
		}
	}
}

func (d *Loop) process(now clock.Instant, from *side, in *message.Incoming) {
	in.From = from.name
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
			to, bytes := d.outboxes.add(now.Steady, effect)
			d.brokers.source.pressure.add(now.Steady, to, bytes)
			d.brokers.uplink.pressure.add(now.Steady, to, bytes)
			d.saver.outputNeedsSync = d.saver.outputNeedsSync || effect.NeedsSync
			d.releasedCommand = d.releasedCommand || (effect.Once && effect.NeedsSync)
		case effect.Kind == processor.ControlHeard:
			d.brokers.sides[effect.Direction.Source()].Subscriber().Remind(strings.Clone(effect.Topic))
		case effect.Kind == processor.Failed:
			d.troubles.noteFault(effect.Pipeline, effect.Fault, now)
			fallthrough
		default:
			d.log.report(now.Steady, effect)
		}
	}
}

func (d *Loop) nextDue(now clock.Steady, taken int) clock.Steady {
	// Input waits for what is due before it, and that may wait for room in the other direction's outbox.
	if d.brokers.either((*side).hasInputToTake) && (d.allowsWork() || !d.isDue(now) || d.store.Backlogged()) {
		return now
	}
	next := min(d.saver.nextDue(), d.brokers.source.deadline(now), d.brokers.uplink.deadline(now), d.stop.deadline, d.readAgain, d.returns.deadline(now))
	next = min(next, d.spending.deadline())
	if at, pending := d.engine.NextDeadline(); pending && d.allowsWork() {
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
