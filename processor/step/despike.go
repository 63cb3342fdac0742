package step

import (
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"weir/message"
	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/wire"
)

// despike holds back a reading that jumps, until later ones show whether it was a glitch or a real step.
//
// A glitch is far from the last reading that passed, and from the one that follows its run, while those two
// are closer to each other. Only that is blocked; whatever stays in doubt passes.
type despike struct {
	Jumps []jump `json:"jump"`
	// Readings is the longest run of glitches that it removes.
	Readings int           `json:"readings"`
	MaxWait  time.Duration `json:"max_wait"`
}

// jump is how far a number may move at once. With Lon, Field is a latitude and Most is in metres.
type jump struct {
	Field ref.Reference  `json:"field"`
	Lon   *ref.Reference `json:"lon,omitempty"`
	Most  float64        `json:"most"`
}

func readDespike(n form.Node) despike {
	const longestRun = 8
	m := n.Mapping("field", "jump", "lat", "lon", "metres", "readings", "max_wait")
	m.ExactlyOne("jump", "metres")
	m.OnlyWith("field", "jump")
	if m.Get("jump").Present() && (m.Get("lat").Present() || m.Get("lon").Present()) {
		m.Get("jump").Fail("a position jumps by a distance; write metres in place of jump")
	}
	s := despike{Readings: int(m.Get("readings").Integer(1, longestRun, 1)), MaxWait: m.Require("max_wait", "15m, which should be longer than readings times the device's interval").Duration()}
	if m.Get("metres").Present() {
		lat, lon, metres := readPosition(m)
		s.Jumps = []jump{{lat, &lon, metres}}
		return s
	}
	fields := func() []ref.Reference {
		if field := m.Get("field"); field.Present() {
			return form.ParsedEach(field.SomeItems(), ref.ParseField)
		}
		return []ref.Reference{ref.WholePayload()}
	}
	for _, b := range readBounds(m, "jump", fields) {
		s.Jumps = append(s.Jumps, jump{Field: b.Field, Most: b.Error})
	}
	return s
}

func (s despike) Describe() string {
	var jumps []string
	for _, j := range s.Jumps {
		if j.Lon != nil {
			jumps = append(jumps, fmt.Sprintf("the position in %s and %s jumps by more than %v m", j.Field, j.Lon, j.Most))
		} else {
			jumps = append(jumps, fmt.Sprintf("%s jumps by more than %v", j.Field, j.Most))
		}
	}
	run := "a lone glitch"
	if s.Readings > 1 {
		run = fmt.Sprintf("among up to %d glitches in a row", s.Readings)
	}
	return fmt.Sprintf("holds a message for up to %s if %s, and blocks it if it turns out to be %s", form.FormatDuration(s.MaxWait), form.JoinWords(jumps, "or"), run)
}

func (s despike) Traits() Traits {
	traits := Traits{Screens: true, ByGroup: true, FollowsTime: true, CountsSilence: true, ByListening: true}
	for _, j := range s.Jumps {
		traits.Numbers = append(traits.Numbers, j.Field)
		if j.Lon != nil {
			traits.Numbers, traits.Route = append(traits.Numbers, *j.Lon), true
		}
	}
	traits.Needs = NeedEach(ANumber, traits.Numbers...)
	return traits
}

func (s despike) Start() Step {
	return start[despiking](&despikeStep{despike: s, arriving: make([]sample, len(s.Jumps))})
}

// sample is what a message has for one jump: a number in a unit, or a position.
type sample struct {
	known bool
	x, y  float64
	unit  ref.Digest
}

func (s *sample) code(c *wire.Codec) {
	c.Bool(&s.known)
	if s.known {
		c.Float(&s.x)
		c.Float(&s.y)
		wire.Integer(c, &s.unit)
	}
}

func (j *jump) read(fields *ref.Reader, m *message.Message) sample {
	x, known := fields.Value(&j.Field, m).Number()
	if j.Lon == nil {
		return sample{known: known, x: x.Float(), unit: numberDigest(x)}
	}
	y, hasLon := fields.Value(j.Lon, m).Number()
	return sample{known: known && hasLon && math.Abs(x.Float()) <= 90 && math.Abs(y.Float()) <= 180, x: x.Float(), y: y.Float()}
}

// distance is NaN, and so never too far, between samples that cannot be compared.
func (j *jump) distance(a, b *sample) float64 {
	const earthsRadius, radians = 6_371_000, math.Pi / 180
	switch {
	case !a.known || !b.known || a.unit != b.unit:
		return math.NaN()
	case j.Lon == nil:
		return math.Abs(a.x - b.x)
	}
	north, east := math.Sin((a.x-b.x)*radians/2), math.Sin((a.y-b.y)*radians/2)
	return 2 * earthsRadius * math.Asin(min(1, math.Sqrt(north*north+math.Cos(a.x*radians)*math.Cos(b.x*radians)*east*east)))
}

// isFurther reports whether two samples are more than a limit apart, beyond what floats round away.
func (j *jump) isFurther(a, b *sample, limit float64) bool {
	return j.distance(a, b) > limit+1e-14*(math.Abs(a.x)+math.Abs(b.x)+limit)
}

func (j *jump) isGlitch(before, s, after *sample) bool {
	limit := max(j.Most, j.distance(before, after))
	return j.isFurther(before, s, limit) && j.isFurther(s, after, limit)
}

// despiking is what despike knows of a group.
type despiking struct {
	// passed has the last sample that passed, for each jump.
	passed []sample
	held   []heldReading
}

// heldReading describes a held message.
type heldReading struct {
	samples []sample
	due     clock.Steady
	// isCopy says that it seems to be a second copy, and so tells only about other copies.
	isCopy bool
}

func (d *despiking) code(c *wire.Codec) {
	codeSamples := func(samples *[]sample) { wire.List(c, samples, func(s *sample) { s.code(c) }) }
	codeSamples(&d.passed)
	wire.List(c, &d.held, func(h *heldReading) {
		codeSamples(&h.samples)
		wire.Integer(c, &h.due)
		c.Bool(&h.isCopy)
	})
}

func (d *despiking) size() int {
	samples := len(d.passed) * int(unsafe.Sizeof(sample{}))
	return samples + len(d.held)*(samples+int(unsafe.Sizeof(heldReading{})))
}

func (d *despiking) empty() bool { return len(d.passed) == 0 }

func (d *despiking) areCopies(run []int) bool {
	return !slices.ContainsFunc(run, func(at int) bool { return !d.held[at].isCopy })
}

func (d *despiking) remember(samples []sample) {
	for i := range samples {
		if samples[i].known {
			d.passed[i] = samples[i]
		}
	}
}

type despikeStep struct {
	despike
	// arriving has the samples of the message at hand.
	arriving []sample
}

func (*despikeStep) fits(d *despiking, held int) bool { return held == len(d.held) }

func (s *despikeStep) take(t Turn, d *despiking, m Item) Fate {
	isReading := false
	for i := range s.Jumps {
		s.arriving[i] = s.Jumps[i].read(t.Fields(), &m.Message)
		isReading = isReading || s.arriving[i].known
	}
	if !isReading && len(d.held) == 0 {
		return t.Pass(m, "")
	}
	t.Changed()
	if d.empty() {
		d.passed = make([]sample, len(s.Jumps))
	}
	if len(d.held) == 0 && !s.hasAnyJumped(d, s.arriving) {
		d.remember(s.arriving)
		return t.Pass(m, "")
	}
	d.held = append(d.held, heldReading{slices.Clone(s.arriving), after(t, s.MaxWait), m.Suspicion == message.LikelyCopy})
	fate := hold(t, m)
	s.judge(t, d)
	return fate
}

func (s *despikeStep) expire(t Turn, d *despiking, _ clock.Steady) { s.judge(t, d) }

func (s *despikeStep) hasJumped(d *despiking, samples []sample, i int) bool {
	return s.Jumps[i].isFurther(&d.passed[i], &samples[i], s.Jumps[i].Most)
}

func (s *despikeStep) hasAnyJumped(d *despiking, samples []sample) bool {
	for i := range samples {
		if s.hasJumped(d, samples, i) {
			return true
		}
	}
	return false
}

// judge blocks and passes held messages from the front, until one must wait.
func (s *despikeStep) judge(t Turn, d *despiking) {
	// mostHeld bounds the work for one message. Only many without the number can reach it.
	const mostHeld = 256
	for len(d.held) > 0 {
		first := &d.held[0]
		run, inDoubt := s.findRun(d)
		switch {
		case len(run) > 0:
			for blocked, at := range run {
				t.BlockHeld(at-blocked, "a glitch: it is far from the readings before and after it")
				d.held = slices.Delete(d.held, at-blocked, at-blocked+1)
			}
		case inDoubt && t.Now().Steady < first.due && len(d.held) <= mostHeld:
			t.SetTimer(first.due)
			return
		default:
			d.remember(first.samples)
			d.held = slices.Delete(d.held, 0, 1)
			t.PassFirst(1, "it is no glitch, as far as can be told")
		}
	}
	d.held = nil
	t.StopTimer()
}

// findRun returns the positions of the shortest run of glitches that starts with the first held message.
// Without one, it reports whether further readings could still make one.
func (s *despikeStep) findRun(d *despiking) (run []int, inDoubt bool) {
	for i := range s.Jumps {
		if !s.hasJumped(d, d.held[0].samples, i) {
			continue
		}
		run = append(run[:0], 0)
		for at := 1; at < len(d.held) && len(run) <= s.Readings; at++ {
			next := &d.held[at].samples[i]
			if !next.known || (d.held[at].isCopy && !d.areCopies(run)) {
				continue
			}
			if !slices.ContainsFunc(run, func(h int) bool { return !s.Jumps[i].isGlitch(&d.passed[i], &d.held[h].samples[i], next) }) {
				return run, false
			}
			run = append(run, at)
		}
		inDoubt = inDoubt || len(run) <= s.Readings
	}
	return nil, inDoubt
}
