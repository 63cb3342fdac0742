package mqttio

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weir/message"
	"weir/message/topic"
)

const (
	// echoWindow leaves most of Mosquitto's default queue of 1,000 to other publishers.
	echoWindow    = 200
	maxEchoWindow = 16 * echoWindow
	// Echoes are given up after echoSilence in which nothing at all has arrived, or
	// after echoPatience in any case. An ACL may keep them from ever coming.
	echoSilence  = 2 * time.Second
	echoPatience = 30 * time.Second
)

// Echoes paces the output that Weir is itself subscribed to. Only a window of it may
// be on its way back, so that a large window closing cannot overflow the broker's
// queue for Weir. An echo counts until Weir acknowledges it, since the broker keeps
// it that long. It is safe for concurrent use.
type Echoes struct {
	inbox *Inbox
	// changed signals that admit may now say yes.
	changed chan struct{}
	// expecting spares hear the lock while nothing is pending.
	expecting atomic.Bool
	// linkAlive says that the subscriber has read something, if only the answer to a ping,
	// since echoes last lapsed. A connection that hangs is no reason to send more.
	linkAlive atomic.Bool
	seed      maphash.Seed

	mutex      sync.Mutex
	filters    topic.Index
	subscribed bool
	pending    []echo
	window     int
	// waiting is when the publisher was first told to wait, or zero.
	waiting   time.Time
	lastHeard time.Time
	matches   []int
}

type echo struct {
	hash uint64
	// queued is false at QoS 0, which does not wait for earlier acknowledgements.
	queued bool
}

func (e *Echoes) init(inbox *Inbox) {
	e.inbox, e.changed, e.seed, e.window = inbox, make(chan struct{}, 1), maphash.MakeSeed(), echoWindow
}

func (e *Echoes) hash(m *message.Message) uint64 {
	return maphash.Comparable(e.seed, [2]string{m.Topic, m.Payload})
}

// expect says what Weir subscribes to, and whether the broker knows that yet.
func (e *Echoes) expect(filters []string, subscribed bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.filters, e.subscribed = topic.Index{}, subscribed
	for _, filter := range filters {
		if topic.Plain(filter) == filter { // a share's message may go to another member
			e.filters.Add(filter, 0)
		}
	}
	e.waiting = time.Time{}
	signal(e.changed)
}

// admit reports whether m may be published now. If not, ask again at the changed
// signal or after echoSilence.
func (e *Echoes) admit(m *message.Outgoing) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.matches = e.filters.Lookup(m.Topic, e.matches); len(e.matches) == 0 {
		return true
	}
	if !e.subscribed {
		return false
	}
	if len(e.pending) >= e.window && !e.lapse() {
		return false
	}
	e.pending = append(e.pending, echo{e.hash(&m.Message), m.QoS > 0})
	e.expecting.Store(true)
	return true
}

// lapse gives the pending echoes up if they seem not to be coming.
func (e *Echoes) lapse() bool {
	if e.waiting.IsZero() {
		e.waiting = time.Now()
		e.inbox.notify() // see Starved
	}
	silent := time.Since(e.lastHeard) >= echoSilence
	if silent && e.inbox.owesAcknowledgements() {
		e.waiting = time.Now() // the daemon has stalled, and the broker waits for it
		return false
	}
	if waited := time.Since(e.waiting); waited < echoSilence || (!silent && waited < echoPatience) {
		return false
	}
	if !e.linkAlive.Swap(false) {
		return false
	}
	e.keep(nil)
	e.window = min(2*e.window, maxEchoWindow)
	return true
}

// hear takes the messages that the broker no longer keeps for Weir.
func (e *Echoes) hear(deliveries []Delivery) {
	if !e.expecting.Load() {
		return
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.lastHeard = time.Now()
	for i := range deliveries {
		if at := e.find(&deliveries[i].Message); at >= 0 {
			// The broker keeps order, so earlier echoes are not coming. But QoS 0 overtakes the rest.
			queued := e.pending[at].queued
			earlier := slices.DeleteFunc(e.pending[:at], func(other echo) bool { return queued || !other.queued })
			e.window = echoWindow
			e.keep(append(earlier, e.pending[at+1:]...))
		}
	}
}

func (e *Echoes) find(m *message.Message) int {
	hash := e.hash(m)
	return slices.IndexFunc(e.pending, func(pending echo) bool { return pending.hash == hash })
}

func (e *Echoes) keep(pending []echo) {
	e.pending = pending
	e.expecting.Store(len(pending) > 0)
	if len(pending) <= e.window/2 {
		e.waiting = time.Time{}
		signal(e.changed)
	}
}

// Awaits reports whether m is output on its way back.
func (e *Echoes) Awaits(m *message.Message) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.find(m) >= 0
}

// Starved reports whether output is waiting for input to be acknowledged.
func (e *Echoes) Starved() bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return !e.waiting.IsZero()
}

// Pending reports whether any output is on its way back.
func (e *Echoes) Pending() bool { return e.expecting.Load() }

// GiveUp stops waiting for the pending echoes.
func (e *Echoes) GiveUp() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.keep(nil)
}

// Stop ends pacing, for when no subscriber is left.
func (e *Echoes) Stop() { e.expect(nil, false) }
