package budget

import (
	"math"
	"time"
)

// The control follows the average-bitrate rule of video encoders. It supposes that traffic falls in
// proportion to the scale, and where it does not, what is left of the budget corrects that.
// Times here are shares of a period.
const (
	// The rate of traffic is remembered over memory times what is left of the period, and memoryAtEnd more. A new
	// demand remembers only half of its age, since traffic at a scale that was far too low says little about what is needed.
	memory, memoryAtEnd, youngMemory = 0.15, 0.015, 0.5
	// quietStart counts as quiet before a new demand, and horizon as still to come at the
	// end. They keep the first minutes and the last from swinging the scale, and leave some room for a late storm.
	quietStart, horizon = 0.01, 0.05
	// Each device's first message passes, and often all at once. So what comes in the firstBurst is no rate,
	// up to largestBurst of the budget. Nor is less than leastEvidence of the budget, early in a period.
	firstBurst, largestBurst, leastEvidence = 0.001, 0.25, 0.025
	// The scale is set anew after one in so many parts of a period, or of its budget.
	updates = 43_200
)

// Unscaled is the share of a budget that steady traffic can take at scale 1.
const Unscaled = (1 - reserve) / (1 + horizon)

// demand is the recent traffic. Its fields are stored.
type demand struct {
	// Work is the output as it would have been at scale 1, and Pings what those cost. They came in Span seconds. All three fade, unlike Age.
	Work, Pings, Span, Age float64
}

func newDemand(period time.Duration) demand {
	return demand{Span: quietStart * period.Seconds(), Age: quietStart * period.Seconds()}
}

func (d *demand) isYoungerThan(share float64, period time.Duration) bool {
	return d.Age < (quietStart+share)*period.Seconds()
}

// pass lets time elapse, in a period of which some is left.
func (d *demand) pass(elapsed, left, period time.Duration) {
	d.Age += elapsed.Seconds()
	remembered := min(memory*left.Seconds()+memoryAtEnd*period.Seconds(), youngMemory*d.Age)
	fade := math.Exp(-elapsed.Seconds() / remembered)
	d.Work, d.Pings, d.Span = max(0, d.Work*fade), d.Pings*fade, d.Span*fade+remembered*(1-fade)
}

// scaleOver returns the scale at which the traffic would use up the room in that time. It is infinite if none would.
func (d *demand) scaleOver(span time.Duration, room float64) float64 {
	room -= d.Pings / d.Span * span.Seconds()
	if room <= 0 {
		return math.Inf(1)
	}
	return d.Work / d.Span * span.Seconds() / room
}
