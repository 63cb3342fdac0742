package suggest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"weir/message/form"
)

const (
	// usualWait is how many usual intervals a heartbeat or a max_wait is at least.
	usualWait = 100
	// minMetres is about what a satellite fix is good for.
	minMetres = 10
)

// setting is what a suggestion's numbers depend on, beside the capture.
type setting struct {
	lines bool
	// factor scales all tolerances.
	factor float64
	// searched says that factor was found for a target. Numbers then have more digits.
	searched bool
}

// step is a pipeline's one step, and what it needs of urgent.
type step struct {
	kind string
	keys stepYAML
	// bounded are the numbers that have a tolerance, and unbounded those that have none under a track.
	bounded, unbounded []tolerance
	// stops are for urgent's crosses. Under lines, a change in anything but the unwatched is urgent.
	stops, unwatched []string
}

func (p *pipeline) step(s setting) step {
	// A target that needs wide tolerances has few messages to spend on heartbeats or max_wait either.
	wait := roundUp(usualWait * max(1, s.factor) * float64(p.interval))
	s.factor *= p.factor
	// A line would end wherever a field comes or goes.
	if !s.lines || p.time == nil || len(p.inTurn) > 0 || len(p.numbers) == 0 {
		return p.deadband(s, wait)
	}
	st, isTrack := trackStep(s, p.numbers)
	if !isTrack {
		st = step{kind: "trend", bounded: p.numbers, keys: stepYAML{Error: tolerances(p.numbers, s.lined)}}
	}
	st.keys.MaxWait, st.stops, st.unwatched = wait, stopsOf(p.numbers), slices.Concat(p.ignored, names(p.numbers))
	return st
}

func (r *rule) deadband(s setting, heartbeat string) step {
	// Any stop is a large change in percent.
	st := step{kind: "deadband", bounded: r.numbers, stops: stopsOf(slices.DeleteFunc(slices.Clone(r.numbers), s.isRelative))}
	st.keys = stepYAML{Ignore: slices.Concat(r.ignored, r.inTurn), Change: tolerances(r.numbers, s.held), Heartbeat: heartbeat}
	if len(r.inTurn) > 0 {
		st.keys.Field = append([]string{bare}, r.inTurn...)
	}
	return st
}

// stopsOf shares out among the numbers the alarms that urgent.crosses takes.
func stopsOf(numbers []tolerance) (alarms []string) {
	const maxAlarms = 64
	for i := range numbers {
		stops := numbers[i].stops()
		alarms = append(alarms, stops[:min(len(stops), max(1, maxAlarms/len(numbers)), maxAlarms-len(alarms))]...)
	}
	return alarms
}

// trackStep suits a position that moves, unless it comes with other measurements, which it would not bound.
func trackStep(s setting, numbers []tolerance) (st step, suits bool) {
	const metresInDegree = 111_195
	lat := slices.IndexFunc(numbers, func(t tolerance) bool { return t.isLatitude() })
	lon := slices.IndexFunc(numbers, func(t tolerance) bool { return t.isLongitude() })
	if lat < 0 || lon < 0 {
		return st, false
	}
	for i, t := range numbers {
		if i != lat && i != lon {
			if !t.words.have(fixWords) {
				return st, false
			}
			st.unbounded = append(st.unbounded, t)
		}
	}
	north, east := numbers[lat], numbers[lon]
	noise := metresInDegree * math.Hypot(north.noise, east.noise*math.Cos(north.lowest*math.Pi/180))
	const aroundTheEarth = 360 * metresInDegree
	metres := s.round(min(s.factor*max(noise, minMetres), aroundTheEarth/2))
	st.kind, st.keys = "track", stepYAML{Lat: north.text, Lon: east.text, Metres: metres}
	return st, true
}

func (s setting) isRelative(t tolerance) bool {
	const maxShare = 0.5
	return t.relative > 0 && t.relative*s.factor <= maxShare
}

func (s setting) held(t tolerance) string {
	if s.isRelative(t) {
		return decimal(s.round(100*t.relative*s.factor)) + "%"
	}
	return s.scale(t.held, t.field)
}

func (s setting) lined(t tolerance) string { return s.scale(t.lined, t.field) }

// scale stops where a tolerance is beyond all that the field has done.
func (s setting) scale(amount float64, f *field) string {
	const smallest, largest = 1e-300, 1e300
	amount = min(amount*s.factor, 2*(f.highest-f.lowest))
	if math.IsNaN(amount) {
		amount = smallest
	}
	return decimal(s.round(min(max(amount, smallest), largest)))
}

func (s setting) round(amount float64) float64 {
	digits := 2
	if s.searched {
		digits = 3
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'e', digits-1, 64), 64)
	return rounded
}

// decimal has an exponent only where a number would be long without one.
func decimal(x float64) string {
	if x < 1e-9 || x > 1e15 {
		return fmt.Sprint(x)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func tolerances(numbers []tolerance, amount func(tolerance) string) map[string]yaml.Node {
	amounts := map[string]yaml.Node{}
	for _, t := range numbers {
		amounts[t.text] = plain(amount(t))
	}
	return amounts
}

// roundUp returns a round duration of at least so many nanoseconds, from 15 minutes to ten years.
func roundUp(nanoseconds float64) string {
	const day = 24 * time.Hour
	d := time.Duration(min(max(nanoseconds, 1), float64(3650*day)))
	unit := 15 * time.Minute
	switch {
	case d > day:
		unit = day
	case d > 30*time.Minute:
		unit = time.Hour
	}
	return form.FormatDuration((d + unit - 1) / unit * unit)
}
