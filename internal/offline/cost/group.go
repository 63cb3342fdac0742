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
	// arrivals and times have an item for each message. So has received, where times are the device's.
	arrivals, times, received integers
	// passed has the arrival of each survivor, and passedAt the time at which it left.
	passed, passedAt integers
	series           []*Series
}

// Series is the readings of one field in one group.
type Series struct {
	Group *Group
	Figures

	field *Field
	// messages says which of the group's messages had a number or a blank in the field, counting from 1, and count how many.
	count    int
	messages integers
	values   numbers
}

var inputSeed = maphash.MakeSeed()

func (g *Group) receive(effect *processor.Effect) {
	g.count++
	g.arrivals.add(int64(effect.Arrival))
	if now := effect.At.Wall().UnixNano(); effect.Time.IsZero() {
		g.times.add(now)
	} else {
		g.times.add(effect.Time.UnixNano())
		g.received.add(now)
	}
	g.Input = maphash.Comparable(inputSeed, struct {
		before         uint64
		topic, payload string
	}{g.Input, effect.Topic, effect.Payload})
}

func (g *Group) pass(effect *processor.Effect) {
	g.passed.add(int64(effect.Arrival))
	g.passedAt.add(effect.At.Wall().UnixNano())
}

// record adds to the latest message its number in the field, or its two on a route.
func (g *Group) record(field *Field, values ...float64) {
	i, found := g.find(field)
	if !found {
		g.series = slices.Insert(g.series, i, &Series{Group: g, field: field})
		field.Series = append(field.Series, g.series[i])
	}
	g.series[i].add(values...)
}

// recordBlank does nothing for a field that is nil, or has had no number in the group.
func (g *Group) recordBlank(field *Field) {
	if field == nil {
		return
	}
	if i, found := g.find(field); found {
		g.series[i].recordBlank()
	}
}

func (g *Group) find(field *Field) (position int, found bool) {
	return slices.BinarySearchFunc(g.series, field.index, func(s *Series, index int) int { return s.field.index - index })
}

// add takes only the first word on each message, whose payload may name a member twice.
func (s *Series) add(values ...float64) {
	latest := int64(s.Group.count)
	if s.messages.last == latest {
		return
	}
	s.count++
	s.messages.add(latest)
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
	return slices.DeleteFunc(s.unpackWithBlanks(buffer), isBlank)
}

func (s *Series) unpackWithBlanks(buffer []Reading) []Reading {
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

// worstDelay returns the longest time from a survivor's arrival until it left. Of its copies, the first counts.
func (g *Group) worstDelay() (worst time.Duration) {
	received := g.received
	if len(received.differences) == 0 {
		received = g.times
	}
	type departure struct{ arrival, at int64 }
	var departures []departure
	for arrival, at := range pairs(g.passed, g.passedAt) {
		departures = append(departures, departure{arrival, at})
	}
	slices.SortFunc(departures, func(a, b departure) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.at, b.at)) })
	for arrival, at := range pairs(g.arrivals, received) {
		for len(departures) > 0 && departures[0].arrival < arrival {
			departures = departures[1:]
		}
		if len(departures) > 0 && departures[0].arrival == arrival {
			worst = max(worst, time.Duration(departures[0].at-at))
		}
	}
	return worst
}
