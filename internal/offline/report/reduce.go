package report

import (
	"cmp"
	"slices"

	"weir/internal/offline/cost"
)

// selection marks the readings of a series that go into the page.
type selection struct {
	readings []cost.Reading
	chosen   []bool
}

// reduce returns the indexes, in order, of about allowance readings at most: all around
// the worst errors, and elsewhere the lowest and highest of each stretch, so that no
// peak is lost. Survivors are reduced in the same way, and only if they are many.
func reduce(readings []cost.Reading, allowance int, figures *cost.Figures) []int {
	s := selection{readings, make([]bool, len(readings))}
	anyReading := func(*cost.Reading) bool { return true }
	if len(readings) <= allowance {
		s.chooseAll(0, len(readings), anyReading)
		return s.indexes()
	}
	const maxReach = 2000
	reach := min(allowance/16, maxReach)
	s.chooseAround(figures.Held.Worst, reach)
	s.chooseAround(figures.Lines.Worst, reach)
	s.chosen[0], s.chosen[len(readings)-1] = true, true

	survivor, left := func(r *cost.Reading) bool { return r.Kept }, allowance-4*reach
	if figures.Kept <= left/2 {
		s.chooseAll(0, len(readings), survivor)
	} else {
		s.chooseExtremes(left/4, survivor)
	}
	s.chooseExtremes((left-min(figures.Kept, left/2))/2, anyReading)
	return s.indexes()
}

func (s *selection) chooseAll(start, end int, counts func(*cost.Reading) bool) {
	for i := max(start, 0); i < min(end, len(s.readings)); i++ {
		s.chosen[i] = s.chosen[i] || counts(&s.readings[i])
	}
}

// chooseAround takes a reading, its neighbours, and the survivors that it was compared with.
func (s *selection) chooseAround(middle, reach int) {
	s.chooseAll(middle-reach, middle+reach+1, func(*cost.Reading) bool { return true })
	for _, direction := range []int{-1, 1} {
		for i := middle + direction; i >= 0 && i < len(s.readings); i += direction {
			if s.readings[i].Kept {
				s.chosen[i] = true
				break
			}
		}
	}
}

func (s *selection) chooseExtremes(stretches int, counts func(*cost.Reading) bool) {
	length := len(s.readings)/stretches + 1
	for start := 0; start < len(s.readings); start += length {
		low, high := -1, -1
		for i := start; i < min(start+length, len(s.readings)); i++ {
			switch r := &s.readings[i]; {
			case !counts(r):
			case low < 0:
				low, high = i, i
			case r.Value < s.readings[low].Value:
				low = i
			case r.Value > s.readings[high].Value:
				high = i
			}
		}
		if low >= 0 {
			s.chosen[low], s.chosen[high] = true, true
		}
	}
}

func (s *selection) indexes() (indexes []int) {
	for i, chosen := range s.chosen {
		if chosen {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// longest reduces outages to so many at most, still in order of time.
func longest(outages []cost.Outage, count int) []cost.Outage {
	if len(outages) <= count {
		return outages
	}
	slices.SortStableFunc(outages, func(a, b cost.Outage) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	slices.SortFunc(outages[:count], func(a, b cost.Outage) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
	return outages[:count]
}
