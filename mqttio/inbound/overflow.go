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
	// idsInRow show that a broker numbers its messages one by one.
	idsInRow = 8
)

// overflow finds out whether the broker has discarded packets that it takes for sent.
//
// Mosquitto does so with any packet while 1,000 wait for a slow link, as in a flood of QoS 0 messages. A discarded
// publish keeps its place in flight until the next connection, so 20 of them stop all QoS 1 input.
// The signs are a ping whose answer is missing when a flood has ended, and a packet id that is missing after one.
type overflow struct {
	// inLap counts the messages of the present lap, which began at lapStart. It should end by lapDue.
	inLap            int
	lapStart, lapDue clock.Steady
	// pingDue says that a lap has ended with no ping under way, and laps counts those that have ended behind one.
	pingDue bool
	laps    int
	// flooded says that there has been a flood since the last run of ids, which inRow counts.
	flooded bool
	lastID  uint16
	inRow   int
	// numbered says that there has been such a run, and gap that an id is missing.
	numbered, gap bool
}

func (o *overflow) arriveQoS0(now clock.Steady, pingUnderWay bool) {
	if o.inLap++; o.inLap < lap {
		return
	}
	o.inLap, o.lapStart, o.lapDue = 0, now, now.Add(max(shortestEnd, slowerLap*now.Sub(o.lapStart)))
	if o.pingDue = !pingUnderWay; pingUnderWay {
		o.laps++
	}
	if o.laps >= floodLaps {
		o.flooded, o.inRow = true, 0
	}
}

func (o *overflow) arriveQoS1(id uint16) {
	follows := id == max(1, o.lastID+1)
	o.gap = o.gap || (!follows && o.flooded && o.numbered)
	o.lastID, o.inRow = id, o.inRow+1
	if !follows {
		o.inRow, o.numbered = 0, false
	}
	if o.inRow >= idsInRow {
		o.numbered, o.flooded = true, o.laps >= floodLaps
	}
}

// WantsPing reports whether a flood may be under way, in a session that has QoS 1 input to lose by it.
func (in *Inbox) WantsPing() bool {
	return in.overflow.pingDue && in.keepsSession && in.Suspects.total > 0
}

// OverflowedBy returns from when on the broker counts as having discarded packets, unless more arrives first.
// Only a new connection makes it send them again.
func (in *Inbox) OverflowedBy() clock.Steady {
	switch o := &in.overflow; {
	case !in.keepsSession:
		return clock.Never
	case o.gap:
		return 0
	case o.laps >= floodLaps:
		return o.lapDue
	}
	return clock.Never
}
