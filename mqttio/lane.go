package mqttio

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/mqttio/conn"
)

// lane publishes one queue in order, at least once. When the broker does not take a message,
// the lane goes back to it, and sends all after it again too, so that a topic ends on its newest value.
type lane struct {
	queue     Queue
	health    *health
	echoes    *Echoes // may be nil
	witnesses *witnesses

	// flight is the front of the queue or, in a trial, the one message that the trial chose.
	flight  []sent
	flow    flow
	silence silence
	trial   *trial // nil unless there is one
	// accepted counts the messages that the present connection has taken.
	accepted int
}

type sent struct {
	*conn.Ticket
	message.Outgoing
}

var errIgnored = errors.New("the broker has read the message and does not answer")

func (l *lane) connect(now time.Time) {
	l.accepted = 0
	l.flow.connect(l.trial != nil)
	if l.silence.restart(now); l.trial != nil {
		l.trial.calmSince = now
	}
}

func (l *lane) bytesInFlight() (bytes int) {
	for i := range l.flight {
		bytes += l.flight[i].Size()
	}
	return bytes
}

// collect takes the answered messages off the front of the flight, and of the queue.
func (l *lane) collect(now time.Time) {
	for len(l.flight) > 0 && l.flight[0].Done() {
		l.silence.hear(now)
		switch refusal := l.flight[0].Refusal(); {
		case refusal != nil && !refusal.Final():
			l.goBack(refusal, now)
		case l.trial != nil && !l.trial.triesFirst():
			l.passWitness(now)
		case refusal != nil:
			l.trial = nil
			l.reject(refusal, now)
		default:
			if l.trial != nil && l.trial.warned { // so it was the link, and the probes may have failed by it too
				l.witnesses.probeFailures = 0
			}
			l.trial = nil
			l.settle(now)
		}
	}
}

// front counts the answered messages at the front of the flight that are alike.
func (l *lane) front(alike func(*conn.Refusal) bool) (n int) {
	for n < len(l.flight) && l.flight[n].Done() && alike(l.flight[n].Refusal()) {
		n++
	}
	return n
}

func (l *lane) settle(now time.Time) {
	n := l.front(func(r *conn.Refusal) bool { return r == nil })
	for i := range n {
		l.flow.accept(now.Sub(l.flight[i].Sent), now)
	}
	l.queue.Settle(n)
	l.accepted += n
	l.witnesses.lastAccepted = new(l.flight[n-1].Outgoing)
	l.flight = slices.Delete(l.flight, 0, n)
}

func (l *lane) reject(refusal *conn.Refusal, now time.Time) {
	n := l.front(func(r *conn.Refusal) bool { return r != nil && *r == *refusal })
	if err := l.setAside(n, refusal.Error()); err != nil {
		l.goBack(err, now)
		return
	}
	for i := range n {
		l.flow.accept(now.Sub(l.flight[i].Sent), now)
		l.cancelEcho(&l.flight[i])
	}
	l.flight = slices.Delete(l.flight, 0, n)
}

func (l *lane) setAside(n int, reason string) error {
	const text = "the broker rejects a message; it is set aside, and the rest go on"
	first, _ := peekAt(l.queue, 0)
	if err := l.queue.SetAside(n, reason); err != nil {
		return fmt.Errorf("cannot set a rejected message aside: %w", err)
	}
	if l.health.claim(text, time.Second) {
		l.health.log.Error(text, zap.String("pipeline", first.Pipeline), zap.String("topic", first.Topic),
			zap.Int("bytes", len(first.Payload)), zap.String("reason", reason), zap.Int("messages", n))
	}
	return nil
}

func (l *lane) cancelEcho(m *sent) {
	if l.echoes != nil {
		l.echoes.cancel(&m.Message)
	}
}

// goBack gives up the flight, to send it again more slowly.
func (l *lane) goBack(cause error, now time.Time) {
	l.health.complain("the broker does not take a message for now; Weir slows down, and sends it again", zap.Error(cause))
	for i := range l.flight {
		if m := &l.flight[i]; !m.Done() || m.Refusal() != nil {
			l.cancelEcho(m)
		}
	}
	l.flight, l.trial = nil, nil
	l.flow.setBack(now)
}

func (l *lane) passWitness(now time.Time) {
	t, witness := l.trial, l.flight[0]
	if l.flight = nil; !t.pass(witness.Outgoing, now) {
		return
	}
	if err := l.setAside(t.accused, "the broker closes the connection on this message, and takes others"); err != nil {
		l.goBack(err, now)
		return
	}
	l.witnesses.lastConviction = now
	l.flow.endPacing()
	if l.trial = newTrial(l.queue, l.witnesses); t.proven == nextInQueue {
		l.flight = append(l.flight, witness) // it is now the first of the queue, and is answered
	}
}

// watch looks for a message that the broker ignores. It returns when to call it again, if ever,
// or an error if the connection is of no more use.
func (l *lane) watch(c *conn.Conn, now time.Time) (again time.Time, err error) {
	if len(l.flight) == 0 {
		return time.Time{}, nil
	}
	ignored, again := l.silence.watch(c, l.flight[0].Sent, l.flow.slowest, now)
	if !ignored {
		return again, nil
	}
	if l.trial != nil && l.trial.sent == probe {
		l.witnesses.probeFailures = maxProbeFailures
	}
	l.goBack(errIgnored, now)
	if l.silence.ignored%ignoredToReconnect == 0 || !c.HasRoom() {
		return time.Time{}, errIgnored
	}
	return time.Time{}, nil
}

// lose takes the end of a connection that may have been a refusal, or not. It returns the wait
// before the next connection if the end was foreseen, or else zero.
func (l *lane) lose(mayRefuse bool, now time.Time) (pause time.Duration) {
	defer func() { l.flight = nil }()
	foreseen := false
	switch {
	case l.trial == nil:
		l.trial, foreseen = newTrial(l.queue, l.witnesses), mayRefuse && l.witnesses.knownToClose(now)
	case mayRefuse && len(l.flight) > 0:
		foreseen = l.trial.fail(now.Sub(l.flight[0].Sent), now)
	default:
		l.trial.restart()
	}
	if !foreseen {
		return 0
	}
	return l.trial.pause()
}
