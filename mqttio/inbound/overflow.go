package inbound

import (
	"time"

	"weir/message/clock"
)

const (
	// lap is how many messages at QoS 0 are worth a ping. A flood is floodLaps of them ahead of its answer.
	lap, floodLaps = 256, 2
	// A flood has ended when a lap takes slowerLap times as long as the last, and at least shortestEnd.
	slowerLap, shortestEnd = 4, time.Second
)

// overflow finds out whether the broker may have discarded packets that it takes for sent.
//
// Mosquitto does so with any packet while 1,000 wait for a slow link, as in a flood of QoS 0 messages. A discarded
// publish keeps its place in flight until the next connection, so 20 of them stop all QoS 1 input. After a flood,
// only a QoS 1 message that continues the packet ids shows that none is missing.
type overflow struct {
	// inLap counts the messages of the present lap, which began at lapStart.
	inLap    int
	lapStart clock.Steady
	// pingDue says that a lap has ended with no ping under way, and laps counts those that have ended behind one.
	pingDue bool
	laps    int
	// floodEnd is when the latest flood has ended unless more comes, or zero if it has done no harm.
	floodEnd clock.Steady
	lastID   uint16
	// gap says that an id has been left out since that flood began.
	gap bool
}

func (o *overflow) arriveQoS0(now clock.Steady, pingUnderWay bool) {
	o.inLap++
	if o.inLap < lap {
		return
	}
	if pingUnderWay {
		o.laps++
	}
	if o.laps >= floodLaps {
		o.floodEnd = now.Add(max(shortestEnd, slowerLap*now.Sub(o.lapStart)))
	}
	o.inLap, o.lapStart, o.pingDue = 0, now, !pingUnderWay
}

func (o *overflow) arriveQoS1(now clock.Steady, id uint16) {
	follows := o.lastID == 0 || id == max(1, o.lastID+1)
	o.lastID = id
	switch {
	case o.floodEnd == 0:
	case !follows:
		o.gap = true
	case now >= o.floodEnd && o.laps < floodLaps:
		o.floodEnd = 0
	}
}

// WantsPing reports whether a flood may be under way, in a session that has QoS 1 input to lose by it.
func (in *Inbox) WantsPing() bool { return in.overflow.pingDue && in.hasQoS1ToLose() }

func (in *Inbox) hasQoS1ToLose() bool { return in.keepsSession && in.Suspects.total > 0 }

// overflowedBy returns from when on the broker counts as having discarded packets, unless more arrives first.
func (in *Inbox) overflowedBy() clock.Steady {
	o := &in.overflow
	switch {
	case !in.keepsSession || (o.floodEnd == 0 && !o.gap):
		return clock.Never
	case o.gap:
		return 0
	case o.laps >= floodLaps: // the ping's answer is missing
		return o.floodEnd
	case in.hasQoS1ToLose() && !in.paused && in.allAcknowledged():
		return max(o.floodEnd, in.acks.first).Add(shortestEnd)
	}
	return clock.Never
}
