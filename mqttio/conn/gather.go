package conn

import "time"

const (
	// A connection is busy from this many messages in a period: 150 a second.
	busyMessages = 3
	busyPeriod   = 20 * time.Millisecond
	// A read of a busy connection waits for up to gatherBytes, and for maxGathering at most.
	gatherBytes  = 64 << 10
	maxGathering = 20 * time.Millisecond
	// A wait that brings less than fewMessages suggests a sender who waits for Weir's
	// output, so reads then rest from waiting.
	fewMessages  = 2
	restAfterFew = 200 * time.Millisecond
	// A broker that holds messages back is remembered for heldBackFor. If it does so
	// backlogAfter times in a row, it has a backlog.
	heldBackFor  = time.Second
	backlogAfter = 16

	// From manyAnswers outstanding, a read waits up to answerGathering for all of them.
	manyAnswers     = 8
	answerGathering = time.Millisecond
	answerSize      = 4
)

// gathering is a wait, before a read, for that many bytes. The zero value is none.
type gathering struct {
	bytes    int
	patience time.Duration
	// forInput says that it is not for answers, and so must end if Weir comes to await one.
	forInput bool
}

// gatherer lets input gather in the kernel while much is coming, since to wake up
// costs far more than a message does. A quiet connection is read at once.
type gatherer struct {
	// period is being counted, and last is the one before.
	period, last  tally
	restUntil     time.Time
	latest        outcome
	heldBackUntil time.Time
	heldBack      int
}

// outcome is how a wait went.
type outcome struct {
	// asked is how many messages it was for, if they need acknowledging.
	asked, messages int
	timedOut        bool
}

type tally struct {
	start    time.Time
	length   time.Duration
	messages int
	// smallest is the size of the smallest message above QoS 0, or zero if there was none.
	smallest int
}

func (t *tally) isBusy() bool {
	return t.messages >= busyMessages && t.length/time.Duration(t.messages) <= busyPeriod/busyMessages
}

func (g *gatherer) count(size int, qos byte) {
	g.latest.messages++
	t := &g.period
	t.messages++
	if qos > 0 && (t.smallest == 0 || size < t.smallest) {
		t.smallest = size
	}
}

// plan returns the wait before the next read.
func (g *gatherer) plan(now time.Time, expected Expectation) gathering {
	g.review(now)
	g.period.length = now.Sub(g.period.start)
	if g.period.length >= busyPeriod {
		g.last, g.period = g.period, tally{start: now}
	}
	switch answers := expected.Answers; {
	case answers >= manyAnswers:
		return gathering{answers * answerSize, answerGathering, false}
	case answers > 0 || !g.last.isBusy() || now.Before(g.restUntil):
		return gathering{}
	case g.last.smallest == 0 && g.period.smallest == 0:
		return gathering{min(expected.Bytes, gatherBytes), maxGathering, true}
	}
	g.latest.asked = expected.Messages
	size, patience := max(g.last.smallest, 1), time.Duration(g.latest.asked)*g.last.length/time.Duration(g.last.messages)
	if now.Before(g.heldBackUntil) {
		patience /= 2
	} else {
		patience *= 4
	}
	return gathering{min(g.latest.asked*size-size/2, expected.Bytes, gatherBytes), min(patience, maxGathering), true}
}

// review keeps waiting from holding the senders up. If all that was asked for came only once the
// time was up, the broker held it back until Weir read, by Nagle's algorithm. Waits must then
// be short, since they end only by the clock; and stop for a while if the broker has a backlog.
func (g *gatherer) review(now time.Time) {
	w := g.latest
	g.latest = outcome{}
	switch {
	case w.timedOut && w.asked > 0 && w.messages >= w.asked:
		g.heldBackUntil = now.Add(heldBackFor)
		g.heldBack++
		if g.heldBack >= backlogAfter {
			g.restUntil = now.Add(busyPeriod)
		}
	case w.timedOut && w.messages < fewMessages:
		g.restUntil = now.Add(restAfterFew)
	case w.asked > 0:
		g.heldBack = 0
	}
}

// timeOut follows a wait that brought some bytes, but too few to end it.
func (g *gatherer) timeOut() { g.latest.timedOut = true }
