package suggest

import (
	"math"
	"slices"
	"strconv"
	"time"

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
	// searched says that factor was found for a target. Numbers then have more digits,
	// and no message is spent on heartbeats.
	searched bool
	// wait is max_wait in usual intervals.
	wait float64
}

// step is a pipeline's one step, and what it needs of urgent.
type step struct {
	kind string
	keys []entry
	// bounded are the numbers that have a tolerance, and unbounded those that have none under a track.
	bounded, unbounded []tolerance
	changed, crosses   []string
}

func (p *pipeline) step(s setting) step {
	r := &p.rule
	var loose []tolerance
	exact := slices.Clone(r.states)
	for _, t := range r.numbers {
		if t.quiet && s.factor <= 1 {
			exact = append(exact, t.field)
		} else {
			loose = append(loose, t)
		}
	}
	s.factor *= p.ease
	// A line would end wherever a field comes or goes.
	if !s.lines || r.time == nil || r.unlisted || r.patchy || len(loose) == 0 {
		return r.deadband(s, loose, exact)
	}
	st, isTrack := trackStep(s, loose)
	if !isTrack {
		st = step{kind: "trend", bounded: loose, keys: []entry{{"error", tolerances(loose, s.lined)}}}
	}
	st.keys = append(st.keys, entry{"max_wait", word(form.FormatDuration(roundUp(s.wait * float64(r.interval))))})
	st.changed, st.crosses = references(exact), slices.Concat(r.switches, r.flags)
	return st
}

func (r *rule) deadband(s setting, loose []tolerance, exact []*field) step {
	st := step{kind: "deadband", bounded: loose, crosses: r.switches}
	compared := exact
	for _, t := range loose {
		compared = append(compared, t.field)
	}
	if r.patchy && len(compared) > 0 {
		slices.SortFunc(compared, func(a, b *field) int { return a.index - b.index })
		st.keys, st.crosses = append(st.keys, entry{"field", list(references(compared))}), slices.Concat(r.switches, r.flags)
	} else if len(r.ignored) > 0 {
		st.keys = append(st.keys, entry{"ignore", list(r.ignored)})
	}
	if len(loose) == 1 && loose[0].text == bare {
		st.keys = append(st.keys, entry{"change", word(s.held(loose[0]))})
	} else if len(loose) > 0 {
		st.keys = append(st.keys, entry{"change", tolerances(loose, s.held)})
	}
	if !s.searched {
		st.keys = append(st.keys, entry{"heartbeat", word(form.FormatDuration(roundUp(usualWait * float64(r.interval))))})
	}
	return st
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
	metres := s.format(min(s.factor*max(noise, minMetres), aroundTheEarth/2))
	st.kind, st.keys = "track", []entry{{"lat", text(north.text)}, {"lon", text(east.text)}, {"metres", word(metres)}}
	return st, true
}

func (s setting) held(t tolerance) string {
	const maxShare = 0.5
	if share := t.relative * s.factor; share > 0 && share <= maxShare {
		return s.format(100*share) + "%"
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
	return s.format(min(max(amount, smallest), largest))
}

func (s setting) format(amount float64) string {
	digits := 2
	if s.searched {
		digits = 3
	}
	short := strconv.FormatFloat(amount, 'e', digits-1, 64)
	if amount < 1e-9 || amount > 1e15 {
		return short
	}
	rounded, _ := strconv.ParseFloat(short, 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func tolerances(numbers []tolerance, amount func(tolerance) string) value {
	entries := make([]entry, len(numbers))
	for i, t := range numbers {
		entries[i] = entry{t.text, word(amount(t))}
	}
	return mapping(entries)
}

func references(fields []*field) (texts []string) {
	for _, f := range fields {
		texts = append(texts, f.text)
	}
	return texts
}

// roundUp returns a round duration of at least so many nanoseconds, from 15 minutes to ten years.
func roundUp(nanoseconds float64) time.Duration {
	const day = 24 * time.Hour
	d := time.Duration(min(max(nanoseconds, 1), float64(3650*day)))
	unit := 15 * time.Minute
	switch {
	case d > day:
		unit = day
	case d > 30*time.Minute:
		unit = time.Hour
	}
	return (d + unit - 1) / unit * unit
}
