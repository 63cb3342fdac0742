package suggest

import (
	"hash/maphash"
	"math"
	"time"

	"weir/internal/offline/capture"
	"weir/message/clock"
	"weir/message/ref"
)

const (
	// Of a family's groups, the first countedGroups are counted and the first followedGroups followed.
	// The first closeGroups keep closeSamples samples of each number, and the others fewSamples.
	countedGroups, followedGroups, closeGroups = 100_000, 1000, 32
	closeSamples, fewSamples                   = 1024, 64
	maxShapes                                  = 1000
	// beatTolerance is how much an interval may differ from the one before in a steady beat.
	beatTolerance = 0.3
)

var hashSeed = maphash.MakeSeed()

// motion is how a family's messages follow one another within their groups.
type motion struct {
	groups  map[string]*group
	scratch []byte
	// shapes counts the messages of each.
	shapes map[shape]int
	// pairs counts the messages that follow another, reshaped those among them that
	// have other fields than it, and onBeat those that keep its interval.
	pairs, reshaped, onBeat int
	intervals               reservoir[time.Duration]
}

// group is the latest that one device has sent.
type group struct {
	at       time.Time
	interval time.Duration
	shape    shape
	// tracks is nil for a group that is only counted.
	tracks   map[*field]*latest
	samples  int
	messages int
}

// latest is the last value of one field in one group.
type latest struct {
	hash   uint64
	time   time.Time
	series *series
}

// history is how a field's values follow one another within their groups.
type history struct {
	// pairs counts the values that follow another. Of those, changes differ from it,
	// falls are less, and increments are one more.
	pairs, changes, falls, increments int
	// returns counts those that follow a message without the field.
	returns int
	// followed counts all values, and times those that are a likely date and time.
	followed, times int
	ticks           reservoir[time.Duration]
	series          []*series
	bounces         bounces
}

// follow takes a message of the second pass.
func (f *family) follow(r *capture.Record) {
	g := f.groupOf(r)
	if g == nil {
		return
	}
	g.messages++
	if g.tracks == nil {
		return
	}
	var shape shape
	ref.Leaves(r.Payload, func(text string, value ref.Value) bool {
		if c := f.byName[text]; c != nil {
			if !c.event && value.Kind != ref.Nothing {
				shape.add(c)
			}
			c.follow(g, value, r.At)
		}
		return true
	})
	if len(f.shapes) < maxShapes || f.shapes[shape] > 0 {
		f.shapes[shape]++
	}
	if !g.at.IsZero() {
		interval := r.At.Sub(g.at)
		f.pairs++
		f.intervals.add(interval, closeSamples)
		if shape != g.shape {
			f.reshaped++
		}
		if math.Abs(float64(interval-g.interval)) <= beatTolerance*float64(g.interval) {
			f.onBeat++
		}
		g.interval = interval
	}
	g.at, g.shape = r.At, shape
}

// groupOf returns nil for a group that is not counted.
func (f *family) groupOf(r *capture.Record) *group {
	f.scratch = appendGroup(f.scratch[:0], &r.Message, f.key)
	g := f.groups[string(f.scratch)]
	if g != nil || len(f.groups) == countedGroups {
		return g
	}
	g = &group{samples: fewSamples}
	if len(f.groups) < closeGroups {
		g.samples = closeSamples
	}
	if len(f.groups) < followedGroups {
		g.tracks = map[*field]*latest{}
	}
	f.groups[string(f.scratch)] = g
	return g
}

// isRegular reports whether the messages come by the clock, and not when something happens.
func (m *motion) isRegular() bool {
	const minPairs, minShare = 5, 0.55
	return m.pairs >= minPairs && ratio(m.onBeat, m.pairs) >= minShare
}

func (f *field) follow(g *group, value ref.Value, arrival time.Time) {
	t, hash := g.tracks[f], maphash.String(hashSeed, value.Text)
	if t == nil {
		t = &latest{}
		g.tracks[f] = t
	} else {
		f.pairs++
		if hash != t.hash {
			f.changes++
		}
		if !g.shape.has(f) {
			f.returns++
		}
	}
	t.hash = hash
	f.followed++
	// Most fields show at once that they are no time.
	if f.times > 0 || f.followed <= minNumbers {
		f.followTime(t, value, arrival)
	}
	if number, isNumber := value.Number(); isNumber {
		if t.series == nil {
			t.series = &series{capacity: g.samples}
			f.series = append(f.series, t.series)
		}
		f.followNumber(t.series, number.Float())
	}
}

func (f *field) followNumber(s *series, x float64) {
	switch step := s.add(x); {
	case step < 0:
		f.falls++
	case step == 1:
		f.increments++
	}
	if s.readings > 2 {
		f.bounces.add(s.back(2), s.back(1), x)
	}
}

func (f *field) followTime(t *latest, value ref.Value, arrival time.Time) {
	const day, firstLikelyYear = 24 * time.Hour, 2000
	at, isTime := clock.ParseTime(value.Text, time.UTC, 0)
	// Any large number could be a time. A name, or the time of arrival, must bear it out.
	isLikely := at.Sub(arrival).Abs() < day && (f.clock || at.Year() >= firstLikelyYear) ||
		at.Year() >= firstLikelyYear && (f.clock || f.showsTime)
	if !isTime || !isLikely {
		return
	}
	f.times++
	if !t.time.IsZero() {
		f.ticks.add(at.Sub(t.time), closeSamples)
	}
	t.time = at
}

// changing returns the share of values that differ from the one before.
func (c *history) changing() float64 { return ratio(c.changes, c.pairs) }
