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
	// delays says that not every survivor left as it came.
	delays bool
	// series is in order of its fields' indexes. Those are also in fields, which is much faster to search.
	series []*Series
	fields []int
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
	const mixer = 0x9E3779B97F4A7C15 // a large odd number, so that order counts
	g.Input = (g.Input*mixer+maphash.String(inputSeed, effect.Topic))*mixer + maphash.String(inputSeed, effect.Payload)
}

func (g *Group) pass(effect *processor.Effect) {
	g.passed.add(int64(effect.Arrival))
	g.passedAt.add(effect.At.Wall().UnixNano())
	g.delays = g.delays || g.passed.last != g.arrivals.last || g.passedAt.last != g.arrivalTimes().last
}

func (g *Group) arrivalTimes() *integers {
	if len(g.received.differences) > 0 {
		return &g.received
	}
	return &g.times
}

// record adds to the latest message its number in the field, or its two on a route.
func (g *Group) record(field *Field, values ...float64) {
	i, found := slices.BinarySearch(g.fields, field.index)
	if !found {
		g.series = slices.Insert(g.series, i, &Series{Group: g, field: field})
		g.fields = slices.Insert(g.fields, i, field.index)
		field.Series = append(field.Series, g.series[i])
	}
	g.series[i].add(values...)
}

// recordBlank does nothing for a field that is nil, or has had no number in the group.
func (g *Group) recordBlank(field *Field) {
	if field == nil {
		return
	}
	if i, found := slices.BinarySearch(g.fields, field.index); found {
		g.series[i].recordBlank()
	}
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

// moment is a message's own time, and whether it survived.
type moment struct {
	at   int64
	kept bool
}

// moments returns one for each message, in order of arrival. It reuses the buffer if that has room.
func (g *Group) moments(buffer []moment) []moment {
	moments, passed := slices.Grow(buffer[:0], g.count), slices.Sorted(g.passed.all())
	for arrival, at := range pairs(g.arrivals, g.times) {
		m := moment{at: at}
		for len(passed) > 0 && passed[0] <= arrival {
			m.kept, passed = passed[0] == arrival, passed[1:]
		}
		moments = append(moments, m)
	}
	return moments
}

// Unpack returns the readings, in order of time and then of arrival. It reuses the buffer if that has room.
func (s *Series) Unpack(buffer []Reading) []Reading {
	return withoutBlanks(s.unpackWithBlanks(s.Group.moments(nil), buffer))
}

func (s *Series) unpackWithBlanks(moments []moment, buffer []Reading) []Reading {
	readings, values := slices.Grow(buffer[:0], s.count), s.values
	for number := range s.messages.all() {
		r := Reading{At: moments[number-1].at, Kept: moments[number-1].kept, Value: values.take()}
		if s.field.Route {
			r.Longitude = values.take()
		}
		readings = append(readings, r)
	}
	earlier := func(a, b Reading) int { return cmp.Compare(a.At, b.At) }
	if !slices.IsSortedFunc(readings, earlier) {
		slices.SortStableFunc(readings, earlier)
	}
	return readings
}

// longestGap returns the longest time without a survivor, from the first message to the last. It sorts them.
func longestGap(moments []moment) (gap time.Duration) {
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	since := moments[0].at
	for _, m := range moments {
		gap = max(gap, time.Duration(m.at-since))
		if m.kept {
			since = m.at
		}
	}
	return gap
}

// worstDelay returns the longest time from a survivor's arrival until it left. Of its copies, the first counts.
func (g *Group) worstDelay() (worst time.Duration) {
	if !g.delays {
		return 0
	}
	type departure struct{ arrival, at int64 }
	var departures []departure
	for arrival, at := range pairs(g.passed, g.passedAt) {
		departures = append(departures, departure{arrival, at})
	}
	slices.SortFunc(departures, func(a, b departure) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.at, b.at)) })
	for arrival, at := range pairs(g.arrivals, *g.arrivalTimes()) {
		for len(departures) > 0 && departures[0].arrival < arrival {
			departures = departures[1:]
		}
		if len(departures) > 0 && departures[0].arrival == arrival {
			worst = max(worst, time.Duration(departures[0].at-at))
		}
	}
	return worst
}
