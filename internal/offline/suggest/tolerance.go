package suggest

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A number has noise if it changes in this share of its readings or so many times.
	minChanging, manyChanges = 0.05, 20
	// pooledShare of a family's changes come from devices whose noise the tolerance covers.
	pooledShare = 0.7
)

// tolerance is by how much a number may change unreported.
type tolerance struct {
	*field
	// held is for a consumer that holds the last value, and lined for one that draws lines.
	held, lined float64
	// relative is held as a share of the value, or 0 where the amount suits the devices better.
	relative     float64
	noise, level float64
	// noisy says that the noise is above a tenth of the number's span.
	noisy bool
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
	if isLastDigit(s.quantum, e.level) {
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

// tolerance reports false for a field that is no measured amount, so that each of its changes is news.
func (f *family) tolerance(c *field) (t tolerance, isMeasured bool) {
	if !c.nameable || !c.isAmount() || (c.setting && !c.isPosition()) {
		return t, false
	}
	moving, stepwise := 0, 0
	var estimates []estimate
	for _, s := range c.series {
		if s.changes == 0 || s.isSwitch() {
			continue
		}
		moving++
		if s.isSet(c.meaning) && !c.isCounter() {
			stepwise++
		} else if s.changes > 1 && (ratio(s.changes, s.readings) >= minChanging || s.changes >= manyChanges) {
			estimates = append(estimates, newEstimate(s, c.isCounter() && s.changes >= manyChanges))
		}
	}
	// Under one name such as value, each device on a topic may report something else, and one a setting.
	isMixed := c.generic && len(f.key) > 0
	if len(estimates) == 0 || ratio(stepwise, moving) >= 0.25 || (isMixed && stepwise > 0) {
		return t, false
	}
	t = newTolerance(c, estimates)
	// Whole numbers that jump about, and come when they do, are what a person has chosen.
	return t, !t.noisy || c.fractional || c.sensed() || c.stoppable || f.isRegular()
}

func newTolerance(f *field, estimates []estimate) tolerance {
	t := tolerance{field: f}
	t.held = pooled(estimates, func(e *estimate) float64 { return e.held })
	t.lined = pooled(estimates, func(e *estimate) float64 { return e.lined })
	t.noise = pooled(estimates, func(e *estimate) float64 { return e.noise })
	t.level = pooled(estimates, func(e *estimate) float64 { return e.level })
	t.noisy = t.noise > pooled(estimates, func(e *estimate) float64 { return e.span })/10
	if f.lowest >= 0 && !f.isCounter() && !f.isPosition() {
		t.relative = relativeTolerance(estimates, t.held)
	}
	// A freezer must not get an oven's tolerance. A small load has the alarms for stops instead.
	if !f.stoppable && !f.isCounter() && !f.isPosition() {
		const quietShare, maxExcess = 0.1, 4
		var own []float64
		for i := range estimates {
			own = append(own, estimates[i].held)
		}
		limit := maxExcess * quantile(own, quietShare)
		t.held, t.lined = min(t.held, limit), min(t.lined, limit)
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
			all++
			if x.after != 0 && math.Abs(float64(x.after)) >= threshold(e.origin+float64(x.value)) {
				passed++
			}
		}
	}
	return ratio(passed, all)
}
