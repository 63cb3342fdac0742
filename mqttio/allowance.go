package mqttio

import (
	"time"

	"weir/mqttio/conn"
)

const (
	// Acknowledgements wait for at most maxDeferred messages, maxDeferral in all, and maxSilence
	// after the latest message.
	maxDeferred = 400
	maxDeferral = 2 * time.Second
	maxSilence  = 500 * time.Millisecond
	// A probe, a wait that shows whether the broker would send one more, is between these.
	minProbe, maxProbe = 10 * time.Millisecond, 300 * time.Millisecond
	// Probes that bring nothing grow further apart, between these.
	minProbeInterval, maxProbeInterval = 250 * time.Millisecond, 10 * time.Minute
)

// allowance decides how long acknowledgements may wait. A broker stops sending at some number
// of unacknowledged messages, which it does not tell and which may be 1. Below the most that it
// has been seen to send, waiting holds nothing up. At that number Weir acknowledges at once,
// but for a short probe now and then to see whether one more comes.
type allowance struct {
	unacknowledged, proven int
	// first and last are the arrivals of the oldest and the latest unacknowledged message.
	first, last time.Time
	// gap is the time between the last two arrivals.
	gap time.Duration

	nextProbe     time.Time
	probeInterval time.Duration
	// lull is the last wait in which nothing came. Its length is zero once the next arrival has shown why.
	lull lull
	// blockages counts the lulls in a row that turned out to be the broker waiting for Weir.
	blockages int
	// uneven says that the last lull was the devices' own, so that a probe must wait longer.
	uneven bool
}

type lull struct {
	ended          time.Time
	length         time.Duration
	unacknowledged int
}

// due returns when to acknowledge. The zero time is at once.
func (a *allowance) due() time.Time {
	wait := maxSilence
	switch {
	case !conn.ConfirmsPromptly || a.unacknowledged >= maxDeferred || a.gap > maxSilence:
		return time.Time{}
	case a.unacknowledged < a.proven:
	case a.last.Before(a.nextProbe):
		return time.Time{}
	default:
		wait = a.probeLength()
	}
	return earlier(a.first.Add(maxDeferral), a.last.Add(wait))
}

// probeLength follows the pace of the messages at hand, so that a burst is not held up for long.
func (a *allowance) probeLength() time.Duration {
	spacing := a.gap
	if a.unacknowledged > 1 {
		spacing = a.last.Sub(a.first) / time.Duration(a.unacknowledged-1)
	}
	if a.uneven {
		spacing *= 2
	}
	return min(max(spacing*3/2, minProbe), maxProbe)
}

// room returns how many messages can come before the next acknowledgement, or after one that is due.
func (a *allowance) room() int {
	limit := min(a.proven, maxDeferred)
	if a.due().IsZero() {
		return limit
	}
	return max(0, limit-a.unacknowledged)
}

func (a *allowance) arrive(messages int, now time.Time) {
	if messages == 0 {
		return
	}
	if a.gap, a.last = now.Sub(a.last), now; a.unacknowledged == 0 {
		a.first = now
	}
	a.explainLull(now)
	if a.unacknowledged += messages; a.unacknowledged > a.proven {
		a.proven, a.probeInterval = a.unacknowledged, 0
	}
}

// explainLull takes a message that comes right upon an acknowledgement, after a lull, for one
// that was held back. If that happens twice below the proven number, the broker now allows
// fewer, as it does when it limits bytes.
func (a *allowance) explainLull(now time.Time) {
	const muchSooner, probesRarer = 32, 16
	l := a.lull
	if a.lull.length = 0; l.length == 0 {
		return
	}
	if a.uneven = now.Sub(l.ended) > l.length/muchSooner; a.uneven {
		a.blockages = 0
		return
	}
	if a.blockages++; a.blockages >= 2 {
		a.proven = min(a.proven, l.unacknowledged)
	}
	if l.unacknowledged >= a.proven {
		a.putOffProbe(probesRarer, now)
	}
}

func (a *allowance) putOffProbe(factor time.Duration, now time.Time) {
	a.probeInterval = min(max(a.probeInterval*factor, minProbeInterval), maxProbeInterval)
	a.nextProbe = now.Add(a.probeInterval)
}

func (a *allowance) acknowledge(messages int, now time.Time) {
	due := a.due()
	if silence := due.Sub(a.last); silence >= minProbe && !now.Before(due) {
		a.lull = lull{now, silence, a.unacknowledged}
		if a.unacknowledged >= a.proven {
			a.putOffProbe(2, now)
		}
	} else if a.unacknowledged > a.lull.unacknowledged {
		a.blockages = 0
	}
	a.unacknowledged -= messages
	a.first = now
}
