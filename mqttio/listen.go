package mqttio

import (
	"context"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/conn"
	"weir/mqttio/inbound"
	"weir/mqttio/packet"
	"weir/mqttio/subscription"
)

// Wakeup gives a value when another goroutine has work for the one that receives from it.
type Wakeup chan struct{}

// NewWakeup returns one that nobody has notified.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Notify never blocks.
func (w Wakeup) Notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Listen hands the messages on filters to take, whole and retained ones too, and acknowledges each
// batch after it. It uses a clean session, publishes nothing, and reconnects by itself. It returns
// nil when ctx ends, and an error if take or the first login fails, or a filter is refused.
func Listen(ctx context.Context, broker Broker, filters []string, log *zap.Logger, take func([]message.Incoming) error) (failure error) {
	wake, now := NewWakeup(), clock.NewSystem(clock.Instant{}, clock.Machine()).Steady
	side := &Side{
		Inbox: inbound.New(inbound.DefaultMemory), Log: log, PayloadLimit: packet.MaxSize,
		Dial: func(b Broker) Link { return conn.Dial(b, now, wake.Notify) },
	}
	side.giveUp = func(cause error) bool {
		if status := side.Status(now())[0]; failure == nil && (status.Connects == 0 || status.Connected) {
			failure = cause
		}
		return failure != nil
	}
	side.Configure([]Role{{Name: "subscriber", Broker: broker, Subscribes: true}})
	side.Subscribe(subscription.Session{}, subscription.NewPlan(subscription.Needs{Filters: filters, Retained: filters}), nil)
	for done := ctx.Done(); ; {
		side.Receive(now())
		side.TakeLogins()
		var batch []message.Incoming
		for m, found := side.Inbox.Take(); found; m, found = side.Inbox.Take() {
			batch = append(batch, m)
		}
		if len(batch) > 0 && failure == nil {
			failure = take(batch)
		}
		side.Acknowledge(now())
		side.Maintain(now())
		if failure != nil || ctx.Err() != nil {
			side.Configure(nil)
			side.Maintain(now())
		}
		if side.Closed() {
			return failure
		}
		select {
		case <-wake:
		case <-time.After(side.Deadline().Sub(now())):
		case <-done:
			done = nil
		}
	}
}
