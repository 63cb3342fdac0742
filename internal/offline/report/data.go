package report

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"weir/internal/offline/cost"
	"weir/internal/offline/replay"
	"weir/processor"
)

// What the page's script reads.
type (
	pipelineData struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		// From is equal for pipelines that have the same filters on the same broker.
		From       string `json:"from"`
		DrawsLines bool   `json:"drawsLines"`
		// WorstDelay is in words, or empty if nothing is delayed.
		WorstDelay string      `json:"worstDelay"`
		Unmeasured string      `json:"unmeasured"`
		Fields     []fieldData `json:"fields"`
		// Glitches and Alarms are by group.
		Glitches map[string][]markData `json:"glitches"`
		Alarms   map[string][]markData `json:"alarms"`
	}
	fieldData struct {
		Name      string    `json:"name"`
		Route     bool      `json:"route"`
		Attention attention `json:"attention"`
		// Groups also counts those for which the page has no room.
		Groups int          `json:"groups"`
		Series []seriesData `json:"series"`
	}
	seriesData struct {
		Group string `json:"group"`
		// Input is equal for groups that took the same messages.
		Input    int       `json:"input"`
		Readings int       `json:"readings"`
		Kept     int       `json:"kept"`
		Held     errorData `json:"held"`
		Lines    errorData `json:"lines"`
		Points   points    `json:"points"`
		// Outages are those of the input, and KeptOutages those that the survivors tell of.
		Outages     column `json:"outages,omitzero"`
		KeptOutages column `json:"keptOutages,omitzero"`
	}
	errorData struct {
		Max float64 `json:"max"`
		RMS float64 `json:"rms"`
		// Worst is an index of the series' points.
		Worst int `json:"worst"`
	}
)

const (
	// leastDetail is the readings that a group must have room for, to be in the page at all.
	leastDetail = 32
	// The closeLooks worst groups of each field, which people open first, get closeDetail times the readings of the others.
	closeLooks, closeDetail = 10, 20
)

// plan shares the page's room among the series.
type plan struct {
	// ranked holds the series that are in the page, worst first.
	ranked map[*cost.Field][]*cost.Series
	// detail is the most readings for a series that is not among the worst.
	detail int
	inputs map[uint64]int
	buffer []cost.Reading
}

// newData returns the pipelines with about budget readings at most, and how many it allowed for.
func newData(summary *replay.Summary, budget int) (pipelines []pipelineData, used int) {
	p := newPlan(summary, budget)
	for i := range summary.Pipelines {
		pipeline := &summary.Pipelines[i]
		data := pipelineData{
			Name: pipeline.Name, Description: strings.Join(pipeline.Spec.Describe(pipeline.Direction, summary.First), " "),
			From:       pipeline.Direction.Source().String() + ": " + strings.Join(pipeline.Spec.From, ", "),
			DrawsLines: pipeline.Spec.DrawsLines(), Unmeasured: pipeline.WhyUnmeasured(), Fields: []fieldData{},
			Glitches: marksByGroup(&pipeline.Cost.Glitches, len(summary.Pipelines)), Alarms: marksByGroup(&pipeline.Cost.Alarms, len(summary.Pipelines)),
		}
		if delay := pipeline.Cost.WorstDelay; delay > 0 {
			data.WorstDelay = replay.Roughly(delay)
		}
		for _, field := range pipeline.Cost.Fields {
			data.Fields = append(data.Fields, p.fieldData(field, pipeline.Spec))
		}
		pipelines = append(pipelines, data)
	}
	return pipelines, p.size(math.MaxInt, p.detail)
}

func newPlan(summary *replay.Summary, budget int) *plan {
	p := &plan{ranked: map[*cost.Field][]*cost.Series{}, inputs: map[uint64]int{}}
	for i := range summary.Pipelines {
		pipeline := &summary.Pipelines[i]
		for _, field := range pipeline.Cost.Fields {
			p.ranked[field] = slices.SortedStableFunc(slices.Values(field.Series), func(a, b *cost.Series) int {
				return cmp.Or(cmp.Compare(min(a.Kept, 1), min(b.Kept, 1)), cmp.Compare(pipeline.Felt(b).Max, pipeline.Felt(a).Max))
			})
		}
	}
	groups := largest(1, cost.MaxGroups, func(groups int) bool { return p.size(groups, 0) <= budget })
	for field, ranked := range p.ranked {
		p.ranked[field] = ranked[:min(groups, len(ranked))]
	}
	p.detail = largest(0, budget, func(detail int) bool { return p.size(groups, detail) <= budget })
	return p
}

// largest returns the largest number from low to high that fits, or else low.
func largest(low, high int, fits func(int) bool) int {
	return low + sort.Search(high-low, func(i int) bool { return !fits(low + i + 1) })
}

// size counts the readings in so many groups of each field. A short series counts as
// leastDetail, for its name and figures.
func (p *plan) size(groups, detail int) (readings int) {
	for _, ranked := range p.ranked {
		for rank, s := range ranked[:min(groups, len(ranked))] {
			readings += max(leastDetail, min(s.Readings, allowance(rank, detail)))
		}
	}
	return readings
}

func allowance(rank, detail int) int {
	if rank < closeLooks {
		detail *= closeDetail
	}
	return max(leastDetail, detail)
}

func (p *plan) fieldData(field *cost.Field, spec *processor.Spec) fieldData {
	data := fieldData{Name: replay.Label(field.Name), Route: field.Route, Attention: attentionTo(field, spec), Groups: len(field.Series)}
	for rank, s := range p.ranked[field] {
		if p.inputs[s.Group.Input] == 0 {
			p.inputs[s.Group.Input] = len(p.inputs) + 1
		}
		p.buffer = s.Unpack(p.buffer)
		room, tick := allowance(rank, p.detail), tickOf(p.buffer)
		chosen := reduce(p.buffer, room, &s.Figures)
		outages, keptOutages := s.Outages()
		data.Series = append(data.Series, seriesData{
			Group: replay.Label(s.Group.Name), Input: p.inputs[s.Group.Input], Readings: s.Readings, Kept: s.Kept,
			Held: newErrorData(s.Held, chosen), Lines: newErrorData(s.Lines, chosen), Points: newPoints(p.buffer, chosen, field.Route),
			Outages: outageColumn(longest(outages, room), tick), KeptOutages: outageColumn(longest(keptOutages, room), tick),
		})
	}
	return data
}

func newErrorData(e cost.Error, chosen []int) errorData {
	const digits = 6
	worst, _ := slices.BinarySearch(chosen, e.Worst)
	return errorData{replay.Rounded(e.Max, digits), replay.Rounded(e.RMS, digits), worst}
}
