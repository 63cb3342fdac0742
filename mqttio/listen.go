package mqttio

import (
	"context"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/message/clock"
)

// maxPayload is the most that MQTT can carry.
const maxPayload = 256 << 20

// Listen hands the messages on filters to take, whole and retained ones too, and acknowledges each
// batch after it. It uses a clean session, publishes nothing, and reconnects by itself. It returns
// nil when ctx ends, and an error if take or the first login fails, or a filter is refused.
func Listen(ctx context.Context, broker Broker, filters []string, log *zap.Logger, take func([]message.Incoming) error) error {
	work, failure := make(chan struct{}, 1), make(chan error, 1)
	inbox := NewInbox(func() { signal(work) }, SpoolPlace{})
	defer inbox.Close()
	inbox.SetPayloadLimit(maxPayload)
	client := NewClient(Options{Broker: broker, Input: &Input{Inbox: inbox}, Log: log, Now: func() clock.Steady { return clock.At(time.Now()).Steady }})
	client.Subscriber.Subscribe(NewPlan(filters, filters), nil)
	running, stop := context.WithCancel(ctx)
	client.health.giveUp = func(cause error) bool {
		if status := client.Status(); (status.Connects == 0 || status.Connected) && running.Err() == nil {
			failure <- cause
			stop()
		}
		return running.Err() != nil
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		client.Run(running)
	}()
	defer func() {
		stop()
		<-stopped
	}()
	for {
		select {
		case <-work:
			if err := drain(inbox, take); err != nil {
				return err
			}
		case <-stopped:
			if len(failure) > 0 {
				return <-failure
			}
			return drain(inbox, take)
		}
	}
}

func drain(inbox *Inbox, take func([]message.Incoming) error) error {
	const maxBatch = 1024
	for {
		var batch []message.Incoming
		for len(batch) < maxBatch {
			d, ok := inbox.Next()
			if !ok {
				break
			}
			batch = append(batch, d.Incoming)
		}
		if len(batch) == 0 {
			return nil
		}
		if err := take(batch); err != nil {
			return err
		}
		inbox.Acknowledge()
	}
}
