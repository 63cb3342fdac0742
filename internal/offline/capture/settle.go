package capture

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// formatSearch finds a table's time format, by ruling out each one that cannot read some row.
type formatSearch struct {
	// hinted is the format that the header gives, if any. It only decides among those that read every
	// row, since a spreadsheet rewrites the dates and not the header.
	hinted TimeFormat

	rows int
	// left is nil until a time depends on the format.
	left []TimeFormat
	// first is that time, and previous the latest.
	first, previous string
	// doubt is the first row that the formats left read differently.
	doubt     string
	doubtLine int
	// reason says how the choice was narrowed, for the error of a row that does not fit it.
	reason string
	// yearIsSettled says that the dates have shown where a year of two digits stands.
	yearIsSettled bool
}

// take reports whether more rows are needed.
func (s *formatSearch) take(text string, line int) bool {
	if s.rows++; s.left == nil {
		if s.left = formatsFor(text); s.left == nil {
			return s.rows < sampleRows && !isNumeral(text)
		}
		s.first, s.previous, s.reason = text, text, fmt.Sprintf("line %d", line)
	}
	fitting := formatsThatRead(text, s.left)
	if len(fitting) == 0 {
		return true // the reading proper tells of this row
	}
	if len(fitting) < len(s.left) {
		s.left, s.reason = fitting, fmt.Sprintf("line %d", line)
	}
	s.placeShortYear(text)
	if s.doubt == "" && s.readDifferently(text) {
		s.doubt, s.doubtLine = text, line
	}
	return len(s.left) > 1
}

func (s *formatSearch) readDifferently(text string) bool {
	first, _ := s.left[0].parse(text, time.UTC)
	return slices.ContainsFunc(s.left[1:], func(f TimeFormat) bool {
		at, _ := f.parse(text, time.UTC)
		return !at.Equal(first)
	})
}

// placeShortYear tells 26/01/05 from 05/01/26 where the date moves on by a few days under
// one reading, and by a year or more under the other.
func (s *formatSearch) placeShortYear(text string) {
	const fewDays, aboutAYear = 7 * 24 * time.Hour, 300 * 24 * time.Hour
	if s.yearIsSettled || isNumeral(text) || !slices.Contains(s.left, yearFirst) {
		return
	}
	step := func(f TimeFormat) time.Duration {
		from, _ := f.parse(s.previous, time.UTC)
		to, _ := f.parse(text, time.UTC)
		return to.Sub(from).Abs()
	}
	leaps := func(f TimeFormat) bool { return step(f) > aboutAYear }
	if slices.ContainsFunc(s.left, leaps) && slices.ContainsFunc(s.left, func(f TimeFormat) bool { return step(f) <= fewDays }) {
		s.left, s.yearIsSettled = slices.DeleteFunc(s.left, leaps), true
	}
	s.previous = text
}

// result returns the format, with a note if it is only the likely one.
func (s *formatSearch) result() (format TimeFormat, note string, err error) {
	switch {
	case s.left == nil:
		return "", "", nil
	case slices.Contains(s.left, s.hinted):
		return s.hinted, "", nil
	case len(s.left) == 1 || s.doubt == "":
		return s.left[0], "", nil
	case slices.Equal(s.left, []TimeFormat{unixNumber, yearFirst}):
		return yearFirst, s.note(yearFirst, unixNumber), nil
	case len(s.left) == 2 && s.left[1] == yearFirst:
		return s.left[0], s.note(s.left[0], yearFirst), nil // a year of two digits nearly always comes last
	}
	var choices []string
	for _, f := range s.left {
		at, _ := f.parse(s.doubt, time.UTC)
		choices = append(choices, fmt.Sprintf("--time-format %s for %s", f, at.Format(dateInWords)))
	}
	return "", "", fmt.Errorf("line %d: the time %.60q is ambiguous, and no row settles it; give %s", s.doubtLine, s.doubt, strings.Join(choices, ", or "))
}

const dateInWords = "2 January 2006"

func (s *formatSearch) note(chosen, other TimeFormat) string {
	at, _ := chosen.parse(s.first, time.UTC)
	otherwise, _ := other.parse(s.first, time.UTC)
	return fmt.Sprintf("The time %.60q is taken to be on %s. For %s, give --time-format %s.",
		s.first, at.Format(dateInWords), otherwise.Format(dateInWords), other)
}
