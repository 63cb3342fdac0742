package store

import (
	"math"
	"sync"

	"weir/message"
	"weir/message/wire"
)

// outboxOverhead is what limits.outbox charges for a message beside its bytes.
const outboxOverhead = 64

// Outbox is one broker's queue of messages to publish. The daemon's loop adds to
// it, and one publisher takes from it. Messages are numbered without gaps.
type Outbox struct {
	store *Store
	id    uint64
	ready chan struct{}

	mutex    sync.Mutex
	messages []message.Outgoing
	head     uint64 // the number of messages[0]
	released uint64 // the publisher sees the messages numbered below this
	bytes    int64
	peak     int // the most that messages has held
	rejected []string

	// savedHead and savedTail are as of the last commit; only the loop uses them.
	savedHead, savedTail uint64
}

// SizeInOutbox returns what m counts against limits.outbox.
func SizeInOutbox(m *message.Message) int64 { return int64(m.Size()) + outboxOverhead }

func (o *Outbox) tail() uint64 { return o.head + uint64(len(o.messages)) }

// Add queues m, and returns what it counts against limits.outbox. The publisher
// gets it after the next Commit and Release.
func (o *Outbox) Add(m message.Outgoing) int64 {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.messages = append(o.messages, m)
	size := SizeInOutbox(&m.Message)
	o.bytes += size
	o.peak = max(o.peak, len(o.messages))
	return size
}

// Size returns what is waiting to be published or acknowledged.
func (o *Outbox) Size() (messages int, bytes int64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return len(o.messages), o.bytes
}

// MoveTo hands every message to another outbox. No publisher may be using o.
func (o *Outbox) MoveTo(other *Outbox) {
	for _, m := range o.messages {
		other.Add(m)
	}
	o.Settle(len(o.messages))
}

func (o *Outbox) release() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.released < o.savedTail {
		o.released = o.savedTail
		signal(o.ready)
	}
}

// Ready signals that Peek may have more.
func (o *Outbox) Ready() <-chan struct{} { return o.ready }

// Peek fills into with the messages that follow the first skip, and returns how many.
func (o *Outbox) Peek(skip int, into []message.Outgoing) int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.released <= o.head+uint64(skip) {
		return 0
	}
	return copy(into, o.messages[skip:o.released-o.head])
}

// Settle removes the first n messages, which the broker has acknowledged.
func (o *Outbox) Settle(n int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.dropBefore(o.head + uint64(n))
	o.store.notify()
}

// SetAside moves the first message to the file of rejected ones.
func (o *Outbox) SetAside(reason string) error {
	var first [1]message.Outgoing
	o.Peek(0, first[:])
	if err := o.store.rejected.add(&first[0], reason); err != nil {
		return err
	}
	o.mutex.Lock()
	o.rejected = append(o.rejected, first[0].Pipeline)
	o.mutex.Unlock()
	o.Settle(1)
	return nil
}

// TakeRejected returns the pipeline of each message set aside since the last call.
func (o *Outbox) TakeRejected() []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	pipelines := o.rejected
	o.rejected = nil
	return pipelines
}

func (o *Outbox) dropBefore(number uint64) {
	const maxIdleCapacity = 1024
	if number <= o.head {
		return
	}
	n := min(number-o.head, uint64(len(o.messages)))
	for i := range n {
		o.bytes -= SizeInOutbox(&o.messages[i].Message)
	}
	clear(o.messages[:n])
	switch o.head = number; {
	case n < uint64(len(o.messages)):
		o.messages = o.messages[n:]
	case o.peak > maxIdleCapacity:
		o.messages, o.peak = nil, 0
	default:
		o.messages = o.messages[:0]
	}
}

// progress reports whether messages were added, and whether any were settled, since the last commit.
func (o *Outbox) progress() (added, settled bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.tail() > o.savedTail, o.head > o.savedHead
}

// markSaved says that the outbox as it stands needs no saving.
func (o *Outbox) markSaved() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.savedHead, o.savedTail = o.head, o.tail()
}

// saveChanges appends what was added and settled since the last commit.
func (o *Outbox) saveChanges(out *wire.Encoder) {
	if added, settled := o.progress(); added || settled {
		o.savedHead, o.savedTail = o.save(out, o.savedTail, math.MaxInt)
	}
}

// save appends the head's number and the messages from number next on, until out
// holds size bytes. It returns the head, and the number to go on from.
func (o *Outbox) save(out *wire.Encoder, next uint64, size int) (head, rest uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	next = max(next, o.head)
	out.Uint(entryOutbox)
	out.Uint(o.id)
	out.Uint(o.head)
	out.Uint(next)
	payload := ""
	for ; next < o.tail() && len(out.Bytes) < size; next++ {
		m := o.messages[next-o.head]
		// Several to topics and repeat's copies share a payload; it is stored once.
		shared := m.Payload == payload
		if payload = m.Payload; shared {
			m.Payload = ""
		}
		out.Bool(true)
		out.Bool(shared)
		out.Message(m.Message)
		out.Uint(uint64(m.QoS))
		out.Bool(m.Retain)
		out.Text(m.Pipeline)
	}
	out.Bool(false)
	return o.head, next
}

func (o *Outbox) restore(in *wire.Decoder) {
	o.dropBefore(in.Uint())
	if in.Uint() != o.tail() {
		in.Fail(wire.ErrMalformed)
	}
	payload := ""
	for in.Bool() {
		shared := in.Bool()
		m := message.Outgoing{Message: in.Message(), QoS: byte(in.Uint()), Retain: in.Bool(), Pipeline: in.Text()}
		if shared {
			m.Payload = payload
		}
		payload = m.Payload
		o.Add(m)
	}
	o.markSaved()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
