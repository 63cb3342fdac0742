package mqttio

import (
	"sync"
	"sync/atomic"

	"weir/message"
)

const (
	// inboxBytes is where reading from the broker stops until the daemon catches up.
	inboxBytes = 2 << 20
	// deliveryOverhead is what the inbox charges for a message beside its bytes.
	deliveryOverhead = 256
	// maxBatch wakes the daemon even though more messages are on their way.
	maxBatch = 1024
)

// Delivery is a received message, to be acknowledged once its effect is stored.
type Delivery struct {
	message.Incoming
	link *link
	// acknowledger is nil at QoS 0.
	acknowledger interface{ Ack() }
}

func sendAcknowledgements(deliveries []Delivery) {
	for len(deliveries) > 0 {
		link, run, packets := deliveries[0].link, 0, 0
		for ; run < len(deliveries) && deliveries[run].link == link; run++ {
			if deliveries[run].acknowledger != nil {
				packets++
			}
		}
		if packets > 0 {
			link.expect(packets)
			for i := range deliveries[:run] {
				if a := deliveries[i].acknowledger; a != nil {
					a.Ack()
				}
			}
		}
		deliveries = deliveries[run:]
	}
}

// Inbox carries messages from a Subscriber to the daemon, in batches. When it is
// full the connection is no longer read, so its memory is bounded at any QoS.
type Inbox struct {
	notify       func()
	echoes       Echoes
	payloadLimit atomic.Int64
	room         chan struct{}

	mutex      sync.Mutex
	deliveries []Delivery
	bytes      int
	// owed counts the messages that are neither acknowledged nor abandoned, taken or not.
	owed int
}

// NewInbox returns an inbox that calls notify, which must not block, when a batch is ready.
func NewInbox(notify func()) *Inbox {
	in := &Inbox{notify: notify, room: make(chan struct{}, 1)}
	in.echoes.init(in)
	return in
}

// SetPayloadLimit sets limits.payload. A message far above it arrives as Oversize,
// without its payload.
func (in *Inbox) SetPayloadLimit(bytes int64) { in.payloadLimit.Store(bytes) }

// Echoes returns the pacer for publishers whose output may come back to this inbox.
func (in *Inbox) Echoes() *Echoes { return &in.echoes }

// Take returns all that has arrived, and goes on in the memory of spent, a batch that is done with.
func (in *Inbox) Take(spent []Delivery) []Delivery {
	clear(spent)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	batch := in.deliveries
	if in.bytes >= inboxBytes {
		signal(in.room)
	}
	in.deliveries, in.bytes = spent[:0], 0
	return batch
}

// Acknowledge tells the brokers that the messages are safe. Call it in the order of
// arrival. A message whose connection has gone will come again instead.
func (in *Inbox) Acknowledge(deliveries []Delivery) {
	if len(deliveries) > 0 {
		sendAcknowledgements(deliveries)
		in.echoes.hear(deliveries)
		in.Abandon(deliveries)
	}
}

// Abandon ends the wait for messages that were taken. Each needs this or Acknowledge.
func (in *Inbox) Abandon(deliveries []Delivery) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.owed -= len(deliveries)
}

func (in *Inbox) owesAcknowledgements() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.owed > 0
}

func (in *Inbox) add(d Delivery, moreComing bool) {
	in.mutex.Lock()
	in.deliveries = append(in.deliveries, d)
	in.bytes += d.Size() + deliveryOverhead
	in.owed++
	ready := !moreComing || len(in.deliveries) >= maxBatch || in.bytes >= inboxBytes
	in.mutex.Unlock()
	if ready {
		in.notify()
	}
}

func (in *Inbox) size() int {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.bytes
}

// waitForRoom returns false if cancelled first.
func (in *Inbox) waitForRoom(cancelled <-chan struct{}) bool {
	for in.size() >= inboxBytes {
		select {
		case <-in.room:
		case <-cancelled:
			signal(in.room) // in case another waiter was meant
			return false
		}
	}
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
