package mqttio

import (
	"math/rand/v2"
	"time"

	"weir/message"
)

const (
	// roundsToConvict is how often a message must end the connection, each time before another publish succeeds.
	roundsToConvict = 3
	// probeTopic takes the empty messages that serve as those other publishes. No wildcard
	// subscription matches it. After maxProbeFailures in a row, the broker is taken to refuse them.
	probeTopic       = "$weir/probe"
	maxProbeFailures = 2
	// A broker that has had a message convicted within knownToCloseFor gets the benefit of less doubt.
	knownToCloseFor = time.Minute

	// A connection must last a random time between these, and calmFactor times as long as the
	// last one survived its message, before a message is tried on it. So a link that is cut
	// like clockwork, or that is too slow for a large message, convicts nothing.
	minCalm, maxCalm = 100 * time.Millisecond, 400 * time.Millisecond
	calmFactor       = 4
	largeMessage     = 4 << 10

	// A trial that has run out of witnesses starts again after a wait between these.
	minAdjournment, maxAdjournment = 500 * time.Millisecond, time.Minute
)

// witnesses is what a publisher's trials share.
type witnesses struct {
	probeFailures  int
	lastAccepted   *message.Outgoing
	lastConviction time.Time
}

func (w *witnesses) knownToClose(now time.Time) bool {
	return now.Sub(w.lastConviction) < knownToCloseFor
}

// role is why a trial sends a message.
type role uint8

const (
	accused role = iota
	// The witnesses, in order of preference. A probe repeats and reorders nothing.
	probe
	nextInQueue
	lastAccepted
)

// trial tells messages that a broker refuses by closing the connection from a flaky link.
// It starts at each loss with messages in flight, and sends one message at a time.
//
// If the first of the queue passes, the trial is over. If not, it is accused, and a witness is
// sought: any publish that succeeds. Each next message that fails as a witness joins the accused,
// so a run of any length is tried together. Then the accused and the witness take turns. Any
// of the accused that passes clears itself and those behind it, and a witness that fails clears all.
type trial struct {
	queue     Queue
	witnesses *witnesses

	// The first accused messages of the queue stand trial, and those before turn have failed in this round.
	accused, turn, rounds int
	// warned says that the first has failed once, which is put down to the link.
	warned  bool
	witness message.Outgoing
	// sent is the role of the message in flight, and proven that of the witness.
	sent, proven role

	calmSince time.Time
	calm      time.Duration

	adjournment    time.Duration
	adjournedUntil time.Time
}

func newTrial(queue Queue, w *witnesses) *trial {
	return &trial{queue: queue, witnesses: w, accused: 1}
}

// restart forgets all evidence.
func (t *trial) restart() {
	*t = trial{queue: t.queue, witnesses: t.witnesses, accused: 1, adjournment: t.adjournment}
}

// choose returns the message to send, and the earliest time for it. If there is none,
// call it again at that time, or when the queue has grown.
func (t *trial) choose(now time.Time) (m message.Outgoing, at time.Time, found bool) {
	if !t.adjournedUntil.IsZero() && !now.Before(t.adjournedUntil) {
		t.restart()
		t.witnesses.probeFailures = 0
	}
	if t.turn < t.accused {
		m, found = peekAt(t.queue, t.turn)
		if t.sent = accused; t.turn > 0 {
			m.QoS = max(m.QoS, 1)
		}
		if found && (m.Size() >= largeMessage || (t.turn == 0 && !t.witnesses.knownToClose(now))) {
			at = t.calmSince.Add(t.calm)
		}
		return m, at, found
	}
	if m, t.sent, found = t.findWitness(); found {
		m.QoS, t.adjournedUntil = max(m.QoS, 1), time.Time{}
	} else if t.adjournedUntil.IsZero() {
		t.adjournment = min(max(2*t.adjournment, minAdjournment), maxAdjournment)
		t.adjournedUntil = now.Add(t.adjournment)
	}
	return m, t.adjournedUntil, found
}

func (t *trial) findWitness() (message.Outgoing, role, bool) {
	if t.rounds > 0 {
		return t.witness, t.proven, true
	}
	if t.witnesses.probeFailures < maxProbeFailures {
		return message.Outgoing{Message: message.Message{Topic: probeTopic}}, probe, true
	}
	if m, found := peekAt(t.queue, t.accused); found {
		return m, nextInQueue, true
	}
	if m := t.witnesses.lastAccepted; m != nil {
		return *m, lastAccepted, true
	}
	return message.Outgoing{}, accused, false
}

func peekAt(queue Queue, position int) (message.Outgoing, bool) {
	var one [1]message.Outgoing
	n := queue.Peek(position, one[:])
	return one[0], n == 1
}

// triesFirst reports whether the message in flight is the first of the queue.
func (t *trial) triesFirst() bool { return t.sent == accused && t.turn == 0 }

// pass takes a message, other than the first of the queue, that the broker has dealt with
// and stayed. It reports whether the accused are now convicted.
func (t *trial) pass(m message.Outgoing, now time.Time) (convicted bool) {
	switch t.sent {
	case accused:
		t.accused, t.sent = t.turn, nextInQueue
	case probe:
		t.witnesses.probeFailures = 0
	default:
	}
	t.witness, t.proven, t.turn, t.calmSince = m, t.sent, 0, now
	t.rounds++
	return t.rounds >= roundsToConvict
}

// fail takes the end of a connection, that long after the message was sent. It reports
// whether that was foreseen, so that the next connection need not be put off.
func (t *trial) fail(after time.Duration, now time.Time) (foreseen bool) {
	t.calm = max(calmFactor*after, minCalm+rand.N(maxCalm-minCalm))
	switch {
	case t.triesFirst() && !t.warned && !t.witnesses.knownToClose(now):
		t.warned = true
		return false
	case t.sent == accused:
		t.turn++
	case t.rounds > 0:
		t.restart()
		return false
	case t.sent == probe:
		t.witnesses.probeFailures++
	case t.sent == nextInQueue:
		t.accused++
		t.turn++
	default:
		t.witnesses.lastAccepted = nil
	}
	return true
}

// pause is the wait before the next connection. It grows while no witness is found, so that
// a broker which closes on everything is not hammered.
func (t *trial) pause() time.Duration {
	const least, perAccused = 2 * time.Millisecond, 20 * time.Microsecond
	if t.rounds > 0 {
		return least
	}
	return min(least+time.Duration(t.accused)*perAccused, maxBackoff)
}
