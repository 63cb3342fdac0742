package mqttio

import (
	"sync"
	"time"
)

const (
	// A connection is busy from this many messages in a period: 2,000 a second.
	busyMessages = 40
	busyPeriod   = 20 * time.Millisecond

	// A read waits for company for a time between these.
	minPatience, maxPatience = 200 * time.Microsecond, 5 * time.Millisecond
	// gatherBytes ends that wait at QoS 0.
	gatherBytes = 16 << 10
	// gatherAcknowledged ends it at QoS 1, short of the 20 messages after which
	// Mosquitto waits for Weir.
	gatherAcknowledged = 18
)

// tally describes the messages of one read.
type tally struct {
	messages int
	// acknowledged counts those above QoS 0, and smallest is the least of their sizes.
	acknowledged, smallest int
}

func (t *tally) add(size int, qos byte) {
	if t.messages++; qos > 0 {
		if t.acknowledged++; t.acknowledged == 1 || size < t.smallest {
			t.smallest = size
		}
	}
}

// gatherer decides how much a busy socket lets gather in the kernel before it reads.
// Waking up costs far more than a message does, and so does a disk sync. A quiet
// connection is read at once. It is safe for concurrent use.
type gatherer struct {
	mutex sync.Mutex
	// timedOut says that the last wait ended before its bytes had come.
	timedOut bool

	periodStart          time.Time
	inPeriod             int
	acknowledgedInPeriod bool
	busy                 bool

	// smallest is the size of a small recent QoS 1 message, or zero if there are none.
	smallest int
	// target is how many QoS 1 messages to wait for, and patience how long.
	target   int
	patience time.Duration
}

// newGatherer starts with short waits, since long ones may build a backlog before they adapt.
func newGatherer() *gatherer { return &gatherer{target: gatherAcknowledged, patience: maxPatience / 4} }

// plan returns how many bytes the next read should wait for, or zero, and how long.
func (g *gatherer) plan() (bytes int, patience time.Duration) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	switch {
	case !g.busy:
		return 0, 0
	case g.smallest > 0:
		return min(g.target*g.smallest, gatherBytes), g.patience
	}
	return gatherBytes, maxPatience
}

func (g *gatherer) noteTimeout() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.timedOut = true
}

// observe takes the outcome of each read, at the time now. It does nothing on a nil gatherer.
func (g *gatherer) observe(t tally, now time.Time) {
	if g == nil {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if t.acknowledged > 0 {
		g.smallest, g.acknowledgedInPeriod = t.smallest, true
		if g.timedOut {
			g.adapt(t.acknowledged)
		}
	}
	g.timedOut = false
	g.inPeriod += t.messages
	if elapsed := now.Sub(g.periodStart); elapsed >= busyPeriod {
		g.busy = float64(g.inPeriod)/elapsed.Seconds() >= busyMessages/busyPeriod.Seconds()
		if !g.acknowledgedInPeriod {
			g.smallest = 0
		}
		g.periodStart, g.inPeriod, g.acknowledgedInPeriod = now, 0, false
		g.target = min(g.target+1, gatherAcknowledged)
	}
}

// adapt keeps a wait from slowing a broker that is itself waiting for acknowledgements.
func (g *gatherer) adapt(arrived int) {
	switch {
	case arrived >= g.target: // they were held back on the broker's side, by Nagle's algorithm
		g.patience = max(g.patience*7/8, minPatience)
	case g.patience < maxPatience:
		g.patience = min(g.patience*9/8, maxPatience)
	default: // the broker may allow no more in flight
		g.target = arrived
	}
}
