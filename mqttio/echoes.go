package mqttio

import (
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

	mutex      sync.Mutex
	filters    topic.Index
	subscribed bool
	held       bool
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
	e.inbox, e.changed, e.window = inbox, make(chan struct{}, 1), echoWindow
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

// admit counts m as on its way back, if it will come. If it returns false m must wait: try
// again at the changed signal or after echoSilence.
func (e *Echoes) admit(m *message.Outgoing) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.matches = e.filters.Lookup(m.Topic, e.matches); len(e.matches) == 0 {
		return true
	}
	if !e.subscribed || e.held {
		return false
	}
	if len(e.pending) >= e.window && !e.lapse() {
		return false
	}
	e.pending = append(e.pending, echo{hashOf(&m.Message), m.QoS > 0})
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
	if silent && e.inbox.unsettled.Load() > 0 {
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

// hear takes the hash of each message that the broker no longer keeps for Weir.
func (e *Echoes) hear(hash uint64) {
	if !e.Pending() {
		return
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.lastHeard = time.Now()
	if at := e.find(hash); at >= 0 {
		// The broker keeps order, so earlier echoes are not coming. But QoS 0 overtakes the rest.
		queued := e.pending[at].queued
		earlier := slices.DeleteFunc(e.pending[:at], func(other echo) bool { return queued || !other.queued })
		e.window = echoWindow
		e.keep(append(earlier, e.pending[at+1:]...))
	}
}

// cancel takes a message that the broker has refused.
func (e *Echoes) cancel(m *message.Message) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if at := e.find(hashOf(m)); at >= 0 {
		e.keep(slices.Delete(e.pending, at, at+1))
	}
}

func (e *Echoes) find(hash uint64) int {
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
	return e.find(hashOf(m)) >= 0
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

// Hold lets no more output leave that would come back, so that a subscriber can stop without missing any.
func (e *Echoes) Hold() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.held = true
}
