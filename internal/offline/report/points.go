package report

import (
	"math"
	"time"

	"weir/internal/offline/cost"
)

// points is readings in a form that compresses well. page/series.js unpacks it.
type points struct {
	// Times counts milliseconds.
	Times      column  `json:"times"`
	Values     column  `json:"values"`
	Longitudes *column `json:"longitudes,omitempty"`
	// Marks has a digit for each point: the sum of its marks.
	Marks string `json:"marks"`
}

const (
	markKept = 1 << iota
	// markAfterGap says that readings just before this one are not in the page.
	markAfterGap
)

// column is numbers times Scale, each less the one before. With a Scale of zero they stand as they are.
type column struct {
	Scale float64   `json:"scale"`
	Items []float64 `json:"items"`
}

func newPoints(readings []cost.Reading, chosen []int, route bool) points {
	each := func(value func(*cost.Reading) float64) column {
		values := make([]float64, len(chosen))
		for i, index := range chosen {
			values[i] = value(&readings[index])
		}
		return newColumn(values)
	}
	tick := tickOf(readings)
	p := points{
		Times:  each(func(r *cost.Reading) float64 { return milliseconds(r.At, tick) }),
		Values: each(func(r *cost.Reading) float64 { return r.Value }),
	}
	if route {
		p.Longitudes = new(each(func(r *cost.Reading) float64 { return r.Longitude }))
	}
	marks := make([]byte, len(chosen))
	for i, index := range chosen {
		marks[i] = '0'
		if readings[index].Kept {
			marks[i] += markKept
		}
		if i > 0 && index > chosen[i-1]+1 {
			marks[i] += markAfterGap
		}
	}
	p.Marks = string(marks)
	return p
}

// outageColumn has each outage's start and then its end, as Times has them.
func outageColumn(outages []cost.Outage, tick time.Duration) column {
	if len(outages) == 0 {
		return column{}
	}
	var times []float64
	for _, outage := range outages {
		times = append(times, milliseconds(outage.Start, tick), milliseconds(outage.End, tick))
	}
	return newColumn(times)
}

func milliseconds(nanoseconds int64, tick time.Duration) float64 {
	return float64(nanoseconds/int64(tick)) / float64(time.Millisecond/tick)
}

// tickOf returns the precision of times. Finer digits are noise that would fill the page.
func tickOf(readings []cost.Reading) time.Duration {
	if span := time.Duration(readings[len(readings)-1].At - readings[0].At); span < time.Duration(len(readings))*10*time.Millisecond {
		return 10 * time.Microsecond
	}
	return time.Millisecond
}

// newColumn loses nothing: it takes differences only of whole numbers that add up exactly.
func newColumn(values []float64) column {
	const maxExact = 1 << 51
	most := 0
	for _, value := range values {
		_, decimals, _ := cost.Decimal(value)
		most = max(most, decimals)
	}
	scale, items, before := math.Pow10(most), make([]float64, len(values)), 0.0
	for i, value := range values {
		whole := math.Round(value * scale)
		if math.Abs(whole) > maxExact || whole/scale != value {
			return column{Items: values}
		}
		items[i], before = whole-before, whole
	}
	return column{scale, items}
}
