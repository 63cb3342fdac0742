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
	late := now >= d.stop.deadline
	waiting, _ := d.outboxes.waiting()
	awaitsEchoes := func(s *side) bool { return len(s.echoes.pending) > 0 }
	switch d.stop.phase {
	case flushing:
		isUnsettled := func(s *side) bool { return awaitsEchoes(s) || (s.subscribes && !s.Subscriber().Settled()) }
		if late || (waiting == 0 && !d.brokers.either(isUnsettled)) {
			d.endFlushing(now)
		}
	case settling:
		isBusy := func(s *side) bool { return !s.Sender.Idle() || (awaitsEchoes(s) && s.listening()) }
		if late || !d.brokers.either(isBusy) {
			d.beginEmptying(now, awaitsEchoes(d.brokers.source))
		}
	case emptying:
		if waiting == 0 || (late && waiting == d.stop.waiting) {
			d.beginLeaving()
		} else if waiting < d.stop.waiting {
			d.stop.waiting, d.stop.deadline = waiting, now.Add(d.lastChance())
		}
	default:
		if !d.brokers.either(func(s *side) bool { return !s.Closed() || !s.handover.closed() }) {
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
	d.brokers.source.pressure.lift()
	d.brokers.uplink.pressure.lift()
	d.brokers.holdOutput(true)
}

// beginEmptying does the broker's part for chained pipelines: first with what still waits in an outbox, then with what is released.
func (d *Loop) beginEmptying(now clock.Steady, missesEchoes bool) {
	if missesEchoes {
		d.log.Error("output that feeds another pipeline has not come back from the broker, and with state.enabled false that pipeline misses it")
	}
	d.takeAllInput()
	var returning []message.Incoming
	for _, side := range d.brokers.sides {
		side.Inbox.Close()
		side.echoes.unpaced = true
		for _, outbox := range side.outboxes {
			for _, m := range waitingIn(outbox) {
				returning = append(returning, m.Returning(side.returnsTo.name))
			}
		}
	}
	instant := d.clock.Now()
	chain := processor.NewChain(d.engine, func(effects []processor.Effect) { d.dispatch(instant, effects) })
	for i := range returning {
		chain.Add(instant, returning[i])
	}
	chain.ReleaseAll(instant)
	d.brokers.holdOutput(false)
	waiting, _ := d.outboxes.waiting()
	d.stop = stop{phase: emptying, deadline: now.Add(d.lastChance()), waiting: waiting}
}

// waitingIn returns the messages of an outbox in memory, each topic's in order.
func waitingIn(outbox *store.Outbox) (all []message.Queued) {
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
	for _, s := range d.brokers.sides {
		s.Configure(nil)
		s.handover.stop()
		s.pressure.hasEnded = true
	}
}

// takeAllInput heeds no limit, but still works a piece at a time.
func (d *Loop) takeAllInput() {
	now := d.clock.Now()
	for _, s := range d.brokers.sides {
		s.handover.holding = false
		for inbox := s.handover.inbox(); inbox != nil; inbox = s.handover.inbox() {
			if d.engine.FireNext(now) {
				d.dispatch(now, d.engine.Effects())
			} else {
				in, _ := inbox.Take()
				d.process(now, s, &in)
			}
			if d.store.Backlogged() {
				d.saver.tidy(now)
			}
		}
	}
}

// Close stores what is left, once the loop has Stopped.
func (d *Loop) Close() error {
	if d.config.State.Enabled {
		d.CheckState()
		d.brokers.source.Inbox.DropWhatComesAgain()
		d.brokers.uplink.Inbox.DropWhatComesAgain()
		d.takeAllInput()
	} else if lost := d.store.OutboxMessages(); lost > 0 {
		d.log.Error("cannot publish the last messages, and with state.enabled false they are lost", zap.Int("messages", lost))
	}
	d.takeDamage()
	d.spending.close()
	session := d.store.Session()
	session.NothingToRepeat = d.store.OutboxMessages() == 0 && d.brokers.source.echoes.repeats.over()
	session.UnsentFrom = d.brokers.source.Sender.UnsentFrom()
	d.store.SetSession(session)
	if err := d.store.Close(d.clock.Now()); err != nil {
		return fmt.Errorf("cannot save the state: %w", err)
	}
	d.log.Info("stopped")
	return nil
}
