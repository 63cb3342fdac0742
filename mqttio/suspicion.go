package mqttio

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"weir/message"
)

const (
	// strikesToSetAside is how often a message must fail alone, each time right after
	// another publish succeeded.
	strikesToSetAside = 3
	// probeTopic takes the empty messages that serve as those other publishes. No
	// wildcard subscription matches it.
	probeTopic = "$weir/probe"
	// probesBeforeStandIn failures in a row suggest that the broker will not take probes.
	probesBeforeStandIn = 6
	// A connection must last a random time up to this after its witness, so that a
	// link which is cut like clockwork does not keep hitting the suspect.
	minCalm, maxCalm = 100 * time.Millisecond, 400 * time.Millisecond
)

// suspicion tells a message that the broker will never take from a flaky link.
// Under MQTT 3.1.1 both look the same: the connection ends.
//
// What was in flight at a loss is sent again one message at a time. If one fails
// alone, each later attempt follows a witness: another publish, on the same
// connection. A witness that fails clears the message of all its strikes.
type suspicion struct {
	// unproven counts the messages at the head of the queue that go one at a time.
	unproven    int
	failedAlone bool
	strikes     int
	// witnessed says that the present connection has taken a witness.
	witnessed       bool
	failedWitnesses int
	lastAccepted    *message.Outgoing
}

// acquit notes that the first n messages are gone, the last one accepted unless nil.
func (s *suspicion) acquit(n int, accepted *message.Outgoing) {
	s.unproven, s.failedAlone, s.strikes, s.witnessed = max(0, s.unproven-n), false, 0, false
	if accepted != nil {
		s.lastAccepted = new(*accepted)
	}
}

// suspect draws the conclusions from a lost connection, and returns its cause.
func (p *Publisher) suspect(cause error) error {
	witnessed := p.witnessed
	p.witnessed = false
	p.failedAlone = p.failedAlone || (len(p.flight) == 1 && p.unproven > 0)
	p.unproven = max(p.unproven, len(p.flight))
	if !witnessed || len(p.flight) == 0 {
		return cause
	}
	if p.strikes++; p.strikes >= strikesToSetAside {
		cause = errors.Join(cause, p.setAside("the broker closes the connection on this message, and takes others"))
	}
	return fmt.Errorf("%w: %w", errProvoked, cause)
}

// callWitness proves the connection with another publish if the first message is a suspect.
func (p *Publisher) callWitness(ctx context.Context, conn *connection) error {
	if !p.failedAlone {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	err := conn.await(ctx, conn.publishAll(p.chooseWitness())[0])
	if _, refused := errors.AsType[refusal](err); err == nil || refused { // either way the broker answered
		err = nil
		if sleep(ctx, minCalm+rand.N(maxCalm-minCalm)); isDone(conn.lost) {
			err = conn.cause
		}
	}
	if err == nil {
		p.witnessed = true
		return nil
	}
	// The message may be innocent, so the next connection tries it without a witness.
	p.strikes, p.failedAlone = 0, false
	p.failedWitnesses++
	return err
}

// chooseWitness prefers a probe, which repeats and reorders nothing. Where probes
// keep failing it sends the last accepted message again or, lacking one, a copy of
// the next.
func (p *Publisher) chooseWitness() message.Outgoing {
	witness := [1]message.Outgoing{{Message: message.Message{Topic: probeTopic}}}
	if p.failedWitnesses%probesBeforeStandIn == probesBeforeStandIn-1 {
		if p.lastAccepted != nil {
			witness[0] = *p.lastAccepted
		} else {
			p.queue.Peek(1, witness[:])
		}
	}
	witness[0].QoS = 1
	return witness[0]
}
