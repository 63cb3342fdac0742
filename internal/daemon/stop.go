package daemon

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/processor"
)

const (
	// flushTimeout is how long a stop waits for output that would otherwise leave after the next start.
	flushTimeout = time.Second
	// lastChanceTimeout is how long it waits, without progress, for output that would otherwise be lost.
	lastChanceTimeout = 5 * time.Second
)

// phase is how far a stop has come. Settling and emptying are only for state.enabled false.
type phase uint8

const (
	running phase = iota
	// flushing lets a short outbox drain.
	flushing
	// settling holds output back, until each chained message is either taken by its next pipeline or still in an outbox.
	settling
	// emptying has released all that was held, takes no more input, and publishes for as long as that works.
	emptying
	// leaving acknowledges what is stored, and disconnects.
	leaving
	stopped
)

type stop struct {
	phase phase
	// deadline is when the phase ends in any case.
	deadline clock.Steady
	// waiting is the least that the outboxes have held while emptying.
	waiting int
}

// Stop begins a clean stop, which takes further turns.
func (d *Loop) Stop() {
	d.log.Info("stopping")
	d.stop = stop{phase: flushing, deadline: d.Now()}
	if d.brokers.source.Healthy() && d.brokers.uplink.Healthy() {
		d.stop.deadline = d.Now().Add(flushTimeout)
	}
}

// Stopped reports whether all connections have ended after a Stop.
func (d *Loop) Stopped() bool { return d.stop.phase == stopped }

func (d *Loop) continueStop(now clock.Steady) {
	if d.stop.phase == running {
		return
	}
	source, uplink, late := d.brokers.source, d.brokers.uplink, now >= d.stop.deadline
	waiting, _ := d.outboxes.waiting()
	awaitsEchoes := len(d.echoes.pending) > 0
	switch d.stop.phase {
	case flushing:
		if late || (waiting == 0 && !awaitsEchoes && source.Subscriber().Settled()) {
			d.endFlushing(now)
		}
	case settling:
		if late || (source.Sender.Idle() && uplink.Sender.Idle() && (!awaitsEchoes || !d.brokers.listening())) {
			d.beginEmptying(now, awaitsEchoes)
		}
	case emptying:
		if waiting == 0 || (late && waiting == d.stop.waiting) {
			d.beginLeaving()
		} else if waiting < d.stop.waiting {
			d.stop.waiting, d.stop.deadline = waiting, now.Add(d.lastChance())
		}
	default:
		if source.Closed() && uplink.Closed() && d.brokers.handover.closed() {
			d.stop.phase = stopped
		}
	}
}

func (d *Loop) endFlushing(now clock.Steady) {
	if d.config.State.Enabled {
		d.beginLeaving()
		return
	}
	d.stop = stop{phase: settling, deadline: now.Add(lastChanceTimeout)}
	d.pressure.lift()
	d.brokers.holdOutput(true)
}

// beginEmptying does the broker's part for chained pipelines: first with what still waits in an outbox, then with what is released.
func (d *Loop) beginEmptying(now clock.Steady, missesEchoes bool) {
	if missesEchoes {
		d.log.Error("output that feeds another pipeline has not come back from the broker, and with state.enabled false that pipeline misses it")
	}
	d.takeAllInput()
	d.brokers.source.Inbox.Close()
	d.echoes.unpaced = true
	var returning []message.Queued
	for _, side := range d.brokers.sides {
		if side.returns {
			returning = appendWaiting(appendWaiting(returning, side.urgent), side.regular)
		}
	}
	instant := d.clock.Now()
	chain := processor.NewChain(d.engine, func(effects []processor.Effect) { d.dispatch(instant, effects) })
	for i := range returning {
		chain.Add(instant, message.Incoming{Message: returning[i].Message})
	}
	chain.ReleaseAll(instant)
	d.brokers.holdOutput(false)
	waiting, _ := d.outboxes.waiting()
	d.stop = stop{phase: emptying, deadline: now.Add(d.lastChance()), waiting: waiting}
}

// appendWaiting appends the messages of an outbox in memory, each topic's in order.
func appendWaiting(all []message.Queued, outbox *store.Outbox) []message.Queued {
	for _, name := range outbox.ParkedTopics() {
		numbers, _ := outbox.Parked(name)
		for _, number := range numbers {
			m, _ := outbox.ReadParked(number)
			all = append(all, m)
		}
	}
	for m, found := outbox.Next(0); found; m, found = outbox.Next(m.Number + 1) {
		all = append(all, m)
	}
	return all
}

func (d *Loop) lastChance() time.Duration {
	patience := lastChanceTimeout + d.config.Broker.Pace
	if d.config.OutputBroker != nil {
		patience += d.config.OutputBroker.Pace
	}
	return patience
}

func (d *Loop) beginLeaving() {
	d.stop = stop{phase: leaving, deadline: clock.Never}
	d.brokers.source.Configure(nil)
	d.brokers.uplink.Configure(nil)
	d.brokers.handover.stop()
	d.pressure.hasEnded = true
}

// takeAllInput heeds no limit, but still works a piece at a time.
func (d *Loop) takeAllInput() {
	now, h := d.clock.Now(), d.brokers.handover
	h.holding = false
	for inbox := h.inbox(); inbox != nil; inbox = h.inbox() {
		if d.engine.FireNext(now) {
			d.dispatch(now, d.engine.Effects())
		} else {
			in, _ := inbox.Take()
			d.process(now, &in)
		}
		if d.store.Backlogged() {
			d.saver.tidy(now)
		}
	}
}

// Close stores what is left, once the loop has Stopped.
func (d *Loop) Close() error {
	if d.config.State.Enabled {
		d.CheckState()
		d.brokers.source.Inbox.DropWhatComesAgain()
		d.takeAllInput()
	} else if lost := d.store.OutboxMessages(); lost > 0 {
		d.log.Error("cannot publish the last messages, and with state.enabled false they are lost", zap.Int("messages", lost))
	}
	d.takeDamage()
	session := d.store.Session()
	session.NothingToRepeat = d.store.OutboxMessages() == 0 && d.echoes.repeats.over()
	d.store.SetSession(session)
	if err := d.store.Close(d.clock.Now()); err != nil {
		return fmt.Errorf("cannot save the state: %w", err)
	}
	d.log.Info("stopped")
	return nil
}
