package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"weir/message/clock"
	"weir/processor"
)

// The size of a chart's viewBox, as in page.html.
const chartWidth, chartHeight = 2000, 400

// chart is one group, ready for the template.
type chart struct {
	Group, Counts string
	// Raw and Kept are lists of points, and Dots is a path.
	Raw, Kept, Dots string
	// Dense says that there are too many survivors for large dots.
	Dense  bool
	Values [3]string // from the top
	Times  [3]string
}

// frame is the range of time and value that a chart shows.
type frame struct {
	start, end clock.Steady
	low, high  float64
}

func frameOf(points []point) frame {
	f := frame{points[0].at, points[len(points)-1].at, math.Inf(1), math.Inf(-1)}
	for _, p := range points {
		f.low, f.high = min(f.low, p.value), max(f.high, p.value)
	}
	return f
}

// share says how far value is from low to high. Halving first keeps the largest floats finite.
func share(value, low, high float64) float64 {
	if high/2 == low/2 {
		return 0.5
	}
	return (value/2 - low/2) / (high/2 - low/2)
}

func (f frame) plot(format string, points []point) string {
	var text strings.Builder
	for _, p := range points {
		x := chartWidth * share(float64(p.at-f.start), 0, float64(f.end-f.start))
		fmt.Fprintf(&text, format, x, chartHeight*(1-share(p.value, f.low, f.high)))
	}
	return text.String()
}

func (f frame) timeLabel(at clock.Steady) string {
	layout := "2006-01-02 15:04"
	if span := f.end.Sub(f.start); span < 10*time.Second {
		layout = "15:04:05.000"
	} else if span < 12*time.Hour {
		layout = time.TimeOnly
	}
	return clock.Instant{Steady: at}.Wall().Format(layout)
}

// valueLabel has just enough digits to tell the labels apart.
func (f frame) valueLabel(value float64) string {
	digits := 6
	if span := f.high/2 - f.low/2; span > 0 {
		digits = min(16, 3+int(math.Log10(max(math.Abs(f.low), math.Abs(f.high))/span)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', max(digits, 3), 64), 64)
	if size := math.Abs(rounded); size == 0 || (size >= 1e-4 && size < 1e10) {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'g', max(digits, 3), 64)
}

func newChart(g *group) chart {
	const maxLargeDots, maxName = 150, 200
	raw, kept := g.raw.points(), g.kept.points()
	f := frameOf(raw)
	counts := processor.Counters{Received: uint64(g.in), Passed: uint64(g.out)}
	return chart{
		Group:  fmt.Sprintf("%.*s", maxName, strings.ToValidUTF8(g.key, "\uFFFD")),
		Counts: fmt.Sprintf("%d in, %d out, %s saved", g.in, g.out, counts.MessagesSaved()),
		Raw:    f.plot("%.0f,%.0f ", raw), Kept: f.plot("%.0f,%.0f ", kept), Dots: f.plot("M%.0f %.0fh0", kept),
		Dense:  len(kept) > maxLargeDots,
		Values: [3]string{f.valueLabel(f.high), f.valueLabel(f.low/2 + f.high/2), f.valueLabel(f.low)},
		Times:  [3]string{f.timeLabel(f.start), f.timeLabel(f.start + (f.end-f.start)/2), f.timeLabel(f.end)},
	}
}
