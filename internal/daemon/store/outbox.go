package store

import (
	"iter"
	"sort"
	"strings"
	"sync"

	"weir/message"
)

// outboxOverhead is what limits.outbox charges for a message beside its bytes.
const outboxOverhead = 64

// SizeInOutbox returns what m counts against limits.outbox.
func SizeInOutbox(m *message.Message) int64 { return int64(m.Size()) + outboxOverhead }

// Outbox is one lane's queue of messages to publish. The store's goroutine adds to
// it, and one publisher at a time takes from it.
//
// Its messages are numbered in order, with gaps only where damage took some. The
// older ones lie in segments. The recent ones are in memory, and in the log.
type Outbox struct {
	store *Store
	lane  Lane
	ready chan struct{}

	// mutex is never held while the disk is used.
	mutex sync.Mutex
	// Messages from head to tail are waiting, and the publisher sees those before released.
	head, released, tail uint64
	segments             []segment
	// filedMessages and filedBytes sum up segments.
	filedMessages, filedBytes int64
	// drained lists the segments whose files are no longer needed.
	drained     []segment
	recent      []entry
	recentBytes int64

	// Only the store's goroutine uses these. Messages before savedTail are in the log,
	// and holes are the gaps that the user has been told of.
	savedTail uint64
	holes     []span

	// Only the publisher uses these. The window is what it has read and not settled,
	// and next is the number to read on from.
	window []entry
	next   uint64
}

// entry is a message with its number.
type entry struct {
	number uint64
	message.Outgoing
}

// span is the numbers from first up to, but without, end.
type span struct{ first, end uint64 }

func (s span) count() int64 { return int64(s.end - s.first) }

// from returns the entries numbered first or later.
func from(entries []entry, first uint64) []entry {
	return entries[sort.Search(len(entries), func(i int) bool { return entries[i].number >= first }):]
}

// withoutFirst lets go of n entries, and of the array once it is empty.
func withoutFirst(entries []entry, n int) []entry {
	if n == len(entries) {
		return nil
	}
	clear(entries[:n])
	return entries[n:]
}

// Add queues a copy of m, and returns what it counts against limits.outbox. The
// next Commit stores it, and the publisher gets it after the next Release.
func (o *Outbox) Add(m message.Outgoing) int64 {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	// The strings may be part of a larger one. Several to topics and repeat's copies share a payload.
	if last := len(o.recent) - 1; last >= 0 && o.recent[last].Payload == m.Payload {
		m.Payload = o.recent[last].Payload
	} else {
		m.Payload = strings.Clone(m.Payload)
	}
	m.Topic = strings.Clone(m.Topic)
	return o.push(entry{o.tail, m})
}

func (o *Outbox) push(e entry) int64 {
	size := SizeInOutbox(&e.Message)
	o.recent, o.tail = append(o.recent, e), max(o.tail, e.number+1)
	o.recentBytes += size
	return size
}

// Size returns what is waiting to be published or acknowledged. Any goroutine may
// call it. A segment's messages count as equal in size.
func (o *Outbox) Size() (messages int, bytes int64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	messages, bytes = len(o.recent)+int(o.filedMessages), o.recentBytes+o.filedBytes
	if len(o.segments) > 0 && o.head > o.segments[0].first {
		oldest := o.segments[0]
		settled := int64(o.head - oldest.first)
		messages, bytes = messages-int(settled), bytes-oldest.bytes*settled/oldest.count()
	}
	return messages, bytes
}

func (o *Outbox) release() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.released < o.tail {
		o.released = o.tail
		o.signalReady()
	}
}

func (o *Outbox) signalReady() {
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// waiting returns the numbers from head to tail.
func (o *Outbox) waiting() span {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return span{o.head, o.tail}
}

// advance forgets the messages numbered below head.
func (o *Outbox) advance(head uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.head, o.tail = max(o.head, head), max(o.tail, head)
	o.dropRecent(o.head)
	o.dropSegments()
}

func (o *Outbox) dropRecent(before uint64) {
	n := 0
	for ; n < len(o.recent) && o.recent[n].number < before; n++ {
		o.recentBytes -= SizeInOutbox(&o.recent[n].Message)
	}
	o.recent = withoutFirst(o.recent, n)
}

func (o *Outbox) dropSegments() {
	for len(o.segments) > 0 && o.segments[0].end <= o.head {
		oldest := o.segments[0]
		o.filedMessages, o.filedBytes = o.filedMessages-oldest.count(), o.filedBytes-oldest.bytes
		if o.segments = o.segments[1:]; !oldest.damaged {
			o.drained = append(o.drained, oldest)
		}
	}
}

// file takes note of a new last segment, whose messages need no longer be in memory.
func (o *Outbox) file(s segment) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.segments, o.tail = append(o.segments, s), max(o.tail, s.end)
	o.filedMessages, o.filedBytes = o.filedMessages+s.count(), o.filedBytes+s.bytes
	o.dropRecent(s.end)
	o.dropSegments()
}

// copyRecent copies messages in memory, from a number on, and returns how many.
func (o *Outbox) copyRecent(into []entry, first uint64) int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return copy(into, from(o.recent, first))
}

// recentFrom yields the messages in memory from a number on. It holds no lock while it
// yields, so the publisher may settle some meanwhile.
func (o *Outbox) recentFrom(first uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		batch := o.store.batch[:]
		defer clear(batch)
		for n := o.copyRecent(batch, first); n > 0; n = o.copyRecent(batch, batch[n-1].number+1) {
			for i := range n {
				if !yield(&batch[i]) {
					return
				}
			}
		}
	}
}

// chores returns the bytes in memory, and whether any file can be removed.
func (o *Outbox) chores() (recentBytes int64, hasDrained bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.recentBytes, len(o.drained) > 0
}

// takeDrained hands over the segments whose files can be removed.
func (o *Outbox) takeDrained() []segment {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	drained := o.drained
	o.drained = nil
	return drained
}
