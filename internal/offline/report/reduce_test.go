package report

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weir/internal/offline/cost"
	"weir/internal/offline/replay"
	"weir/processor"
)

func TestAReducedSeriesKeepsItsPeaksEndsAndWorstErrors(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		readings, oneIn := make([]cost.Reading, 10+random.IntN(5000)), 1+random.IntN(300)
		figures := cost.Figures{Held: cost.Error{Worst: random.IntN(len(readings))}, Lines: cost.Error{Worst: random.IntN(len(readings))}}
		for i := range readings {
			if readings[i] = (cost.Reading{Value: random.Float64(), Kept: random.IntN(oneIn) == 0}); readings[i].Kept {
				figures.Kept++
			}
		}
		peak, dip := random.IntN(len(readings)/2), len(readings)/2+random.IntN(len(readings)/2)
		readings[peak].Value, readings[dip].Value = 2, -1
		needed := []int{0, len(readings) - 1, peak, dip, figures.Held.Worst, figures.Lines.Worst}
		allowance := leastDetail + random.IntN(1000)
		for i, r := range readings {
			if r.Kept && figures.Kept < allowance/3 {
				needed = append(needed, i)
			}
		}
		const endsAndNeighbours = 8
		chosen := reduce(readings, allowance, &figures)
		if len(chosen) > allowance+endsAndNeighbours || slices.ContainsFunc(needed, func(i int) bool { return !slices.Contains(chosen, i) }) {
			t.Fatalf("seed %d: allowed %d and needed %v, but chose %d: %v", seed, allowance, needed, len(chosen), chosen)
		}
	}
}

func TestTheLongestOutagesAreKeptInOrderOfTime(t *testing.T) {
	outages := []cost.Outage{{Start: 0, End: 1}, {Start: 2, End: 5}, {Start: 6, End: 7}, {Start: 8, End: 20}}
	want := []cost.Outage{outages[1], outages[3]}
	if got := longest(outages, 2); !slices.Equal(got, want) {
		t.Errorf("kept %v", got)
	}
}

func TestAPlanForManyGroupsKeepsTheWorstWithinItsBudget(t *testing.T) {
	const groups, budget = 1000, 200 * leastDetail
	field := &cost.Field{}
	for n := range groups {
		field.Series = append(field.Series, &cost.Series{Figures: cost.Figures{Readings: 500, Kept: min(n, 1), Held: cost.Error{Max: float64(n)}}})
	}
	pipeline := replay.Pipeline{Spec: &processor.Spec{}, Cost: &cost.Pipeline{Fields: []*cost.Field{field}}}
	p := newPlan(&replay.Summary{Pipelines: []replay.Pipeline{pipeline}}, budget)
	if ranked := p.ranked[field]; len(ranked) != 200 || ranked[0].Kept != 0 || ranked[1].Held.Max != groups-1 || p.size(groups, p.detail) > budget {
		t.Errorf("%d groups with %d readings, starting with %+v and %+v", len(ranked), p.size(groups, p.detail), ranked[0], ranked[1])
	}
}
