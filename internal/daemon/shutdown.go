package daemon

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/store"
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
	durable := d.config.State.Enabled
	if d.connectionProblem() == "" {
		d.turnUntil(flushTimeout, func() bool { return d.waitingOutput() == 0 && !d.inbox.Echoes().Pending() })
	}
	d.dropSubscriber(durable)
	if !durable {
		d.releaseHeld()
		d.publishWhileItWorks()
	}
	stop(d.publisher, d.uplink)
	d.alarm.Stop()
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

// releaseHeld empties the steps. With the subscriber gone, it also carries output
// to the pipelines that take it.
func (d *daemon) releaseHeld() {
	now := d.clock.Now()
	var returning []message.Message
	collect := func() {
		effects := slices.Clone(d.engine.Effects())
		for i := range effects {
			if effect := &effects[i]; effect.Publishes() && d.engine.Takes(effect) {
				returning = append(returning, effect.Message)
			}
		}
		d.dispatch(now, effects)
	}
	for holding := true; holding; {
		d.engine.ReleaseAll(now)
		for collect(); len(returning) > 0; returning = returning[1:] {
			d.engine.Add(now, message.Incoming{Message: returning[0]})
			collect()
		}
		holding = slices.ContainsFunc(d.engine.Stats(), func(s processor.Stats) bool { return s.Held > 0 })
	}
	d.inbox.Echoes().Stop()
	d.commit(now, store.Everything)
}

func (d *daemon) publishWhileItWorks() {
	for waiting := d.waitingOutput(); waiting > 0; waiting = d.waitingOutput() {
		if !d.turnUntil(lastChanceTimeout, func() bool { return d.waitingOutput() < waiting }) {
			d.log.Error("cannot publish the last messages, and with state.enabled false they are lost", zap.Int("messages", waiting))
			return
		}
	}
}
