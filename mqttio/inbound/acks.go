package inbound

import (
	"time"

	"weir/message/clock"
)

const (
	// An acknowledgement waits for maxWait in all, and for maxSilence after the latest arrival.
	maxWait                = 2 * time.Second
	minSilence, maxSilence = 25 * time.Millisecond, 250 * time.Millisecond
	// After a broker has seemed to wait for Weir, this many messages are acknowledged without trying for more.
	cautiousSpan = 1024
	// A broker whose limit has shrunk shows by this many waits in a row that end in silence.
	silencesToRelearn = 8
)

// load is an amount of unacknowledged input.
type load struct{ messages, bytes int }

// with returns the load after one more message of that size.
func (l load) with(size int) load { return load{l.messages + 1, l.bytes + size} }

func (l load) within(other load) bool { return l.messages <= other.messages && l.bytes <= other.bytes }

func (l load) max(other load) load {
	return load{max(l.messages, other.messages), max(l.bytes, other.bytes)}
}

// ackPolicy decides how long acknowledgements wait, so that one disk sync covers many.
//
// They never wait at batch messages or KiB, which is what keeps a broker from dropping. Below that a
// broker may hold messages back at a limit that it does not tell. So when the most that it has been
// seen to send is followed by silence, Weir acknowledges at that amount for a while.
type ackPolicy struct {
	batch int
	// open is what has arrived since the last acknowledgement, from first to last.
	open        load
	first, last clock.Steady
	largest     int
	// most is the most that the broker has had in flight on this connection.
	most load
	// sentBehind is the most that was in flight when it sent one more message. Fresh is open without the resent ones, which may have left its window.
	sentBehind, fresh load

	// cautious counts down the messages of a span that began at cautiousSince.
	cautious      int
	cautiousSince clock.Steady
	// patience is the silence after which the broker counts as waiting, at the most seen.
	patience time.Duration
	// silences counts the waits in a row that ended so, and silent is the most that any of them had.
	silences int
	silent   load
}

func newAckPolicy(batch int) ackPolicy { return ackPolicy{batch: batch, patience: maxSilence} }

func (p *ackPolicy) arrive(now clock.Steady, size int, resent bool) {
	if p.open.messages == 0 {
		p.first, p.largest = now, 0
	}
	p.last, p.largest = now, max(p.largest, size)
	p.open = p.open.with(size)
	if !resent {
		p.sentBehind, p.fresh = p.sentBehind.max(p.fresh), p.fresh.with(size)
	}
	p.most = p.most.max(p.open)
	if p.cautious == 1 {
		// The next try for more must not let much queue up at the broker, however fast input comes.
		p.patience = min(max(now.Sub(p.cautiousSince)/16, minSilence), maxSilence)
	}
	p.cautious = max(0, p.cautious-1)
}

// mayFillWindow reports whether the broker has never been seen to send more than l.
func (p *ackPolicy) mayFillWindow(l load) bool {
	return l.messages >= p.most.messages || l.bytes+p.largest > p.most.bytes
}

func (p *ackPolicy) dueAtOnce() bool {
	return p.open.messages >= p.batch || p.open.bytes >= p.batch<<10 || (p.cautious > 0 && p.mayFillWindow(p.open))
}

func (p *ackPolicy) silenceEnds() clock.Steady {
	if p.mayFillWindow(p.open) {
		return p.last.Add(p.patience)
	}
	return p.last.Add(maxSilence)
}

func (p *ackPolicy) due() clock.Steady {
	if p.dueAtOnce() {
		return p.last
	}
	return min(p.first.Add(maxWait), p.silenceEnds())
}

// acknowledge takes what is left unacknowledged, because it is not stored yet.
func (p *ackPolicy) acknowledge(now clock.Steady, left load) {
	if p.dueAtOnce() || now < p.silenceEnds() {
		p.silences, p.silent = 0, load{}
	} else {
		p.noteSilence(now)
	}
	p.open, p.fresh = left, load{}
	if left.messages == 0 {
		p.first = now
	}
}

func (p *ackPolicy) noteSilence(now clock.Steady) {
	p.silences, p.silent = p.silences+1, p.silent.max(p.open)
	if p.silences == silencesToRelearn {
		p.most, p.sentBehind, p.silences, p.silent = p.silent, load{}, 0, load{}
	}
	if p.mayFillWindow(p.open) {
		p.cautious, p.cautiousSince = cautiousSpan, now
	}
}

// room returns how much more may arrive before Weir must look at it.
func (p *ackPolicy) room() load {
	return load{max(0, p.most.messages-p.open.messages), max(0, p.batch<<10-p.open.bytes)}
}
