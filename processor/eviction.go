package processor

import (
	"cmp"
	"math"
	"slices"
)

// evictionQueue finds the group with the lowest stamp, at no cost while no limit is
// reached. It ranks the groups once and then works through them: a stamp only
// grows, so it is enough to check each group as it comes up.
type evictionQueue struct {
	// ranked holds, lowest first, every group whose stamp was at most horizon.
	ranked  []rankedGroup
	horizon uint64
}

// rankedGroup goes by the group's key, since its number may change.
type rankedGroup struct {
	stamp uint64
	table *table
	key   string
}

func (g *rankedGroup) find() (_ group, found bool) { return g.table.find([]byte(g.key)) }

func byStamp(a, b rankedGroup) int { return cmp.Compare(a.stamp, b.stamp) }

// rank returns the groups with the lowest stamps, lowest first. Keeping only an eighth holds on to few forgotten keys.
func rank(stamp func(group) uint64, tables []*table) (lowest []rankedGroup) {
	const maxRanked = 64 << 10
	groups := 0
	for _, t := range tables {
		groups += t.groups.Len()
	}
	keep, horizon := min(groups/8+1, maxRanked), uint64(math.MaxUint64)
	lowest = make([]rankedGroup, 0, 2*keep)
	for _, t := range tables {
		for row := range t.groups.Len() {
			if at := stamp(t.at(row)); at < horizon {
				lowest = append(lowest, rankedGroup{at, t, t.at(row).record().key})
			}
			if len(lowest) == cap(lowest) {
				slices.SortFunc(lowest, byStamp)
				lowest, horizon = lowest[:keep], lowest[keep-1].stamp
			}
		}
	}
	slices.SortFunc(lowest, byStamp)
	return slices.Clone(lowest[:min(keep, len(lowest))])
}

// next returns the group with the lowest stamp. The tables must hold a group.
func (q *evictionQueue) next(stamp func(group) uint64, tables func() []*table) group {
	for {
		if len(q.ranked) == 0 {
			q.ranked = rank(stamp, tables())
			q.horizon = q.ranked[len(q.ranked)-1].stamp
		}
		first := q.ranked[0]
		current := rankedGroup{math.MaxUint64, first.table, first.key}
		g, found := first.find()
		if found {
			current.stamp = stamp(g)
		}
		if current.stamp > first.stamp && current.stamp <= q.horizon {
			place, _ := slices.BinarySearchFunc(q.ranked, current, byStamp)
			copy(q.ranked, q.ranked[1:place])
			q.ranked[place-1] = current
			continue
		}
		q.ranked[0], q.ranked = rankedGroup{}, q.ranked[1:]
		if current.stamp <= first.stamp {
			return g
		}
	}
}

// trim lets go of a ranking once most of its groups must have been forgotten.
func (q *evictionQueue) trim(groups int) {
	if len(q.ranked) >= groups {
		q.ranked = nil
	}
}
