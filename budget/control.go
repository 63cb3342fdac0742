package budget

import (
	"math"
	"time"
)

// The control follows the average-bitrate rule of video encoders. It supposes that traffic
// falls in proportion to the scale, and where it does not, what is left of the budget corrects that.
const (
	// memory is the share of a period over which the rate of traffic is remembered. A new demand remembers
	// only half of its age, since traffic at a scale that was far too low says little about what is needed.
	memory, youngMemory = 0.25, 0.5
	// quietStart is the share that counts as quiet before a new demand, and horizon that which counts as still to
	// come at the end. They keep the first burst, and the last minutes, from swinging the scale.
	quietStart, horizon = 0.01, 0.03
	// The scale is set anew after this part of a period, or of its budget.
	updates = 43_200
)

// Unscaled is the share of a budget that steady traffic can take at scale 1.
const Unscaled = (1 - reserve) / (1 + horizon)

// demand is the recent traffic, as it would have been at scale 1. Its fields are stored.
type demand struct {
	// Work came in Span seconds. Both fade, unlike Age.
	Work, Span, Age float64
}

func newDemand(period time.Duration) demand {
	return demand{Span: quietStart * period.Seconds(), Age: quietStart * period.Seconds()}
}

// add takes what was spent, or put in the outbox, in the time that has elapsed under a scale.
func (d *demand) add(amount int64, scale float64, elapsed, period time.Duration) {
	d.Age += elapsed.Seconds()
	remembered := min(memory*period.Seconds(), youngMemory*d.Age)
	fade := math.Exp(-elapsed.Seconds() / remembered)
	d.Work = max(0, (d.Work+float64(amount)*scale)*fade)
	d.Span = d.Span*fade + remembered*(1-fade)
}

// over returns what the traffic would take in that time.
func (d *demand) over(left time.Duration) float64 { return d.Work / d.Span * left.Seconds() }

// scaleFor returns the scale at which the traffic would use up the room by the end of the period.
func (d *demand) scaleFor(room float64, left, period time.Duration, most float64) float64 {
	if room <= 0 {
		return most
	}
	const hundredths = 100
	needed := d.over(left+time.Duration(horizon*float64(period))) / room
	return min(max(1, math.Ceil(needed*hundredths)/hundredths), most)
}
