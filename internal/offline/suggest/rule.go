package suggest

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxAlarms is how many conditions urgent.crosses takes.
	maxAlarms = 64
	// minIncrements is the share of its steps in which a count of messages goes up by one.
	minIncrements = 0.9
)

// rule is how a family is thinned, whatever the size of the tolerances.
type rule struct {
	// passAll says that each message is taken for an event. Nothing else is then set.
	passAll bool

	key []keyField
	// time is the field that tells when a reading was taken, or nil.
	time    *field
	ignored []string
	// states are compared exactly.
	states  []*field
	numbers []tolerance
	// events and switches are conditions, for urgent's when and crosses.
	events, switches []string
	// flags are conditions for the states whose very presence may be the news.
	flags []string
	// patchy says that fields come and go, so that only those which a message has can count.
	patchy bool
	// unlisted says that the messages hold something that a configuration cannot name.
	unlisted bool
	// interval is the usual time between a device's readings.
	interval time.Duration
}

type keyField struct {
	reference string
	optional  bool
}

func (f *family) rule() rule {
	if f.kind == events {
		return rule{passAll: true}
	}
	const minReshaping = 0.1
	r := rule{time: f.timeField(), unlisted: f.unlisted, interval: median(f.intervals.items)}
	r.patchy = ratio(f.reshaped, f.pairs) >= minReshaping && !f.unlisted && f.byName[bare] == nil
	if r.time != nil {
		r.interval = max(r.interval, median(r.time.ticks.items))
	}
	measures := f.has(func(c *field) bool { return f.isMeasurement(c) && !c.isCounting() })
	for _, c := range f.fields {
		switch {
		case slices.Contains(f.key, c):
			r.key = append(r.key, keyField{c.text, c.present < f.messages})
		case f.isIgnorable(c, measures):
			if reference := cmp.Or(c.radio, c.text); !slices.Contains(r.ignored, reference) {
				r.ignored = append(r.ignored, reference)
			}
		case c.nameable && c.isAmount():
			r.addNumber(c)
		default:
			r.states = append(r.states, c)
			if f.isFlag(c) {
				r.flags = append(r.flags, operand(c)+" != nil")
			}
		}
	}
	if len(r.switches)+len(r.flags) > maxAlarms {
		r.patchy, r.unlisted, r.switches = false, true, r.switches[:min(len(r.switches), maxAlarms)]
	}
	r.events = f.eventConditions(r.states)
	if !measures && !f.repeatsStates(&r) {
		return rule{passAll: true}
	}
	return r
}

func (r *rule) addNumber(c *field) {
	r.numbers = append(r.numbers, newTolerance(c))
	// One device may use as a switch the field in which others report amounts.
	if slices.ContainsFunc(c.series, (*series).isSwitch) {
		r.switches = append(r.switches, operand(c)+" == 0")
	}
}

func (f *family) isIgnorable(c *field, besideMeasurements bool) bool {
	if !c.nameable || c.text == bare || ((c.isSwitch() || c.nested) && c.radio == "") {
		return false
	}
	return c.isClock() || f.isLinkQuality(c) || c.isSequence(besideMeasurements)
}

// isFlag reports whether c is there only now and then, as a field that names a fault is.
func (f *family) isFlag(c *field) bool {
	presence := f.presence(c)
	return c.nameable && !c.event && c.present > 0 && presence > 0 && (presence < 0.15 || (c.state && presence < 0.5))
}

// isMeasurement reports whether c shows that its messages are readings.
func (f *family) isMeasurement(c *field) bool {
	if c.numbers == 0 || !c.measures() || c.isClock() || f.isLinkQuality(c) || slices.Contains(f.key, c) {
		return false
	}
	if f.topicWords.have(feedWords) && !f.isRegular() && !c.fractional {
		return c.quantity
	}
	return c.quantity || (c.isAmount() && !c.hasFewLevels() && c.changing() >= minChanging)
}

// repeatsStates reports whether messages that measure nothing are known to be needless when
// they repeat. Otherwise, each may be a press of a button.
func (f *family) repeatsStates(r *rule) bool {
	switch {
	case f.lastWords.endIn(feedWords):
		return false
	case slices.ContainsFunc(r.states, (*field).looksLikeState):
		return true
	case f.kind == signals && !f.lastWords.endIn(stateWords) && !f.topicWords.have(quantityWords):
		// Only ever 1, or ding: that may be all that a button says.
		const longRun = 30
		return f.isRegular() && slices.ContainsFunc(r.states, func(c *field) bool {
			return c.generic && (len(c.values) > 1 || (c.numbers == 0 && c.share(activeValues) == 1 && c.pairs >= longRun))
		})
	}
	return f.isRegular()
}

func (f *field) isClock() bool {
	isTime := f.timeOfDay || ratio(f.times, f.followed) >= 0.9
	if f.clock {
		// A time that falls is how long something took.
		return isTime || (f.numbers > 0 && ratio(f.falls, f.pairs) < 0.1)
	}
	// A time that seldom changes, such as that of the last start, is a state.
	return isTime && f.changing() >= 0.5
}

func (f *family) isLinkQuality(c *field) bool {
	if c.link {
		return c.numbers > 0 || c.radio != ""
	}
	isSibling := func(other *field) bool {
		return other.link && slices.Equal(other.path[:len(other.path)-1], c.path[:len(c.path)-1])
	}
	// Under 100, freq is that of the mains, and noise above 0 is sound.
	isRadio := c.words.are(radioWords) && c.numbers > 0 && (c.highest <= 0 || c.lowest > 100 || slices.Contains(c.words, "signal"))
	return isRadio && f.has(isSibling)
}

// isSequence reports whether the field numbers the messages. Where they hold no
// measurement, a number that counts up may be the news itself.
func (f *field) isSequence(besideMeasurements bool) bool {
	if f.sequence {
		return f.changing() >= 0.5
	}
	// A short id that comes once may still be that of a device.
	isMessageID := f.words.are(uniqueWords) && (ratio(f.increments, f.pairs) >= minIncrements || (f.isUnique() && (f.text != "id" || f.isLong())))
	return besideMeasurements && (isMessageID || (f.isCounting() && !f.words.have(eventFieldWords)))
}

// isCounting reports whether the field goes up by one with each message.
func (f *field) isCounting() bool {
	return !f.quantity && !f.label && ratio(f.increments, f.pairs) >= minIncrements
}

// timeField returns the finest clock that nearly every message has, that is never unreadable,
// and that runs forward.
func (f *family) timeField() (best *field) {
	for _, c := range f.fields {
		runsForward := quantile(c.ticks.items, 0.05) >= 0 && c.changes > 0
		isUsable := c.nameable && c.text != bare && !c.timeless && !c.nested && c.isClock() && !c.link && runsForward &&
			ratio(c.times, c.followed) >= 0.9 && ratio(c.present, f.messages) >= 0.9
		if isUsable && (best == nil || c.changes > best.changes) {
			best = c
		}
	}
	return best
}
