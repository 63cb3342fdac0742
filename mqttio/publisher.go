package mqttio

import (
	"context"
	"time"

	"weir/message"
	"weir/mqttio/conn"
)

const (
	// finishTimeout is how long a stopping publisher waits for acknowledgements.
	finishTimeout = 5 * time.Second
	// Two connections in a row that end within smallBurstTime, having taken a few messages but
	// no more than usualInFlight, suggest a broker that closes above some rate.
	smallBurstTime = 250 * time.Millisecond
	// offenceTime is how soon after a QoS 0 publish a close may be the answer to it.
	offenceTime = 100 * time.Millisecond
)

// Queue holds messages until they are settled or set aside.
type Queue interface {
	// Peek fills into with the messages that follow the first skip, and returns how many.
	Peek(skip int, into []message.Outgoing) int
	// Settle removes the first n messages.
	Settle(n int)
	// SetAside removes the first n messages, which the broker will never take.
	SetAside(n int, reason string) error
}

// Output is what a client publishes.
type Output struct {
	// Queues each keep their order. An earlier one goes ahead of any backlog in a later one.
	Queues []Queue
	// Ready signals that a queue may have more.
	Ready <-chan struct{}
	// Echoes is nil unless the broker is the one that Weir subscribes to.
	Echoes *Echoes
}

// publisher shares a connection, and the broker's max_rate, between lanes.
type publisher struct {
	output    Output
	lanes     []*lane
	witnesses witnesses
	health    *health

	interval time.Duration // under max_rate
	pacer    pacer
	batch    [maxInFlight]message.Outgoing

	conn                *conn.Conn
	noRetain            bool
	connected, lastSent time.Time
	smallBursts         int
	// wake is when there is next something to do, or zero; heldBack says that it is to retry an echo.
	wake     time.Time
	heldBack bool
}

func newPublisher(output *Output, interval time.Duration, h *health) *publisher {
	p := &publisher{output: *output, interval: interval, health: h}
	for _, queue := range output.Queues {
		p.lanes = append(p.lanes, &lane{queue: queue, health: h, echoes: output.Echoes, witnesses: &p.witnesses})
	}
	return p
}

func (p *publisher) inFlight() (messages int) {
	for _, l := range p.lanes {
		messages += len(l.flight)
	}
	return messages
}

// serve returns why the connection is of no more use, or nil once ctx has ended.
func (p *publisher) serve(ctx context.Context, c *conn.Conn, welcome conn.Welcome) error {
	p.conn, p.noRetain, p.connected = c, welcome.NoRetain, time.Now()
	for _, l := range p.lanes {
		l.connect(p.connected)
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for c.Err() == nil {
		if err := p.turn(time.Now()); err != nil {
			return err
		}
		if timer.Stop(); !p.wake.IsZero() {
			timer.Reset(time.Until(p.wake))
		}
		var echoed <-chan struct{}
		if p.heldBack {
			echoed = p.output.Echoes.changed
		}
		select {
		case <-p.output.Ready:
		case <-c.News():
		case <-echoed:
		case <-timer.C:
		case <-c.Lost():
		case <-ctx.Done():
			p.finish()
			return nil
		}
	}
	return c.Err()
}

func (p *publisher) turn(now time.Time) error {
	p.wake, p.heldBack = time.Time{}, false
	p.collect(now)
	p.send(now)
	for _, l := range p.lanes {
		flying := len(l.flight) > 0
		again, err := l.watch(p.conn, now)
		if err != nil {
			return err
		}
		// A message may be refused before it is sent, and one that is ignored leaves a free place.
		if flying && (len(l.flight) == 0 || l.flight[0].Done()) {
			again = now
		}
		p.wakeBy(again)
	}
	if p.inFlight() == 0 && !p.conn.HasRoom() { // it is taken by messages that a lane has given up
		if now.Sub(p.lastSent) >= maxPatience {
			return errIgnored
		}
		p.wakeBy(p.lastSent.Add(maxPatience))
	}
	return nil
}

func (p *publisher) wakeBy(at time.Time) { p.wake = earlier(p.wake, at) }

func (p *publisher) collect(now time.Time) {
	for _, l := range p.lanes {
		l.collect(now)
	}
}

// send publishes as much as it may. A trial has the connection to itself while its message is due or in flight.
func (p *publisher) send(now time.Time) {
	for _, l := range p.lanes {
		if l.trial != nil && len(l.flight) > 0 {
			return
		}
	}
	before := p.inFlight()
	for _, l := range p.lanes {
		if l.trial == nil {
			p.fill(l, now)
		} else if p.try(l, now) {
			break
		}
	}
	if p.inFlight() > before {
		p.conn.Flush()
	}
}

// fill uses even one free place. A broker that uses Nagle's algorithm, as Mosquitto does by
// default, holds its other acknowledgements back for 40 ms unless it hears from Weir.
func (p *publisher) fill(l *lane, now time.Time) {
	free := l.flow.window - len(l.flight)
	if p.interval > 0 {
		free = min(free, int(paceSlack/p.interval)+2) // enough to see whether another waits
	}
	if free <= 0 || !p.conn.HasRoom() {
		return
	}
	available := p.batch[:l.queue.Peek(len(l.flight), p.batch[:free])]
	defer clear(available)
	bytes := l.bytesInFlight()
	for i := range available {
		m := &available[i]
		if bytes += m.Size(); (bytes > maxBytesInFlight && len(l.flight) > 0) || !p.publish(l, m, now) {
			return
		}
	}
}

// try reports whether the lane's trial needs the connection.
func (p *publisher) try(l *lane, now time.Time) bool {
	m, at, found := l.trial.choose(now)
	if !found || now.Before(at) {
		p.wakeBy(at)
		return false
	}
	return p.inFlight() > 0 || p.publish(l, &m, now)
}

// publish sends m, or else returns false and sees to another try.
func (p *publisher) publish(l *lane, m *message.Outgoing, now time.Time) bool {
	for _, turn := range [...]time.Time{p.pacer.next, l.flow.next} {
		if now.Before(turn) {
			p.wakeBy(turn)
			return false
		}
	}
	if !p.conn.HasRoom() {
		return false
	}
	if l.echoes != nil && !l.echoes.admit(m) {
		p.heldBack = true
		p.wakeBy(now.Add(echoSilence))
		return false
	}
	if m.Retain && p.noRetain {
		p.health.warn("the broker keeps no retained messages, so output is published without retain")
	}
	p.pacer.take(p.interval, now)
	l.flow.send(now)
	l.flight, p.lastSent = append(l.flight, sent{p.conn.Publish(m, now), *m}), now
	return true
}

func (p *publisher) finish() {
	timeout := time.After(finishTimeout)
	for p.collect(time.Now()); p.inFlight() > 0; p.collect(time.Now()) {
		select {
		case <-p.conn.News():
		case <-p.conn.Lost():
			return
		case <-timeout:
			return
		}
	}
}

// conclude follows each connection, whose end may have been a refusal, or not.
func (p *publisher) conclude(mayRefuse bool) (ended ending) {
	if p.conn == nil {
		return ended
	}
	now, accepted := time.Now(), 0
	p.collect(now) // what was answered just before the end
	idle := p.inFlight() == 0
	for _, l := range p.lanes {
		accepted += l.accepted
	}
	if p.smallBursts++; idle || accepted == 0 || accepted > usualInFlight || now.Sub(p.connected) > smallBurstTime {
		p.smallBursts = 0
	}
	for _, l := range p.lanes {
		if len(l.flight) > 0 && p.smallBursts >= 2 && !p.witnesses.knownToClose(now) {
			l.flow.slowTo(minRate, now)
		}
		if len(l.flight) > 0 || (idle && l.trial != nil) {
			ended.retryIn = max(ended.retryIn, l.lose(mayRefuse, now))
		}
	}
	p.conn = nil
	ended.worked, ended.busy = accepted > 0 || ended.retryIn > 0, !idle || now.Sub(p.lastSent) < offenceTime
	return ended
}
