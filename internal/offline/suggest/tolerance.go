package suggest

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A number that changes in less than this share of its readings is quiet.
	minChanging = 0.05
	// pooledShare of a family's changes come from devices whose noise the tolerance covers.
	pooledShare = 0.7
)

// tolerance is by how much a number may change unreported.
type tolerance struct {
	*field
	// held is for a consumer that holds the last value, and lined for one that draws lines.
	held, lined float64
	// relative is held as a share of the value, or 0 where the amount suits the devices better.
	relative float64
	noise    float64
	// quiet says that the number has no noise, so each of its changes is news.
	quiet bool
	// mostlyNoise says that the noise is above a tenth of the number's span.
	mostlyNoise bool
}

// estimate is the tolerance that one series would have by itself.
type estimate struct {
	*series
	behaviour
	held, lined float64
}

func newEstimate(s *series, isCounter bool) estimate {
	e := estimate{series: s, behaviour: s.behaviour()}
	// A last digit that flickers is noise, though most readings show none of it.
	floor := s.quantum
	if s.quantum <= max(1, e.level/50) {
		floor *= 1.5
	}
	e.lined = max(e.noise, e.span/100, floor)
	// What moves smoothly has no noise, but needs no report at each reading either.
	e.held = max(e.lined, min(e.drift, e.span/10))
	if isCounter {
		e.held = max(e.lined, 3*e.drift)
	}
	return e
}

func newTolerance(f *field) tolerance {
	t := tolerance{field: f}
	isCounter := ratio(f.falls, f.changes) < 0.01 && f.lowest >= 0 && !f.isPosition() && (f.counter || !f.quantity)
	var estimates []estimate
	for _, s := range f.series {
		if len(s.samples.items) > 0 && ratio(s.changes, s.readings) >= minChanging && s.changes > 1 && !s.isSwitch() {
			estimates = append(estimates, newEstimate(s, isCounter && s.changes >= 2*minNumbers))
		}
	}
	if len(estimates) == 0 {
		t.quiet, t.held = true, max(f.highest/100-f.lowest/100, f.quantum())
		t.lined = t.held
		return t
	}
	t.held = pooled(estimates, func(e *estimate) float64 { return e.held })
	t.lined = pooled(estimates, func(e *estimate) float64 { return e.lined })
	t.noise = pooled(estimates, func(e *estimate) float64 { return e.noise })
	t.mostlyNoise = t.noise > pooled(estimates, func(e *estimate) float64 { return e.span })/10
	if f.lowest >= 0 && !isCounter && !f.isPosition() {
		t.relative = relativeTolerance(estimates, t.held)
	}
	return t
}

// relativeTolerance returns a share of the value if the devices agree far better on one
// than on an amount, as a lamp and a heater do, and else 0.
func relativeTolerance(estimates []estimate, amount float64) float64 {
	const maxShare, minDisagreement, maxExtraTraffic = 0.3, 0.25, 0.05
	if slices.ContainsFunc(estimates, func(e estimate) bool { return e.level == 0 }) {
		return 0
	}
	asShare := func(e *estimate) float64 { return e.held / e.level }
	share := pooled(estimates, asShare)
	onAmount := disagreement(estimates, func(e *estimate) float64 { return e.held / amount })
	onShare := disagreement(estimates, func(e *estimate) float64 { return asShare(e) / share })
	// Near zero, as on standby, a share lets all noise through.
	extra := passing(estimates, func(value float64) float64 { return share * value }) - passing(estimates, func(float64) float64 { return amount })
	if share > maxShare || onAmount < minDisagreement || onShare > onAmount/2 || extra > maxExtraTraffic {
		return 0
	}
	return share
}

// pooled sorts the estimates by a figure, and returns it at pooledShare of their changes.
func pooled(estimates []estimate, figure func(*estimate) float64) float64 {
	slices.SortStableFunc(estimates, func(a, b estimate) int { return cmp.Compare(figure(&a), figure(&b)) })
	total := 0
	for i := range estimates {
		total += estimates[i].changes
	}
	i := 0
	for below := estimates[0].changes; ratio(below, total) < pooledShare; below += estimates[i].changes {
		i++
	}
	return figure(&estimates[i])
}

// disagreement returns how far the ratios are from 1, as the mean size of their logarithms.
func disagreement(estimates []estimate, ratio func(*estimate) float64) (mean float64) {
	for i := range estimates {
		mean += math.Abs(math.Log(ratio(&estimates[i]))) / float64(len(estimates))
	}
	return mean
}

// passing returns the share of readings that differ from the one before by a threshold.
func passing(estimates []estimate, threshold func(value float64) float64) float64 {
	passed, all := 0, 0
	for _, e := range estimates {
		for _, x := range e.samples.items {
			if all++; x.after != 0 && math.Abs(float64(x.after)) >= threshold(e.origin+float64(x.value)) {
				passed++
			}
		}
	}
	return ratio(passed, all)
}

// quantum returns the smallest change in any group, or 0.
func (c *course) quantum() (smallest float64) {
	for _, s := range c.series {
		if s.changes > 0 && (smallest == 0 || s.quantum < smallest) {
			smallest = s.quantum
		}
	}
	return smallest
}

func (f *field) isLatitude() bool {
	return f.words.are(latitudeWords) && f.lowest >= -90 && f.highest <= 90
}

func (f *field) isLongitude() bool {
	return f.words.are(longitudeWords) && f.lowest >= -180 && f.highest <= 180
}

func (f *field) isPosition() bool { return f.isLatitude() || f.isLongitude() }
