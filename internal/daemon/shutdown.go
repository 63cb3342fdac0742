package daemon

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/processor"
)

const (
	// flushTimeout is how long a stop waits for output that would otherwise leave after the next start.
	flushTimeout = time.Second
	// lastChanceTimeout is how long it waits, without progress, for output that would otherwise be lost.
	lastChanceTimeout = 5 * time.Second
)

func (d *daemon) shutDown() error {
	d.log.Info("stopping")
	durable, echoes := d.config.State.Enabled, d.inbox.Echoes()
	if connectionProblem(connections(d.brokers.clients)) == "" {
		d.turnUntil(flushTimeout, func() bool { return d.outboxes.waiting() == 0 && !echoes.Pending() && d.brokers.subscriber.Settled() })
	}
	if !durable {
		d.awaitEchoes()
	}
	d.turn()
	d.saver.secure(d.clock.Now())
	d.brokers.stop()
	d.takeWhatWillNotComeAgain()
	if !durable {
		d.releaseHeld()
		d.publishWhileItWorks()
	}
	d.alarm.Stop()
	d.inbox.Close()
	if err := d.store.Close(d.clock.Now()); err != nil {
		return fmt.Errorf("cannot save the state: %w", err)
	}
	d.log.Info("stopped")
	return nil
}

// turnUntil reports whether done became true in time.
func (d *daemon) turnUntil(patience time.Duration, done func() bool) bool {
	timeout := time.After(patience)
	for d.turn(); !done(); d.turn() {
		select {
		case <-d.wake:
		case <-d.alarm.C:
			d.alarm.rang()
		case <-timeout:
			return false
		}
	}
	return true
}

// awaitEchoes leaves each chained message either taken by its next pipeline or still in an outbox.
func (d *daemon) awaitEchoes() {
	echoes := d.inbox.Echoes()
	echoes.Hold()
	d.outboxes.lift()
	if !d.turnUntil(lastChanceTimeout, func() bool { return !echoes.Pending() || !d.brokers.listening() }) || echoes.Pending() {
		d.log.Error("output that feeds another pipeline has not come back from the broker, and with state.enabled false that pipeline misses it")
	}
}

func (d *daemon) takeWhatWillNotComeAgain() {
	now := d.clock.Now()
	for in, found := d.inbox.Next(); found; in, found = d.inbox.Next() {
		if in.Repeat {
			d.saver.noteReceipt(&in) // so that it is skipped after the next start too
		} else if in.QoS == 0 || !d.config.State.Enabled {
			d.process(now, &in.Incoming)
		}
	}
}

// releaseHeld empties the steps. With the subscriber gone, it also carries output to
// the pipelines that take it: first what still waits in an outbox, then what is released.
func (d *daemon) releaseHeld() {
	now := d.clock.Now()
	chain := processor.NewChain(d.engine, func(effects []processor.Effect) { d.dispatch(now, effects) })
	for _, m := range d.outboxes.copyReturning() {
		chain.Add(now, message.Incoming{Message: m.Message})
	}
	chain.ReleaseAll(now)
}

func (d *daemon) publishWhileItWorks() {
	d.brokers.publishOnly(d.config)
	patience := lastChanceTimeout
	for _, c := range d.brokers.clients {
		patience += c.broker.Pace
	}
	for waiting := d.outboxes.waiting(); waiting > 0; waiting = d.outboxes.waiting() {
		if !d.turnUntil(patience, func() bool { return d.outboxes.waiting() < waiting }) {
			break
		}
	}
	d.brokers.stop()
	if lost := d.store.OutboxMessages(); lost > 0 {
		d.log.Error("cannot publish the last messages, and with state.enabled false they are lost", zap.Int("messages", lost))
	}
}
