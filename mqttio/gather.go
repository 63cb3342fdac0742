package mqttio

import (
	"sync/atomic"
	"time"
)

const (
	// A connection is busy from this many messages in a period: 2,000 a second.
	busyMessages = 40
	busyPeriod   = 20 * time.Millisecond

	// gatherTime is the longest that a read waits for company.
	gatherTime = 3 * time.Millisecond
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

// gatherer decides how many bytes a busy socket lets gather in the kernel before it
// reads them. Waking up costs far more than a message does, and so does a disk sync.
// A quiet connection is read at once.
type gatherer struct {
	// wanted is how many bytes the next read waits for, or zero.
	wanted atomic.Int64
	// timedOut says that the last read had to make do with fewer.
	timedOut atomic.Bool

	periodStart          time.Time
	inPeriod             int
	acknowledgedInPeriod bool
	busy                 bool
	// target is how many QoS 1 messages to wait for. It falls when the broker sends
	// fewer, as one with a lower in-flight limit does, and then creeps up again.
	target int
	// smallest is the size of a small recent QoS 1 message, or zero if there are none.
	smallest int
}

// observe decides on the next wait. It does nothing on a nil gatherer.
func (g *gatherer) observe(t tally) {
	if g == nil {
		return
	}
	if t.acknowledged > 0 {
		if g.smallest = t.smallest; g.timedOut.Swap(false) {
			g.target = min(t.acknowledged, gatherAcknowledged)
		}
		g.acknowledgedInPeriod = true
	}
	g.inPeriod += t.messages
	if elapsed := time.Since(g.periodStart); elapsed >= busyPeriod {
		g.busy = float64(g.inPeriod)/elapsed.Seconds() >= busyMessages/busyPeriod.Seconds()
		if !g.acknowledgedInPeriod {
			g.smallest = 0
		}
		g.periodStart, g.inPeriod, g.acknowledgedInPeriod = time.Now(), 0, false
		g.target = min(g.target+2, gatherAcknowledged)
	}
	switch {
	case !g.busy:
		g.wanted.Store(0)
	case g.smallest > 0:
		g.wanted.Store(int64(min(g.target*g.smallest, gatherBytes)))
	default:
		g.wanted.Store(gatherBytes)
	}
}
