package mqttio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/message"
)

const (
	maxInFlight      = 100
	maxBytesInFlight = 256 << 10
	// ackTimeout ends a connection that answers pings but not publishes.
	ackTimeout = time.Minute
	// finishTimeout is how long a stopping publisher waits for acknowledgements.
	finishTimeout = 5 * time.Second
	// paceSlack lets a late timer be made up for, so that high rates are reached.
	paceSlack = 2 * time.Millisecond
)

// Queue is what a Publisher drains. A message stays in it until it is settled or set aside.
type Queue interface {
	// Ready signals that Peek may have more.
	Ready() <-chan struct{}
	// Peek fills into with the messages that follow the first skip, and returns how many.
	Peek(skip int, into []message.Outgoing) int
	// Settle removes the first n messages.
	Settle(n int)
	// SetAside removes the first message, which the broker will not take.
	SetAside(n int, reason string) error
}

// Publisher publishes a queue in order, at least once, over clean sessions.
type Publisher struct {
	keeper
	queue Queue
	// echoes is nil unless the broker is the one that Weir subscribes to.
	echoes *Echoes

	nextTurn      time.Time // under max_rate
	batch         [maxInFlight]message.Outgoing
	flight        []inFlight
	lastRejection time.Time // that was logged
	suspicion
}

type inFlight struct {
	receipt
	message.Outgoing
}

// NewPublisher returns a publisher to Run.
func NewPublisher(endpoint Endpoint, queue Queue, echoes *Echoes, log *zap.Logger) *Publisher {
	p := &Publisher{queue: queue, echoes: echoes}
	p.init(endpoint, nil, log)
	return p
}

// Run publishes until ctx ends, then waits a little for what is in flight, so that
// a clean stop sends nothing twice.
func (p *Publisher) Run(ctx context.Context) {
	p.run(ctx, func(conn *connection) error {
		p.setStatus(true, "")
		err := p.serve(ctx, conn)
		if err != nil {
			_ = p.settle() // what was acknowledged just before the loss
			err = p.suspect(err)
		}
		p.flight = nil
		return err
	})
}

func (p *Publisher) serve(ctx context.Context, conn *connection) error {
	if err := p.callWitness(ctx, conn); err != nil {
		return err
	}
	timer := time.NewTimer(ackTimeout)
	defer timer.Stop()
	var echoed <-chan struct{}
	for waitingSince := time.Now(); ; {
		before := len(p.flight)
		if err := p.settle(); err != nil {
			return err
		}
		if len(p.flight) < before || before == 0 {
			waitingSince = time.Now()
		}
		retryIn, held := p.send(conn)
		if echoed = nil; held {
			echoed = p.echoes.changed
		}
		var answered <-chan struct{}
		if len(p.flight) > 0 {
			patience := ackTimeout - time.Since(waitingSince)
			if patience <= 0 {
				return errNoAnswer
			}
			if answered = p.flight[0].Done(); retryIn == 0 {
				retryIn = patience
			}
		}
		if timer.Stop(); retryIn > 0 {
			timer.Reset(retryIn)
		}
		select {
		case <-p.queue.Ready():
		case <-answered:
		case <-echoed:
		case <-timer.C:
		case <-conn.lost:
			return conn.cause
		case <-ctx.Done():
			return p.finish(conn)
		}
	}
}

// send publishes as much as it may. It says when to try again if a wait stopped
// it, and whether that wait is for echoes.
func (p *Publisher) send(conn *connection) (retryIn time.Duration, heldForEchoes bool) {
	window, bytes := conn.window(), 0
	if p.unproven > 0 {
		window = 1
	}
	// Even one free place is filled. A broker that uses Nagle's algorithm, as Mosquitto does
	// by default, holds its other acknowledgements back for 40 ms unless it hears from Weir.
	if n := len(p.flight); n >= window || (n > 0 && p.mustFinishFirst(&p.flight[n-1].Outgoing)) {
		return 0, false
	}
	for i := range p.flight {
		bytes += p.flight[i].Size()
	}
	available := p.batch[:p.queue.Peek(len(p.flight), p.batch[:window-len(p.flight)])]
	defer clear(available)
	count := 0
	for ; count < len(available) && (count == 0 || !p.mustFinishFirst(&available[count-1])); count++ {
		m := &available[count]
		if bytes += m.Size(); bytes > maxBytesInFlight && len(p.flight)+count > 0 {
			break
		}
		if retryIn = p.untilNextTurn(); retryIn > 0 {
			break
		}
		if p.echoes != nil && !p.echoes.admit(m) {
			retryIn, heldForEchoes = echoSilence, true
			break
		}
		p.takeTurn()
	}
	for i, r := range conn.publishAll(available[:count]...) {
		p.flight = append(p.flight, inFlight{r, available[i]})
	}
	return retryIn, heldForEchoes
}

// mustFinishFirst reports whether nothing may follow m while it is in flight. Mosquitto
// acknowledges and drops what exceeds its limit of unfinished QoS 2 publishes, and
// MQTT 3.1.1 does not tell that limit.
func (p *Publisher) mustFinishFirst(m *message.Outgoing) bool {
	return m.QoS == 2 && !p.endpoint.Broker.MQTT5
}

func (p *Publisher) untilNextTurn() time.Duration {
	if p.endpoint.Broker.Pace == 0 {
		return 0
	}
	return max(0, time.Until(p.nextTurn))
}

func (p *Publisher) takeTurn() {
	if pace := p.endpoint.Broker.Pace; pace > 0 {
		if now := time.Now(); now.Sub(p.nextTurn) > paceSlack {
			p.nextTurn = now
		}
		p.nextTurn = p.nextTurn.Add(pace)
	}
}

// settle takes the answered messages off the front of the flight and the queue.
func (p *Publisher) settle() error {
	for {
		n := 0
		for n < len(p.flight) && isDone(p.flight[n].Done()) && p.flight[n].Error() == nil {
			n++
		}
		if n > 0 {
			p.queue.Settle(n)
			p.acquit(n, &p.flight[n-1].Outgoing)
			p.flight = slices.Delete(p.flight, 0, n)
		}
		if len(p.flight) == 0 || !isDone(p.flight[0].Done()) {
			return nil
		}
		err := p.flight[0].Error()
		if reason, refused := errors.AsType[refusal](err); refused {
			err = p.setAside(string(reason))
		}
		if err != nil {
			return err
		}
	}
}

func (p *Publisher) setAside(reason string) error {
	if err := p.queue.SetAside(1, reason); err != nil {
		return fmt.Errorf("cannot set a rejected message aside: %w", err)
	}
	if time.Since(p.lastRejection) >= time.Second {
		p.lastRejection = time.Now()
		m := &p.flight[0].Outgoing
		p.log.Error("the broker rejects a message; it is set aside, and the rest go on", zap.String("pipeline", m.Pipeline),
			zap.String("topic", m.Topic), zap.Int("bytes", len(m.Payload)), zap.String("reason", reason))
	}
	p.acquit(1, nil)
	p.flight = slices.Delete(p.flight, 0, 1)
	return nil
}

func (p *Publisher) finish(conn *connection) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), finishTimeout, errNoAnswer)
	defer cancel()
	for len(p.flight) > 0 {
		if err := conn.await(ctx, p.flight[0]); !isDone(p.flight[0].Done()) {
			return err
		}
		if err := p.settle(); err != nil {
			return err
		}
	}
	return nil
}

func isDone(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
