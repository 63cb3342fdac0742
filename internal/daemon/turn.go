package daemon

import (
	"runtime"
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
)

const (
	// timersPerTurn lets the output of a large window closing start to leave at once.
	timersPerTurn = 1024
	// catchUpLimit is the lateness from which the daemon counts as having been away.
	catchUpLimit = 250 * time.Millisecond
	// wallCheck is how soon an open cron window notices that the clock was set.
	wallCheck = 5 * time.Second
	// After a batch of busyBatch messages, timers wait up to busySlack to share the next one's turn.
	busyBatch = 8
	busySlack = 2 * time.Millisecond
)

// turn does all that can be done now. The order is the delivery guarantee: a
// message is acknowledged only after its effects are stored.
func (d *daemon) turn() {
	now := d.clock.Now()
	d.countRejected()
	d.forgetStaleFilters()
	d.watchOutbox(now.Steady)
	var taken []mqttio.Delivery
	if d.fireTimers(now) {
		taken = d.takeInput(now)
	}
	d.save(now, taken)
	d.compact(now)
	d.setAlarm(now.Steady, len(taken))
}

// fireTimers reports whether all that is due has been done.
func (d *daemon) fireTimers(now clock.Instant) bool {
	if at, pending := d.engine.NextDeadline(); pending && now.Steady.Sub(at) > catchUpLimit {
		d.engine.Skip(now)
	}
	for range timersPerTurn {
		if d.outboxOverflows() {
			return false
		}
		if !d.engine.FireNext(now) {
			return true
		}
		d.dispatch(now, d.engine.Effects())
	}
	d.notify()
	runtime.Gosched() // the publishers may share this thread
	return false
}

// takeInput processes as much input as it may, and returns that part.
func (d *daemon) takeInput(now clock.Instant) []mqttio.Delivery {
	if !d.mayTakeInput() {
		return nil
	}
	if len(d.backlog) == 0 {
		d.batch = d.inbox.Take(d.batch)
		d.backlog = d.batch
	} else {
		d.notify() // more may be waiting in the inbox
	}
	n := 0
	for ; n < len(d.backlog) && d.mayTakeInput(); n++ {
		d.chargeOverdraft(&d.backlog[n])
		d.process(now, &d.backlog[n])
	}
	taken := d.backlog[:n]
	d.backlog = d.backlog[n:]
	return taken
}

func (d *daemon) process(now clock.Instant, in *mqttio.Delivery) {
	if d.level.Enabled(zap.DebugLevel) {
		d.log.Debug("received", topicField(in.Topic), zap.Int("bytes", len(in.Payload)), zap.Bool("retained", in.Retained))
	}
	d.engine.Add(now, in.Incoming)
	d.dispatch(now, d.engine.Effects())
}

// dispatch queues what is to be published, and logs the rest.
func (d *daemon) dispatch(now clock.Instant, effects []processor.Effect) {
	for i := range effects {
		effect := &effects[i]
		if !effect.Publishes() {
			d.notices.report(d.log, now.Steady, effect)
			continue
		}
		if d.level.Enabled(zap.DebugLevel) {
			d.log.Debug("publishing", zap.String("pipeline", effect.Pipeline), topicField(effect.Topic))
		}
		d.pressure.count(d.outboxFor(effect).Add(effect.Outgoing))
	}
}

func (d *daemon) outboxFor(effect *processor.Effect) *store.Outbox {
	if effect.Kind == processor.PublishOutput && d.config.OutputBroker != nil {
		return d.store.Outbox(store.Output)
	}
	return d.store.Outbox(store.Broker)
}

func (d *daemon) countRejected() {
	for _, pipeline := range d.store.TakeRejected() {
		d.engine.CountError(pipeline, admin.Rejected)
	}
	for _, damage := range d.store.TakeDamage() {
		d.log.Error(damage.String())
	}
}

func (d *daemon) setAlarm(now clock.Steady, taken int) {
	next := d.saving.nextDue()
	if at, pending := d.engine.NextDeadline(); pending && !d.outboxOverflows() {
		next = min(next, at)
	}
	if d.engine.FollowsWallClock() {
		next = min(next, now.Add(wallCheck))
	}
	if taken >= busyBatch {
		next = max(next, now.Add(busySlack))
	}
	d.alarm.set(next, d.clock)
}
