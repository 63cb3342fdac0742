package cost_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"weir/config"
	"weir/internal/offline/cost"
	"weir/message"
	"weir/processor"
)

// sample is a message with its own time and its fate.
type sample struct {
	group, payload string
	second         int64
	kept           bool
}

// measured shows a meter the samples, and then their survivors in any order.
func measured(t *testing.T, steps string, samples []sample) *cost.Pipeline {
	t.Helper()
	cfg, err := config.Parse("c.yaml", []byte("pipelines: [{name: p, from: in, time: ts, steps: ["+steps+"], to: out}]"))
	if err != nil {
		t.Fatal(err)
	}
	meter := cost.NewMeter(cfg.Pipelines, nil)
	observe := func(kind processor.Kind, i int) {
		meter.Observe(&processor.Effect{
			Kind: kind, Group: samples[i].group, Arrival: uint64(3*i + 1), Time: time.Unix(samples[i].second, 0),
			Outgoing: message.Outgoing{Pipeline: "p", Message: message.Message{Payload: samples[i].payload}},
		})
	}
	for i := range samples {
		observe(processor.Received, i)
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(samples)) {
		if samples[i].kept {
			observe(processor.Passed, i)
		}
	}
	return meter.Measure("p")
}

type reading struct {
	sample
	value float64
}

// errorsByDefinition searches the survivors anew for each reading.
func errorsByDefinition(readings []reading) (held, lines []float64) {
	slices.SortStableFunc(readings, func(a, b reading) int { return int(a.second - b.second) })
	for i, r := range readings {
		var before, after *reading
		for j := range readings {
			if other := &readings[j]; other.kept && other.group == r.group && j <= i {
				before = other
			} else if other.kept && other.group == r.group && after == nil {
				after = other
			}
		}
		if before = cmp.Or(before, after); before == nil {
			continue
		}
		line := before.value
		if after != nil && after.second > before.second {
			line += (after.value - before.value) * float64(r.second-before.second) / float64(after.second-before.second)
		}
		held, lines = append(held, math.Abs(r.value-before.value)), append(lines, math.Abs(r.value-line))
	}
	return held, lines
}

func agrees(got cost.Error, sizes []float64) bool {
	var worst, squares float64
	for _, size := range sizes {
		worst, squares = max(worst, size), squares+size*size/float64(len(sizes))
	}
	return math.Abs(got.Max-worst) < 1e-9 && math.Abs(got.RMS-math.Sqrt(squares)) < 1e-9
}

func TestErrorsFollowTheirDefinitionInAnyOrderOfTime(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var samples []sample
		var readings []reading
		for i := range 1 + random.IntN(60) {
			s := sample{group: fmt.Sprint(random.IntN(3)), payload: "offline", second: random.Int64N(40), kept: random.IntN(4) == 0}
			if value := []float64{random.NormFloat64(), float64(random.IntN(2000)-1000) / 100}[i%2]; i == 0 || random.IntN(5) > 0 {
				s.payload = fmt.Sprintf(`{"ts":%d,"a":{"v":%v}}`, s.second, value)
				readings = append(readings, reading{s, value})
			}
			samples = append(samples, s)
		}
		fields := measured(t, "", samples).Fields
		held, lines := errorsByDefinition(readings)
		if f := fields[0]; len(fields) != 1 || f.Name != "a.v" || f.Compared != len(held) || !agrees(f.Held, held) || !agrees(f.Lines, lines) {
			t.Fatalf("seed %d: %d fields, the first %+v; want the errors %v and %v", seed, len(fields), f, held, lines)
		}
	}
}

func TestARouteIsMeasuredInMetresAcrossTheDateLine(t *testing.T) {
	p := measured(t, "track: {lat: lat, lon: lon, metres: 20}", []sample{
		{payload: `{"lat":60,"lon":179.999}`, second: 0, kept: true},
		{payload: `{"lat":60,"lon":-179.9995}`, second: 1},
		{payload: `{"lat":91,"lon":0}`, second: 1},
		{payload: `{"lat":60,"lon":-179.999}`, second: 2, kept: true},
	})
	const metresPerThousandth = 55.6 // of a degree of longitude, at 60° north
	if route := p.Fields[0]; !route.Route || math.Abs(route.Held.Max-1.5*metresPerThousandth) > 0.1 || math.Abs(route.Lines.Max-0.5*metresPerThousandth) > 0.1 {
		t.Errorf("measured %+v", route)
	}
}

func TestAnOutageRunsFromABlankToTheNextNumber(t *testing.T) {
	const both, neither = "[{1 2}] [{1 4}]", "[] []"
	for blank, want := range map[string]string{
		"unavailable": both, "": both, `{"v":null,"lat":null,"lon":null}`: both, `{"v":"unknown","lat":91,"lon":0}`: both, `{"other":1}`: neither,
	} {
		for _, steps := range []string{"", "deadband: {field: v, change: 1}", "track: {lat: lat, lon: lon, metres: 20}"} {
			const numbers = `{"v":1,"lat":1,"lon":1}`
			s := measured(t, steps, []sample{
				{payload: numbers, second: 100, kept: true}, {payload: blank, second: 101, kept: true}, {payload: numbers, second: 102},
				{payload: numbers, second: 104, kept: true},
			}).Fields[0].Series[0]
			input, output := s.Outages()
			for _, outages := range [][]cost.Outage{input, output} {
				for i, o := range outages {
					outages[i] = cost.Outage{Start: o.Start/1e9 - 100, End: o.End/1e9 - 100}
				}
			}
			if got := fmt.Sprint(input, output); got != want || s.Readings != 3 {
				t.Errorf("%q under %q: %d readings and the outages %s, want %s", blank, steps, s.Readings, got, want)
			}
		}
	}
}

func TestOnlySoManyFieldsAreMeasured(t *testing.T) {
	var samples []sample
	for n := range cost.MaxFields + 1 {
		samples = append(samples, sample{payload: fmt.Sprintf(`{"f%d":1,"f0":2}`, n)})
	}
	if p := measured(t, "", samples); len(p.Fields) != cost.MaxFields || !p.TooManyFields || p.Fields[0].Readings != len(samples) {
		t.Errorf("%d fields, the first with %d readings", len(p.Fields), p.Fields[0].Readings)
	}
}
