package report

import (
	"fmt"
	"strings"
	"time"

	"weir/internal/offline/replay"
)

// budgetChart is one figure of a budget over time, as a line in a box of 1000 by 100.
type budgetChart struct {
	ID, Title string
	// Top and Bottom label the box, and so do From and To.
	Top, Bottom, From, To string
	Points                string
}

func budgetCharts(b *replay.Budget) []budgetChart {
	if b == nil || len(b.Samples) == 0 {
		return nil
	}
	highest := 2.0
	for _, s := range b.Samples {
		highest = max(highest, s.Scale)
	}
	from, to := b.Samples[0].At, b.Samples[len(b.Samples)-1].At
	chart := func(id, title, top, bottom string, height func(replay.Sample) float64) budgetChart {
		var points strings.Builder
		for _, s := range b.Samples {
			fmt.Fprintf(&points, "%.1f,%.1f ", 1000*float64(s.At.Sub(from))/float64(max(1, to.Sub(from))), 100*(1-min(1, height(s))))
		}
		return budgetChart{id, title, top, bottom, from.Format(time.DateTime), to.Format(time.DateTime + " MST"), points.String()}
	}
	return []budgetChart{
		chart("spending", "Spent of each period's limit", "100%", "0", func(s replay.Sample) float64 { return s.Spent }),
		chart("scale", "The scale of the tolerances", replay.Amount(highest), "1", func(s replay.Sample) float64 { return (s.Scale - 1) / (highest - 1) }),
	}
}
