package processor

import (
	"cmp"
	"slices"
)

// victims finds the group with the lowest stamp, at no cost while no limit is
// reached. It ranks the groups once and then works through them: a stamp only
// grows, so it is enough to check each group as it comes up.
type victims struct {
	// ranked holds, lowest first, every group whose stamp was at most horizon.
	ranked  []rankedGroup
	horizon uint64
}

type rankedGroup struct {
	stamp uint64
	group *group
}

func byStamp(a, b rankedGroup) int { return cmp.Compare(a.stamp, b.stamp) }

// next needs the tables to hold a group.
func (v *victims) next(stamp func(*group) uint64, tables func() []*table) *group {
	for {
		if len(v.ranked) == 0 {
			v.rank(stamp, tables())
		}
		first := v.ranked[0]
		current := rankedGroup{stamp(first.group), first.group}
		if first.group.filed && current.stamp > first.stamp && current.stamp <= v.horizon {
			place, _ := slices.BinarySearchFunc(v.ranked, current, byStamp)
			copy(v.ranked, v.ranked[1:place])
			v.ranked[place-1] = current
			continue
		}
		v.ranked[0], v.ranked = rankedGroup{}, v.ranked[1:]
		if first.group.filed && current.stamp <= first.stamp {
			return first.group
		}
	}
}

// rank keeps the lowest eighth, so that a ranking holds on to few forgotten groups.
func (v *victims) rank(stamp func(*group) uint64, tables []*table) {
	var all []rankedGroup
	for _, t := range tables {
		all = slices.Grow(all, len(t.byKey))
		for _, g := range t.byKey {
			all = append(all, rankedGroup{stamp(g), g})
		}
	}
	slices.SortFunc(all, byStamp)
	v.ranked = slices.Clone(all[:len(all)/8+1])
	v.horizon = v.ranked[len(v.ranked)-1].stamp
}

// trim lets go of a ranking once most of its groups must have been forgotten.
func (v *victims) trim(groups int) {
	if len(v.ranked) > groups {
		v.ranked = nil
	}
}
