package mqttio

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weir/internal/message"
	"weir/internal/topic"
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
// queue for Weir. It is safe for concurrent use.
type Echoes struct {
	inbox *Inbox
	// changed signals that admit may now say yes.
	changed chan struct{}
	// expecting spares hear the lock while nothing is pending.
	expecting atomic.Bool
	seed      maphash.Seed

	mutex      sync.Mutex
	filters    topic.Index
	subscribed bool
	pending    []uint64
	window     int
	// waiting is when the publisher was first told to wait, or zero.
	waiting   time.Time
	lastHeard time.Time
	matches   []int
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
func (e *Echoes) admit(m *message.Message) bool {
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
	e.pending = append(e.pending, e.hash(m))
	e.expecting.Store(true)
	return true
}

// lapse gives the pending echoes up if it is time to.
func (e *Echoes) lapse() bool {
	if e.waiting.IsZero() {
		e.waiting = time.Now()
		e.inbox.notify() // see Starved
	}
	waited := time.Since(e.waiting)
	silent := waited >= echoSilence && time.Since(e.lastHeard) >= echoSilence
	if e.inbox.size() > 0 || (!silent && waited < echoPatience) {
		return false
	}
	e.forget(len(e.pending))
	e.window = min(2*e.window, maxEchoWindow)
	return true
}

func (e *Echoes) hear(m *message.Message) {
	if !e.expecting.Load() {
		return
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.lastHeard = time.Now()
	// The broker keeps order, so echoes before this one are not coming.
	if i := slices.Index(e.pending, e.hash(m)); i >= 0 {
		e.window = echoWindow
		e.forget(i + 1)
	}
}

func (e *Echoes) forget(n int) {
	e.pending = e.pending[n:]
	e.expecting.Store(len(e.pending) > 0)
	if len(e.pending) <= e.window/2 {
		e.waiting = time.Time{}
		signal(e.changed)
	}
}

// Starved reports whether output is waiting for the inbox to be read.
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
	e.forget(len(e.pending))
}

// Stop ends pacing, for when no subscriber is left.
func (e *Echoes) Stop() { e.expect(nil, false) }
