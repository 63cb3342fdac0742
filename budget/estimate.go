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
	// PingsAlways says that Weir listens there, and so pings whatever else it sends.
	PingsAlways bool

	// The present burst began at burstStart, and has burstCount publishes of burstBytes.
	burstStart             clock.Steady
	burstCount, burstBytes int64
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

// Send returns the cost of a PUBLISH packet, with its answers.
func (e *Estimate) Send(now clock.Steady, size, payload int, qos byte) int64 {
	t := e.Terms
	if qos > 0 && !e.PingsAlways {
		e.answered = now
	}
	if t.Unit == Messages {
		return t.Units(payload)
	}
	if e.burstCount == 0 || now.Sub(e.burstStart) > burstTime || qos == 2 {
		e.burstStart, e.burstCount, e.burstBytes = now, 1, int64(size)
		return t.Publish(size, qos) - answersTo(qos)*Header // an answer does for TCP's acknowledgement
	}
	before := t.Write(e.burstBytes)
	e.burstCount, e.burstBytes = e.burstCount+1, e.burstBytes+int64(size)
	answer := answerSize + t.Framing(0)
	if e.burstCount == 2 { // a broker answers the first at once, and the others together
		answer = t.Answer()
	}
	return t.Write(e.burstBytes) - before + int64(qos)*answer
}

// Receive is Send for a message that comes down. Weir acknowledges its segment at once, and the message only when it is stored.
func (e *Estimate) Receive(size, payload int, qos byte) int64 {
	return e.Terms.Cost(size, payload, qos)
}
