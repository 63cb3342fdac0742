package budget

import (
	"time"

	"weir/message/clock"
)

// burstTime is how close together publishes must be to share their packets.
const burstTime = 2 * time.Millisecond

// Estimate prices the traffic of a link that does not exist. Unlike a Tariff, it gives what is likely.
type Estimate struct {
	Terms *Terms
	// The present burst began at burstStart, and has burstBytes.
	burstStart clock.Steady
	burstBytes int64
	// answered is when the broker last answered anything.
	answered clock.Steady
}

// Connect returns the cost of a login.
func (e *Estimate) Connect(now clock.Steady) int64 {
	e.answered = now
	if e.Terms.Unit == Messages {
		return 0
	}
	return e.Terms.Login()
}

// NextPing returns when one is due.
func (e *Estimate) NextPing() clock.Steady { return e.answered.Add(e.Terms.KeepAlive) }

// Idle returns the cost of the pings that are due by now.
func (e *Estimate) Idle(now clock.Steady) int64 {
	silence := now.Sub(e.answered)
	e.answered = e.answered.Add(max(0, silence.Truncate(e.Terms.KeepAlive)))
	return e.Terms.Pings(silence)
}

// Publish returns the cost of a PUBLISH packet in either direction, with its answers.
// PutsOffPing is false where Weir pings whatever else it sends.
func (e *Estimate) Publish(now clock.Steady, size, payload int, qos byte, putsOffPing bool) int64 {
	t := e.Terms
	if qos > 0 && putsOffPing {
		e.answered = now
	}
	if t.Unit == Messages {
		return t.Units(payload)
	}
	if e.burstBytes == 0 || now.Sub(e.burstStart) > burstTime || qos == 2 {
		e.burstStart, e.burstBytes = now, int64(size)
		return t.Publish(size, qos) - int64([...]int{0, 1, 3}[qos])*Header // an answer does for TCP's acknowledgement
	}
	before := t.Write(e.burstBytes)
	e.burstBytes += int64(size)
	return t.Write(e.burstBytes) - before + int64(qos)*(answerSize+t.Framing(0))
}
