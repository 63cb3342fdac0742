package replay

import (
	"fmt"
	"time"

	"weir/budget"
	"weir/message/clock"
)

// Budget is how a replay's budget was spent.
type Budget struct {
	*budget.Terms
	Periods []budget.Period
	// Samples are in order, and at most maxSamples.
	Samples []Sample
	// Waited counts the messages that left in a later period, Expired those that did not last until then,
	// and SetAside those that no period could pay for.
	Waited, Expired, SetAside int
	LongestWait               time.Duration

	// spacing is the least time between two samples, but for those at the end of a period.
	spacing time.Duration
}

// Sample is one moment of a budget.
type Sample struct {
	At time.Time
	// Spent is a share of the period's limit.
	Spent, Scale float64
}

const maxSamples = 4000

func (b *Budget) sample(now clock.Instant, a *budget.Account, isEdge bool) {
	at := now.Wall()
	if len(b.Samples) > 0 && !isEdge && at.Sub(b.Samples[len(b.Samples)-1].At) <= b.spacing {
		return
	}
	if len(b.Samples) == maxSamples {
		b.thinSamples()
	}
	period := a.Period()
	b.Samples = append(b.Samples, Sample{at, float64(period.Spent) / float64(period.Limit), a.Scale()})
}

// thinSamples keeps those with the most and the least spent of each four, so that the ends of periods stay.
func (b *Budget) thinSamples() {
	const group = 4
	kept := b.Samples[:0]
	for from := 0; from < len(b.Samples); from += group {
		low, high := from, from
		for i := from; i < from+group; i++ {
			if b.Samples[i].Spent < b.Samples[low].Spent {
				low = i
			}
			if b.Samples[i].Spent >= b.Samples[high].Spent {
				high = i
			}
		}
		kept = append(kept, b.Samples[min(low, high)], b.Samples[max(low, high)])
	}
	b.Samples, b.spacing = kept, kept[len(kept)-1].At.Sub(kept[0].At)/maxSamples
}

// Table returns the headings, then a row for each period. Of many, it has the first and the last few.
func (b *Budget) Table() [][]string {
	const eachEnd = 6
	rows := [][]string{{"period from", "spent", "of", "highest scale", "stopped"}}
	for i, p := range b.Periods {
		if skipped := len(b.Periods) - 2*eachEnd; skipped > 1 && i >= eachEnd && i < eachEnd+skipped {
			if i == eachEnd {
				rows = append(rows, []string{fmt.Sprint(skipped, " more"), "", "", "", ""})
			}
			continue
		}
		stopped := "no"
		if p.State != budget.Flowing {
			stopped = "yes"
		}
		rows = append(rows, []string{p.Start.Format(time.DateTime), b.Unit.Format(p.Spent), b.Unit.Format(p.Limit), Amount(p.Highest), stopped})
	}
	return rows
}

func (b *Budget) notes() (notes []string) {
	if len(b.Periods) > 0 && b.Periods[0].Limit < b.Limit {
		notes = append(notes, fmt.Sprintf("The capture starts within a period, which so has only its share of %s.", b.Unit.Format(b.Limit)))
	}
	if b.Unit == budget.Bytes {
		notes = append(notes, "What the budget has spent includes TCP, TLS and pings, which MQTT bytes leave out.")
	}
	if b.Waited > 0 {
		notes = append(notes, fmt.Sprintf("The budget held %s back, for up to %s, which the worst delays leave out. To avoid that, %s.",
			count(b.Waited, "message"), Roughly(b.LongestWait), b.Remedies()))
	}
	if b.Expired > 0 {
		notes = append(notes, fmt.Sprintf("%s expired while waiting for the budget. The figures for errors take them as published.", count(b.Expired, "message")))
	}
	if b.SetAside > 0 {
		notes = append(notes, fmt.Sprintf("%s would be set aside, since no period of the budget could pay for one.", count(b.SetAside, "message")))
	}
	return notes
}
