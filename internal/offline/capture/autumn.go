package capture

import "time"

// maxShift is more than any zone puts its clocks back by.
const maxShift = 3 * time.Hour

// repeatedHour places local times in the hour that comes twice when summer time ends, by
// the order of the rows.
type repeatedHour struct {
	// isNewestFirst says that the table runs backwards.
	isNewestFirst bool
	lines         tally
}

// pace is what the earlier rows of a series show.
type pace struct {
	last time.Time
	step time.Duration
	// hasTies says that two rows in a row had the same time.
	hasTies bool
}

// place returns the first instant that at's wall time stands for, unless the series has already passed it.
func (h *repeatedHour) place(at time.Time, p *pace, line int) time.Time {
	if first, second := h.instants(at); !first.Equal(second) {
		h.lines.add(line)
		at = first
		if !p.last.IsZero() && h.hasPassed(first, second, p) {
			at = second
		}
	}
	if !p.last.IsZero() {
		p.step = at.Sub(p.last).Abs()
		p.hasTies = p.hasTies || p.step == 0
	}
	p.last = at
	return at
}

func (h *repeatedHour) hasPassed(first, second time.Time, p *pace) bool {
	shift, beyond := second.Sub(first).Abs(), p.last.Sub(first)
	if h.isNewestFirst {
		beyond = -beyond
	}
	if beyond == 0 {
		return !p.hasTies && (p.step == 0 || p.step >= shift) // hourly rows have 02:00 twice
	}
	// A row that is behind the second instant too starts another stretch of the table.
	return beyond > maxJitter && beyond <= shift+maxJitter
}

// instants returns the two meanings of at's wall time in the table's order, or at twice.
func (h *repeatedHour) instants(at time.Time) (first, second time.Time) {
	_, before := at.Add(-maxShift).Zone()
	_, after := at.Add(maxShift).Zone()
	if before <= after {
		return at, at // no clock is put back near this time
	}
	_, offset := at.Zone()
	early, late := at.Add(time.Duration(offset-before)*time.Second), at.Add(time.Duration(offset-after)*time.Second)
	switch {
	case early.Format(time.DateTime) != late.Format(time.DateTime):
		return at, at
	case h.isNewestFirst:
		return late, early
	default:
		return early, late
	}
}
