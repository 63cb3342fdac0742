package suggest

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// rule is how a family is thinned, whatever the size of the tolerances.
type rule struct {
	key []string
	// time is the field that tells when a reading was taken, or nil.
	time    *field
	ignored []string
	// numbers have a tolerance. All that is neither among them nor ignored is compared exactly.
	numbers []tolerance
	// inTurn are the fields that keep their last value while messages lack them.
	inTurn []string
	// urgent are conditions for the messages that pass even if they repeat.
	urgent []string
	// interval is the usual time between a device's readings.
	interval time.Duration
}

// rule returns nil for a family whose every message is needed.
func (f *family) rule() *rule {
	sums := f.where(f.isAmountPerInterval)
	isCommon := func(c *field) bool { return !c.nameable || ratio(c.present, f.messages) >= 0.9 }
	if f.kind == events || slices.ContainsFunc(sums, isCommon) {
		return nil
	}
	r := &rule{time: f.timeField(), inTurn: f.takingTurns(), interval: median(f.intervals.items)}
	if r.time != nil {
		r.interval = max(r.interval, median(r.time.ticks.items))
	}
	measures := f.has(func(c *field) bool { return f.isMeasurement(c) && !c.isCounting() })
	var compared, states []*field
	for _, c := range f.fields {
		switch {
		case slices.Contains(f.key, c):
			r.key = append(r.key, c.text)
		case f.isIgnorable(c, measures):
			if reference := cmp.Or(c.radio, c.text); !slices.Contains(r.ignored, reference) {
				r.ignored = append(r.ignored, reference)
			}
		default:
			compared = append(compared, c)
			if t, isMeasured := f.tolerance(c); isMeasured {
				r.numbers = append(r.numbers, t)
			} else {
				states = append(states, c)
			}
		}
	}
	if !measures && !f.repeatsStates(states) {
		return nil
	}
	r.urgent = slices.Concat(f.eventConditions(states), f.sumConditions(), f.unusualConditions(compared))
	return r
}

// repeatsStates reports whether messages that measure nothing are known to be needless when
// they repeat. Otherwise, each may be a press of a button.
func (f *family) repeatsStates(states []*field) bool {
	switch {
	case f.lastWords.endIn(feedWords):
		return false
	case slices.ContainsFunc(states, (*field).looksLikeState):
		return true
	case f.kind == signals && !f.lastWords.endIn(stateWords) && !f.topicWords.have(quantityWords):
		// Only ever 1, or ding: that may be all that a button says.
		const longRun = 30
		return f.isRegular() && slices.ContainsFunc(states, func(c *field) bool {
			return c.generic && (len(c.values) > 1 || (c.numbers == 0 && c.share(activeValues) == 1 && c.pairs >= longRun))
		})
	}
	return f.isRegular()
}

// timeField returns the finest clock that nearly every message has, that is never unreadable,
// and that runs forward.
func (f *family) timeField() (best *field) {
	for _, c := range f.fields {
		runsForward := quantile(c.ticks.items, 0.05) >= 0 && c.changes > 0
		// A date alone, beside a column for the time of day, would put a day's readings at its midnight.
		isFine := c.changing() >= 0.5 || c.numbers > 0 || !c.allValues(func(text string) bool { return !strings.Contains(text, ":") })
		isReadable := c.nameable && c.text != bare && !c.timeless && !c.nested && ratio(c.times, c.followed) >= 0.9
		isUsable := c.isClock() && !c.link && isFine && isReadable && runsForward && ratio(c.present, f.messages) >= 0.9
		if isUsable && (best == nil || c.changes > best.changes) {
			best = c
		}
	}
	return best
}
