package cost

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"weir/processor"
)

// Group is the messages of one of a pipeline's groups.
type Group struct {
	Name string
	// Input is equal for groups, of any pipelines, that took the same messages.
	Input uint64

	count int
	// arrivals and times have an item for each message, and passed the arrival of each survivor.
	arrivals, times, passed integers
	series                  []*Series
}

// Series is the readings of one field in one group.
type Series struct {
	Group *Group
	Figures

	field *Field
	// messages says which of the group's messages had the field, counting from 1.
	messages integers
	values   numbers
}

var inputSeed = maphash.MakeSeed()

func (g *Group) receive(effect *processor.Effect) {
	g.count++
	g.arrivals.add(int64(effect.Arrival))
	at := effect.Time
	if at.IsZero() {
		at = effect.At.Wall()
	}
	g.times.add(at.UnixNano())
	g.Input = maphash.Comparable(inputSeed, struct {
		before         uint64
		topic, payload string
	}{g.Input, effect.Topic, effect.Payload})
}

// record adds to the latest message its number in the field, or its two on a route.
func (g *Group) record(field *Field, values ...float64) {
	i, found := slices.BinarySearchFunc(g.series, field.index, func(s *Series, index int) int { return s.field.index - index })
	if !found {
		g.series = slices.Insert(g.series, i, &Series{Group: g, field: field})
		field.Series = append(field.Series, g.series[i])
	}
	s := g.series[i]
	if s.messages.last == int64(g.count) {
		return // a payload that names a member twice
	}
	s.messages.add(int64(g.count))
	for _, value := range values {
		s.values.add(value)
	}
}

// messages returns a reading without a value for each message, in order of arrival.
func (g *Group) messages(buffer []Reading) []Reading {
	readings := slices.Grow(buffer[:0], g.count)
	for at := range g.times.all() {
		readings = append(readings, Reading{At: at})
	}
	passed, i := slices.Sorted(g.passed.all()), 0
	for arrival := range g.arrivals.all() {
		for len(passed) > 0 && passed[0] <= arrival {
			readings[i].Kept, passed = passed[0] == arrival, passed[1:]
		}
		i++
	}
	return readings
}

// Unpack returns the readings, in order of time and then of arrival. It reuses the buffer if that has room.
func (s *Series) Unpack(buffer []Reading) []Reading {
	messages, values := s.Group.messages(buffer), s.values
	readings := messages[:0]
	for number := range s.messages.all() {
		r := messages[number-1]
		if r.Value = values.take(); s.field.Route {
			r.Longitude = values.take()
		}
		readings = append(readings, r)
	}
	return inOrderOfTime(readings)
}

func inOrderOfTime(readings []Reading) []Reading {
	earlier := func(a, b Reading) int { return cmp.Compare(a.At, b.At) }
	if !slices.IsSortedFunc(readings, earlier) {
		slices.SortStableFunc(readings, earlier)
	}
	return readings
}

// longestGap returns the longest time without a survivor, from the first message to the last.
func longestGap(messages []Reading) (gap time.Duration) {
	since := inOrderOfTime(messages)[0].At
	for _, m := range messages {
		if gap = max(gap, time.Duration(m.At-since)); m.Kept {
			since = m.At
		}
	}
	return gap
}
