// Package report draws a replay as one self-contained HTML page: a field's raw
// series with the surviving messages over it, for the busiest groups.
package report

import (
	"cmp"
	"maps"
	"slices"

	"weir/message/ref"
	"weir/processor"
)

// Past either bound, the quieter half of the groups is forgotten.
const (
	maxGroups      = 1 << 16
	maxColumnsKept = 1 << 21
)

type groupName struct{ pipeline, key string }

// group counts the messages that have a number to draw.
type group struct {
	groupName
	in, out   int
	raw, kept series
}

func (g *group) size() int { return len(g.raw.columns) + len(g.kept.columns) }

func busiestFirst(a, b *group) int {
	return cmp.Or(cmp.Compare(b.in, a.in), cmp.Compare(a.key, b.key), cmp.Compare(a.pipeline, b.pipeline))
}

// Plotter collects what a report draws, in bounded memory.
type Plotter struct {
	field  ref.Reference
	groups map[groupName]*group
	// undecided holds the point of each message that is still in the steps, by arrival.
	undecided map[uint64]point
	columns   int
	forgotten bool
}

// NewPlotter returns a plotter of the field.
func NewPlotter(field ref.Reference) *Plotter {
	return &Plotter{field: field, groups: map[groupName]*group{}, undecided: map[uint64]point{}}
}

// Empty reports whether no message had a number to draw.
func (p *Plotter) Empty() bool { return len(p.groups) == 0 }

// Observe takes each effect of a replay.
func (p *Plotter) Observe(effect *processor.Effect) {
	name := groupName{effect.Pipeline, effect.Group}
	switch effect.Kind {
	case processor.Received:
		if number, fault := p.field.Number(&effect.Message); !fault.Failed() {
			p.receive(name, effect.Arrival, point{effect.At.Steady, number.Float()})
		}
	case processor.Passed:
		// A survivor is drawn where it arrived, on the raw series, however much later it left.
		if arrived, known := p.undecided[effect.Arrival]; known && p.groups[name] != nil {
			g := p.groups[name]
			g.out++
			p.add(&g.kept, arrived)
		}
		delete(p.undecided, effect.Arrival)
	case processor.Blocked, processor.Failed:
		delete(p.undecided, effect.Arrival)
	default:
	}
}

func (p *Plotter) receive(name groupName, arrival uint64, arrived point) {
	if len(p.groups) >= maxGroups || p.columns >= maxColumnsKept {
		p.forgetQuiet()
	}
	g := p.groups[name]
	if g == nil {
		g = &group{groupName: name}
		p.groups[name] = g
	}
	g.in++
	p.add(&g.raw, arrived)
	p.undecided[arrival] = arrived
}

func (p *Plotter) add(s *series, arrived point) {
	p.columns -= len(s.columns)
	s.add(arrived)
	p.columns += len(s.columns)
}

func (p *Plotter) ranked() []*group { return slices.SortedFunc(maps.Values(p.groups), busiestFirst) }

// forgetQuiet ranks each pipeline's groups apart, so that a quiet pipeline keeps its charts.
func (p *Plotter) forgetQuiet() {
	ranked, seen := p.ranked(), map[string]int{}
	for i, g := range ranked {
		if seen[g.pipeline]++; i >= len(ranked)/2 && (seen[g.pipeline] > chartsPerPipeline || len(seen) > maxCharts) {
			p.columns -= g.size()
			delete(p.groups, g.groupName)
			p.forgotten = true
		}
	}
}
