package mqttio

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weir/message"
	"weir/mqttio/conn"
)

const (
	// inboxBytes is where reading from the broker stops until the taker catches up.
	inboxBytes = 2 << 20
	// deliveryOverhead is what the inbox charges for a message beside its bytes.
	deliveryOverhead = 256
)

// Delivery is a received message. Its strings may be parts of a much larger one.
type Delivery struct {
	message.Incoming
	// Receipt is to be stored with the message's effects, unless it is zero.
	Receipt Receipt
	// Repeat says that the message was taken on an earlier connection, and must have no effect.
	Repeat bool

	link uint64 // its number
}

func (d *Delivery) cost() int { return d.Size() + deliveryOverhead }

// Inbox carries messages from one Subscriber after another to one taker, who:
//
//  1. takes them with Next, and stores their effects and receipts;
//  2. calls Acknowledge once those are safe, by AcknowledgeBy at the latest;
//  3. calls Resume whenever AwaitsReceipts.
//
// When it is full the connection is no longer read, so its memory is bounded at any QoS.
type Inbox struct {
	notify       func()
	echoes       Echoes
	payloadLimit atomic.Int64
	room         chan struct{}
	// unsettled counts the messages that wait to be taken or acknowledged.
	unsettled atomic.Int64
	// Repeats counts the redelivered messages that were recognised. Shed counts the QoS 0
	// messages for which there was no room, in memory or on disk.
	Repeats, Shed atomic.Uint64

	mutex sync.Mutex
	// waiting[next:] is yet to be taken, and then what is in spool.
	waiting []Delivery
	next    int
	bytes   int
	spool   spool
	paused  bool
	owed    []owed

	// link is the latest connection, and joining the one that waits for Resume.
	link, joining *link
	// loggingIn holds messages back until it is known whether the broker will send them again.
	loggingIn bool
	// The broker's present session began with link number sessionSince. Its messages
	// from links before resentBefore that were not taken by then come again.
	sessionSince, resentBefore uint64
}

// owed is a message that is taken and not yet acknowledged.
type owed struct {
	Receipt
	qos  byte
	link uint64
}

// NewInbox returns an inbox that calls notify, which must not block, when the taker has work.
func NewInbox(notify func(), place SpoolPlace) *Inbox {
	in := &Inbox{notify: notify, room: make(chan struct{}, 1), spool: spool{place: place}, link: &link{}}
	in.echoes.init(in)
	return in
}

// SetPayloadLimit sets limits.payload. A message far above it arrives as Oversize,
// without its payload.
func (in *Inbox) SetPayloadLimit(bytes int64) { in.payloadLimit.Store(bytes) }

// Echoes returns the pacer for output that may come back to this inbox.
func (in *Inbox) Echoes() *Echoes { return &in.echoes }

// SetPaused says whether the taker has stopped until output has left. The answers to that output
// may be behind more input on the same connection, which then goes to disk rather than hold them up.
func (in *Inbox) SetPaused(paused bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if paused != in.paused {
		in.paused = paused
		signal(in.room)
	}
}

// Next takes the next message, if there is one.
func (in *Inbox) Next() (Delivery, bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for !in.loggingIn && (in.next < len(in.waiting) || in.refill()) {
		d := in.pop()
		if in.comesAgain(&d) {
			in.unsettled.Add(-1)
			continue
		}
		if d.QoS > 0 {
			in.owed = append(in.owed, owed{d.Receipt, d.QoS, d.link})
		} else if in.unsettled.Add(-1); in.echoes.Pending() {
			in.echoes.hear(hashOf(&d.Message))
		}
		if d.link != in.link.number || !in.link.persistent {
			d.Receipt = Receipt{}
		}
		return d, true
	}
	return Delivery{}, false
}

func (in *Inbox) pop() Delivery {
	d := in.waiting[in.next]
	in.waiting[in.next] = Delivery{}
	if in.next++; in.next == len(in.waiting) {
		in.waiting, in.next = in.waiting[:0], 0
	}
	wasHigh := in.bytes > inboxBytes/2
	if in.bytes -= d.cost(); wasHigh && in.bytes <= inboxBytes/2 {
		signal(in.room)
	}
	return d
}

func (in *Inbox) comesAgain(d *Delivery) bool {
	return d.QoS > 0 && in.sessionSince <= d.link && d.link < in.resentBefore
}

// refill reports whether the spool had more. If it cannot be read, the connection is dropped,
// so that the broker sends again what it still has.
func (in *Inbox) refill() bool {
	if in.spool.isEmpty() {
		return false
	}
	batch, lost, err := in.spool.take()
	if err != nil {
		in.unsettled.Add(-int64(lost))
		in.link.conn.Fail(err)
	}
	if in.keep(batch); in.spool.isEmpty() {
		signal(in.room)
	}
	return len(batch) > 0
}

func (in *Inbox) keep(batch []Delivery) {
	if in.next > len(in.waiting)/2 {
		in.waiting, in.next = slices.Delete(in.waiting, 0, in.next), 0
	}
	in.waiting = append(in.waiting, batch...)
	for i := range batch {
		in.bytes += batch[i].cost()
	}
}

func (in *Inbox) isFull() bool { return in.bytes >= inboxBytes || !in.spool.isEmpty() }

// add needs the mutex.
func (in *Inbox) add(batch []Delivery) (err error) {
	kept := len(batch)
	if in.isFull() {
		kept, err = in.spool.add(batch)
		if err == nil {
			in.Shed.Add(uint64(len(batch) - kept))
		}
	} else {
		in.keep(batch)
	}
	in.unsettled.Add(int64(kept))
	in.notify()
	return err
}

// AcknowledgeBy returns when Acknowledge is due, if anything is owed. Until then the broker
// has no need of it, so that one disk sync can cover many messages.
func (in *Inbox) AcknowledgeBy() (due time.Time, owes bool) {
	starved := in.echoes.Starved()
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if len(in.owed) == 0 || starved {
		return time.Time{}, len(in.owed) > 0
	}
	return in.link.allowance.due(), true
}

// Acknowledge tells the broker that all that was taken is safe. A message whose connection
// has gone will come again instead.
func (in *Inbox) Acknowledge() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if len(in.owed) == 0 {
		return
	}
	l, acknowledged := in.link, 0
	for _, o := range in.owed {
		if o.link == l.number {
			l.redelivery.acknowledge(o.ID)
			l.conn.Acknowledge(conn.Acknowledgement{ID: o.ID, QoS: o.qos})
			acknowledged++
		}
		in.echoes.hear(o.Hash)
	}
	l.conn.Flush()
	l.allowance.acknowledge(acknowledged, time.Now())
	in.unsettled.Add(-int64(len(in.owed)))
	in.owed = in.owed[:0]
}

// Close frees the spool.
func (in *Inbox) Close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.spool.reset()
}
