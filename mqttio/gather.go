package mqttio

import (
	"net"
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

// gatherer is a socket that, while it is busy, lets messages gather in the kernel
// before it reads them. Waking up costs far more than a message does, and so does a
// disk sync. A quiet connection is read at once.
type gatherer struct {
	net.Conn
	wait func(bytes int) (timedOut bool) // nil where the system cannot do it

	// lowWater is how many bytes the next read waits for, or zero.
	lowWater atomic.Int64
	// drained and timedOut describe the last read.
	drained, timedOut atomic.Bool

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

func newGatherer(socket net.Conn) *gatherer {
	return &gatherer{Conn: socket, wait: lowWaterWait(socket), target: gatherAcknowledged}
}

func (g *gatherer) Read(p []byte) (int, error) {
	if bytes := g.lowWater.Load(); bytes > 0 && g.drained.Load() {
		g.timedOut.Store(g.wait(int(bytes)))
	}
	n, err := g.Conn.Read(p)
	g.drained.Store(n < len(p))
	return n, err
}

// observe decides on the next wait. It does nothing on a nil gatherer.
func (g *gatherer) observe(t tally) {
	if g == nil || g.wait == nil {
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
		g.lowWater.Store(0)
	case g.smallest > 0:
		g.lowWater.Store(int64(min(g.target*g.smallest, gatherBytes)))
	default:
		g.lowWater.Store(gatherBytes)
	}
}
