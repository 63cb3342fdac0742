package conn

import "time"

const (
	// A connection is busy from this many messages in a period: 2,000 a second.
	busyMessages = 40
	busyPeriod   = 20 * time.Millisecond
	// A read of a busy connection waits for up to gatherBytes, and for maxGathering at most.
	gatherBytes  = 64 << 10
	maxGathering = 20 * time.Millisecond
	// restAfterMiss is how long reads do not wait, once waiting has held the broker up.
	restAfterMiss = 200 * time.Millisecond

	// From manyAnswers outstanding, a read waits up to answerGathering for all of them.
	manyAnswers     = 8
	answerGathering = time.Millisecond
	answerSize      = 4
)

// gathering is a wait, before a read, for that many bytes. The zero value is none.
type gathering struct {
	bytes    int
	patience time.Duration
}

// gatherer lets input gather in the kernel while much is coming, since to wake up
// costs far more than a message does. A quiet connection is read at once.
type gatherer struct {
	// period is being counted, and last is the one before.
	period, last tally
	restUntil    time.Time
	// expected says that the broker should end the present wait by running out of room.
	expected bool
}

type tally struct {
	start    time.Time
	length   time.Duration
	messages int
	// smallest is the size of the smallest message above QoS 0, or zero if there was none.
	smallest int
}

func (g *gatherer) count(size int, qos byte) {
	t := &g.period
	if t.messages++; qos > 0 && (t.smallest == 0 || size < t.smallest) {
		t.smallest = size
	}
}

// plan takes the number of answers outstanding, and a function for how many more messages the
// broker can send before it waits for Weir.
func (g *gatherer) plan(now time.Time, answers int, room func() int) gathering {
	if g.period.length = now.Sub(g.period.start); g.period.length >= busyPeriod {
		g.last, g.period = g.period, tally{start: now}
	}
	g.expected = false
	switch {
	case answers >= manyAnswers:
		return gathering{answers * answerSize, answerGathering}
	case answers > 0 || g.last.messages < busyMessages || g.last.length/time.Duration(g.last.messages) > busyPeriod/busyMessages:
		return gathering{}
	case g.last.smallest == 0 && g.period.smallest == 0:
		return gathering{gatherBytes, maxGathering}
	case now.Before(g.restUntil):
		return gathering{}
	}
	const margin = 4
	messages, size := room(), max(g.last.smallest, 1)
	patience := margin * time.Duration(messages) * g.last.length / time.Duration(g.last.messages)
	g.expected = patience < maxGathering
	return gathering{min(messages*size-size/2, gatherBytes), min(patience, maxGathering)}
}

// timedOut follows a wait that its bytes did not end.
func (g *gatherer) timedOut(now time.Time) {
	if g.expected {
		g.restUntil = now.Add(restAfterMiss)
	}
}
