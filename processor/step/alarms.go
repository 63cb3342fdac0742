package step

import (
	"slices"

	"weir/processor/paged"
)

// Alarms is what urgent knows of each group's alarms.
type Alarms struct {
	each    []alarm
	watches *paged.List[watch]
}

// Raised reports whether one of the group's alarms is on, or may be.
func (a *Alarms) Raised(group int) bool {
	w := a.watches.At(group)
	return w.on|w.unsure != 0
}

// Succeed returns what carries a group's alarms over from before an edit. One with the same condition stays as it is. If
// another was on, then the new conditions may be either, so that the next reading is urgent and tells.
func (a *Alarms) Succeed(old *Alarms) (inherit func(group, oldGroup int)) {
	// before has the old bit of each alarm, or zero for a new one.
	before, kept := make([]uint64, len(a.each)), uint64(0)
	for i, next := range a.each {
		if at := slices.IndexFunc(old.each, func(o alarm) bool { return o.When.Same(next.When) }); at >= 0 {
			before[i], kept = 1<<at, kept|1<<at
		}
	}
	return func(group, oldGroup int) {
		w, was := a.watches.At(group), old.watches.At(oldGroup)
		for i, bit := range before {
			switch {
			case was.on&bit != 0:
				w.on |= 1 << i
			case was.unsure&bit != 0, bit == 0 && (was.on|was.unsure)&^kept != 0:
				w.unsure |= 1 << i
			}
		}
	}
}
