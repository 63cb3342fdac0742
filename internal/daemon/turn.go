package daemon

import (
	"runtime"
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/admin"
	"weir/message"
	"weir/message/clock"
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

// turn does all that can be done now. The order is the delivery guarantee: a
// message is acknowledged only after its effects are stored.
func (d *daemon) turn() {
	now := d.clock.Now()
	d.engine.SetTrace(d.watch.Watched())
	d.takeNews(now)
	d.followListening(now)
	taken := 0
	if d.fireTimers(now) {
		taken = d.takeInput(now)
	}
	d.saver.save(now)
	d.inbox.SetPaused(!d.takesInput())
	d.followListening(now)
	d.lastTurn = now.Steady
	d.setAlarm(now.Steady, taken)
}

// takeNews collects what other goroutines have done since the last turn.
func (d *daemon) takeNews(now clock.Instant) {
	for _, pipeline := range d.store.TakeRejected() {
		d.engine.CountError(pipeline, admin.Rejected)
		d.troubles.noteFault(pipeline, rejected, now)
	}
	for _, damage := range d.store.TakeDamage() {
		d.troubles.noteDamage(damage, d.log)
	}
	if err := d.store.TakeReadFailure(); err != nil {
		d.log.warn(now.Steady, "cannot read waiting output; trying again", zap.Error(err))
	}
	d.troubles.noteShed(d.inbox.Shed.Load(), now.Steady, d.log)
	d.brokers.storeSession()
	d.outboxes.measure(now.Steady)
}

func (d *daemon) takesInput() bool { return d.saver.failure == nil && d.outboxes.allowInput() }

// followListening tells the engine whether a device's silence is real.
func (d *daemon) followListening(now clock.Instant) {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit && now.Steady.Sub(d.lastTurn) > catchUpLimit {
		// The process was frozen, or the disk stalled.
		d.engine.StopListening(max(d.lastTurn, at-clock.Steady(readingTime)))
		d.lastTurn = now.Steady
	}
	if d.brokers.listening() && d.saver.failure == nil && !d.outboxes.paused {
		d.engine.StartListening(now)
	} else {
		d.engine.StopListening(now.Steady)
	}
}

// fireTimers reports whether all that is due has been done.
func (d *daemon) fireTimers(now clock.Instant) bool {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit {
		d.engine.Skip(now)
	}
	for range workPerTurn {
		if !d.outboxes.allowTimers() {
			return false
		}
		if !d.engine.FireNext(now) {
			return true
		}
		d.dispatch(now, d.engine.Effects())
	}
	d.yield()
	return false
}

// takeInput processes as many messages as it may, and returns how many.
func (d *daemon) takeInput(now clock.Instant) (taken int) {
	for ; d.takesInput(); taken++ {
		if taken == workPerTurn {
			d.yield()
			break
		}
		in, found := d.inbox.Next()
		if !found {
			break
		}
		if d.saver.noteReceipt(&in); !in.Repeat {
			d.outboxes.charge(&in.Message)
			d.process(now, &in.Incoming)
		}
	}
	return taken
}

// yield asks for another turn, after the clients that may share this thread.
func (d *daemon) yield() {
	d.wake.notify()
	runtime.Gosched()
}

func (d *daemon) process(now clock.Instant, in *message.Incoming) {
	if d.log.debugging() {
		d.log.Debug("received", topicField(in.Topic), zap.Int("bytes", len(in.Payload)), zap.Bool("retained", in.Retained))
	}
	d.engine.Add(now, *in)
	d.dispatch(now, d.engine.Effects())
}

// dispatch carries out the engine's effects.
func (d *daemon) dispatch(now clock.Instant, effects []processor.Effect) {
	d.watch.Show(effects)
	for i := range effects {
		switch effect := &effects[i]; {
		case effect.Publishes():
			d.outboxes.add(effect, now.Steady)
			d.saver.noteOutput()
		case effect.Kind == processor.ControlHeard:
			d.brokers.remind(effect.Topic)
		case effect.Kind == processor.Failed:
			d.troubles.noteFault(effect.Pipeline, effect.Fault, now)
			fallthrough
		default:
			d.log.report(now.Steady, effect)
		}
	}
}

func (d *daemon) setAlarm(now clock.Steady, taken int) {
	next := d.saver.nextDue()
	if at, pending := d.engine.NextDeadline(); pending && d.outboxes.allowTimers() {
		if taken >= busyBatch {
			at = max(at, now.Add(busySlack))
		}
		next = min(next, at)
	}
	if d.engine.FollowsWallClock() {
		next = min(next, now.Add(wallCheck))
	}
	d.alarm.set(next, d.clock)
}
