package outbound

import "weir/message/clock"

// Refusal is what to tell the user of a broker that does not take output. Its zero value says that all is well.
type Refusal struct {
	// Reason is the latest way in which it did not take a message, and Label is that without the broker's own words.
	Reason, Label string
	// TotalSince is since when it has taken nothing at all while it was offered output, or zero.
	TotalSince clock.Steady
	// ClosedAt is when it closed the connection on a message, if that is the latest way.
	ClosedAt clock.Steady
}

// refusals tells a broker that takes nothing from one that objects only to some topics.
type refusals struct {
	latest                failure
	latestAt              clock.Steady
	totalSince, lastTaken clock.Steady
}

// Refusal returns the present one.
func (s *Sender) Refusal() Refusal {
	r := &s.refusals
	if r.latestAt == 0 {
		return Refusal{}
	}
	refusal := Refusal{Reason: r.latest.String(), Label: r.latest.label(), TotalSince: r.totalSince}
	if r.latest.kind == closed {
		refusal.ClosedAt = r.latestAt
	}
	return refusal
}

func (r *refusals) noteTaken(now clock.Steady) { r.totalSince, r.lastTaken = 0, now }

// noteFailure blames only the message's topic if the broker has taken others since that was first offered.
func (r *refusals) noteFailure(now clock.Steady, a *attempt) {
	mayBeACut := a.failure.kind == closed && !a.again && !a.parked
	if a.failure.final() || mayBeACut {
		return
	}
	r.latest, r.latestAt = a.failure, now
	if r.totalSince == 0 && r.lastTaken <= a.offered {
		r.totalSince = a.offered
	}
}
