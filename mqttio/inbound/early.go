package inbound

import (
	"cmp"
	"slices"

	"weir/message/clock"
)

// early keeps a peek from breaking the order of QoS 1 input.
//
// Some brokers send a live message once for each subscription that it matches. The peek's copy is at QoS 0, and so overtakes
// all that a burst has queued. It looks like any other message at QoS 0, and cannot be dropped. So once QoS 1 input has come
// during a peek, those wait: each until the same bytes have come at QoS 1, or else until the broker has no backlog.
type early struct {
	waiting []delivery
	bytes   int
	since   clock.Steady
	// originals has the hashes of what has come at QoS 1 during the peek.
	originals map[uint64]bool
	// topics has those of the waiting messages, behind which later ones at QoS 0 wait too.
	topics map[string]bool
}

// enqueue adds a message to those that wait to be taken, now or later. Peeking says that a peek is under way.
func (in *Inbox) enqueue(now clock.Steady, d *delivery, peeking bool) {
	e := &in.early
	if !peeking && len(e.waiting) == 0 {
		in.waiting, e.originals = append(in.waiting, *d), nil
		return
	}
	hash := Hash(&d.Message)
	if d.QoS > 0 {
		isCopy := func(other delivery) bool {
			return other.overlapped && other.Topic == d.Topic && other.Payload == d.Payload
		}
		in.waiting = append(in.waiting, *d)
		in.releaseEarly(1 + slices.IndexFunc(e.waiting, isCopy))
		if e.originals == nil {
			e.originals, e.topics = map[uint64]bool{}, map[string]bool{}
		}
		e.originals[hash] = true
		return
	}
	isBehindOthers := e.topics[d.Topic]
	mayBeEarly := d.overlapped && len(e.originals) > 0 && !e.originals[hash]
	followsOriginal, hasRoom := d.overlapped && e.originals[hash], e.bytes <= in.memory/8
	if (mayBeEarly || isBehindOthers) && !followsOriginal && !d.Retained && hasRoom {
		e.waiting, e.bytes, e.since = append(e.waiting, *d), e.bytes+d.Size()+overhead, cmp.Or(e.since, now)
		e.topics[d.Topic] = true
		return
	}
	if isBehindOthers {
		in.releaseEarly(len(e.waiting))
	}
	in.waiting = append(in.waiting, *d)
}

// releaseEarly lets the first n be taken.
func (in *Inbox) releaseEarly(n int) {
	e := &in.early
	for _, d := range e.waiting[:n] {
		in.waiting, e.bytes = append(in.waiting, d), e.bytes-d.Size()-overhead
	}
	e.waiting = e.waiting[n:]
	if len(e.waiting) == 0 {
		e.waiting, e.since = nil, 0
		clear(e.topics)
	}
}

// NeedsCatchUp returns since when messages have been waiting for the end of any backlog, or zero.
func (in *Inbox) NeedsCatchUp() clock.Steady { return in.early.since }
