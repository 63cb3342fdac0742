package store

import (
	"sort"
	"strings"

	"weir/message"
	"weir/message/clock"
)

// Outbox is one lane's queue of messages to publish.
//
// Its messages are numbered in order, and those from head to tail are waiting, with gaps only where damage
// took some. The older ones lie in segments. The recent ones are in memory, and in the log. Behind the
// head, only the messages of parked topics still count; they stay where they are.
type Outbox struct {
	store *Store
	lane  Lane

	head, tail uint64
	segments   []*segment
	// filedMessages and filedBytes sum up segments.
	filedMessages, filedBytes int64
	recent                    []entry
	recentBytes               int64
	parked                    parking
	// reading is the segment at the head, as far as that has been read.
	reading cache

	// drained lists the segments whose files are no longer needed.
	drained []*segment
	// Messages before savedTail are in the log, and those before restored have been read from it or from a segment's name.
	savedTail, restored uint64
	// holes are the gaps that the user has been told of.
	holes []span
	// oldest has the number and the time of the message that WaitingSince has last looked up.
	oldest entry
}

type entry = message.Queued

// span is the numbers from first up to, but without, end.
type span struct{ first, end uint64 }

func (s span) count() int64 { return int64(s.end - s.first) }

// from returns the entries numbered first or later.
func from(entries []entry, first uint64) []entry {
	return entries[sort.Search(len(entries), func(i int) bool { return entries[i].Number >= first }):]
}

// reaching returns the position of the first segment that ends after a number.
func reaching(segments []*segment, number uint64) int {
	return sort.Search(len(segments), func(i int) bool { return segments[i].end > number })
}

// withoutFirst lets go of n entries, and of the array once it is empty.
func withoutFirst(entries []entry, n int) []entry {
	if n == len(entries) {
		return nil
	}
	clear(entries[:n])
	return entries[n:]
}

// Add queues a copy of m, and returns what it counts against limits.outbox. The next Commit stores it.
func (o *Outbox) Add(now clock.Steady, m message.Outgoing) int64 {
	// The strings may be part of a larger one. Several to topics and repeat's copies share a payload.
	if last := len(o.recent) - 1; last >= 0 && o.recent[last].Payload == m.Payload {
		m.Payload = o.recent[last].Payload
	} else {
		m.Payload = strings.Clone(m.Payload)
	}
	m.Topic = strings.Clone(m.Topic)
	return o.push(entry{Number: o.tail, Added: now, Outgoing: m})
}

func (o *Outbox) push(e entry) int64 {
	size := e.SizeInOutbox()
	o.recent, o.tail = append(o.recent, e), max(o.tail, e.Number+1)
	o.recentBytes += size
	return size
}

// Size returns what is waiting to be published or acknowledged, parked messages too. Those of
// the segment at the head count as equal in size.
func (o *Outbox) Size() (messages int, bytes int64) {
	messages, bytes = len(o.recent)+int(o.filedMessages)+o.parked.messages, o.recentBytes+o.filedBytes+o.parked.bytes
	if len(o.segments) > 0 && o.head > o.segments[0].first && !o.segments[0].lost {
		oldest := o.segments[0]
		passed := int64(o.head - oldest.first)
		messages, bytes = messages-int(passed), bytes-oldest.bytes*passed/oldest.count()
	}
	return messages, bytes
}

func (o *Outbox) bytesInMemory() int64 { return o.recentBytes + o.parked.recentBytes }

// holds reports whether a message is still waiting.
func (o *Outbox) holds(e *entry) bool { return e.Number >= o.head || o.parked.holds(e) }

// Next returns the first message numbered from there on that is not parked. It may read a
// file. If that fails there is none for now, and TakeReadFailure says why.
func (o *Outbox) Next(first uint64) (next message.Queued, found bool) {
	atHead := first <= o.head
	entries, readable := o.entriesFrom(max(first, o.head), o.segments, o.recent, &o.reading)
	switch {
	case len(entries) > 0:
		next, found = entries[0], true
	case !readable:
		return next, false
	default:
		next.Number = o.tail
	}
	if atHead && next.Number > o.head { // damage has taken those between
		o.advance(next.Number)
	}
	return next, found
}

// entriesFrom returns some of the messages from a number on: those of one of the segments, or else the recent ones.
func (o *Outbox) entriesFrom(first uint64, segments []*segment, recent []entry, c *cache) (entries []entry, readable bool) {
	for _, s := range segments[reaching(segments, first):] {
		if !o.load(c, s) {
			return nil, false
		}
		entries = from(c.entries, first)
		if len(entries) > 0 {
			return entries, true
		}
	}
	*c = cache{}
	return from(recent, first), true
}

// Settle removes a message: the one at the head, or the first of a parked topic.
func (o *Outbox) Settle(m *message.Queued) {
	if m.Number >= o.head {
		o.advance(m.Number + 1)
	} else {
		o.settleParked(m)
	}
}

// advance moves the head on.
func (o *Outbox) advance(head uint64) {
	o.head, o.tail = max(o.head, head), max(o.tail, head)
	o.dropRecent(o.head)
	for len(o.segments) > 0 && o.segments[0].end <= o.head {
		oldest := o.segments[0]
		o.segments = o.segments[1:]
		if !oldest.lost {
			o.filedMessages, o.filedBytes = o.filedMessages-oldest.count(), o.filedBytes-oldest.bytes
		}
		if !o.parked.pins(oldest) {
			o.drain(oldest)
		}
	}
}

func (o *Outbox) drain(s *segment) {
	if !s.damaged {
		o.drained = append(o.drained, s)
	}
}

func (o *Outbox) dropRecent(before uint64) {
	n := 0
	for ; n < len(o.recent) && o.recent[n].Number < before; n++ {
		o.recentBytes -= o.recent[n].SizeInOutbox()
	}
	o.recent = withoutFirst(o.recent, n)
}

// file takes note of a new last segment, whose messages need no longer be in memory.
func (o *Outbox) file(s *segment) {
	o.segments, o.tail, o.restored = append(o.segments, s), max(o.tail, s.end), max(o.restored, s.end)
	o.filedMessages, o.filedBytes = o.filedMessages+s.count(), o.filedBytes+s.bytes
	o.dropRecent(s.end)
}
