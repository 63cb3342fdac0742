package suggest

import "slices"

const (
	// minIncrements is the share of its steps in which a count of messages goes up by one.
	minIncrements = 0.9
	// fewRises do not yet show a running total.
	fewRises = 3
)

func (f *family) isIgnorable(c *field, besideMeasurements bool) bool {
	if !c.nameable || c.text == bare || ((c.isSwitch() || c.nested) && c.radio == "") {
		return false
	}
	switch {
	case c.isClock(): // one that stands still may be a time that somebody has set
		return c.changing() >= minChanging || c.pairs < minNumbers
	case f.isLinkQuality(c): // one that is 0 or 1 is a state
		return c.radio != "" || c.lowest < 0 || c.highest > 1
	}
	return f.isSequence(c, besideMeasurements)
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

// isAmountPerInterval reports whether c holds what was added since the message before, so that
// its sum needs every message. A running total has the same names, but hardly ever falls.
func (f *family) isAmountPerInterval(c *field) bool {
	if !c.adds || c.numbers == 0 || c.highest == 0 && c.lowest == 0 {
		return false
	}
	if c.changes < fewRises {
		// A rain gauge may send the same amount at each tip of its bucket, and nothing else.
		isOther := func(other *field) bool { return other != c && f.isMeasurement(other) && !other.supply }
		return c.falls > 0 || c.words.have(incrementWords) || (!f.isRegular() && !f.has(isOther))
	}
	return slices.ContainsFunc(c.series, func(s *series) bool { return ratio(s.falls, s.changes) >= 0.2 })
}

// sumConditions hold for a message with an amount per interval. One that has hardly left zero,
// as rain on a dry day, may yet prove to be one.
func (f *family) sumConditions() (conditions []string) {
	for _, c := range f.fields {
		if f.isAmountPerInterval(c) {
			conditions = append(conditions, operand(c)+" != nil")
		} else if c.adds && c.nameable && c.lowest == 0 && c.changes < fewRises {
			conditions = append(conditions, operand(c)+" > 0")
		}
	}
	return conditions
}

func (f *field) isClock() bool {
	isTime := f.showsTime || ratio(f.times, f.followed) >= 0.9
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

// isSequence reports whether c numbers the messages. A number that counts up may instead be the news
// itself, as of parts made, where the messages hold no measurement or do not come by the clock.
func (f *family) isSequence(c *field, besideMeasurements bool) bool {
	if c.sequence {
		return c.changing() >= 0.5
	}
	// A short id that comes once may still be that of a device.
	isLong := c.allValues(func(text string) bool { return len(text) > len("00:11:22:33:44:55") })
	isMessageID := c.words.are(uniqueWords) && (c.isCounting() || (c.isUnique() && (c.text != "id" || isLong)))
	countsReports := c.isCounting() && f.isRegular() && !c.words.have(eventFieldWords) && !c.words.have(codeWords)
	return besideMeasurements && (isMessageID || countsReports)
}

// isCounting reports whether the field goes up by one with each message.
func (f *field) isCounting() bool {
	return !f.quantity && ratio(f.increments, f.pairs) >= minIncrements
}

// isCounter reports whether the field is a running total.
func (f *field) isCounter() bool {
	return ratio(f.falls, f.changes) < 0.01 && f.lowest >= 0 && !f.isPosition() && (f.counter || !f.quantity)
}

func (f *field) isLatitude() bool {
	return f.words.are(latitudeWords) && f.lowest >= -90 && f.highest <= 90
}

func (f *field) isLongitude() bool {
	return f.words.are(longitudeWords) && f.lowest >= -180 && f.highest <= 180
}

func (f *field) isPosition() bool { return f.isLatitude() || f.isLongitude() }
