package capture

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// formatChoice is how a table's times are read.
type formatChoice struct {
	format TimeFormat
	// reason says what chose the format, for the error of a row that does not fit it.
	reason string
	// notes tell of a format that is only the likely one.
	notes []string
}

// settleFormat reads no more of the preview than it needs.
func settleFormat(preview *scanner) (formatChoice, error) {
	if given := preview.options.TimeFormat; given != "" {
		return formatChoice{format: given, reason: "--time-format"}, nil
	}
	search := formatSearch{hinted: preview.header.format}
	preview.isSeeking = true
	for {
		r, _, err := preview.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return formatChoice{}, err
		}
		if err != nil || !search.take(preview.header.time.text(r.cells), r.line) {
			return search.result()
		}
	}
}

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
	// reason names the line that last ruled out a format.
	reason string
	// unlikely is a format that placeShortYear has dropped, though it reads the rows.
	unlikely TimeFormat
}

// take reports whether more rows are needed.
func (s *formatSearch) take(text string, line int) bool {
	s.rows++
	if s.left == nil {
		s.left = formatsFor(text)
		if s.left == nil {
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
	if s.unlikely != "" || isNumeral(text) || !slices.Contains(s.left, yearFirst) {
		return
	}
	step := func(f TimeFormat) time.Duration {
		from, _ := f.parse(s.previous, time.UTC)
		to, _ := f.parse(text, time.UTC)
		return to.Sub(from).Abs()
	}
	leaps := func(f TimeFormat) bool { return step(f) > aboutAYear }
	if slices.ContainsFunc(s.left, leaps) && slices.ContainsFunc(s.left, func(f TimeFormat) bool { return step(f) <= fewDays }) {
		s.unlikely = s.left[slices.IndexFunc(s.left, leaps)]
		s.left = slices.DeleteFunc(s.left, leaps)
	}
	s.previous = text
}

func (s *formatSearch) result() (formatChoice, error) {
	switch {
	case s.left == nil:
		return formatChoice{}, nil
	case slices.Contains(s.left, s.hinted):
		return formatChoice{format: s.hinted, reason: s.reason}, nil
	case s.left[0] == yearFirst && s.unlikely != "":
		return s.guess(yearFirst, s.unlikely), nil // yearly readings look the same: 31/12/20, 31/12/21
	case len(s.left) == 1 || s.doubt == "":
		return formatChoice{format: s.left[0], reason: s.reason}, nil
	case slices.Equal(s.left, []TimeFormat{unixNumber, yearFirst}):
		return s.guess(yearFirst, unixNumber), nil
	case len(s.left) == 2 && s.left[1] == yearFirst:
		return s.guess(s.left[0], yearFirst), nil // a year of two digits nearly always comes last
	}
	var choices []string
	for _, f := range s.left {
		at, _ := f.parse(s.doubt, time.UTC)
		choices = append(choices, fmt.Sprintf("--time-format %s for %s", f, at.Format(dateInWords)))
	}
	return formatChoice{}, fmt.Errorf("line %d: the time %.60q is ambiguous, and no row settles it; give %s", s.doubtLine, s.doubt, strings.Join(choices, ", or "))
}

const dateInWords = "2 January 2006"

// guess takes the likelier of two formats that both read the table, and tells how to get the other.
func (s *formatSearch) guess(chosen, other TimeFormat) formatChoice {
	at, _ := chosen.parse(s.first, time.UTC)
	otherwise, _ := other.parse(s.first, time.UTC)
	note := fmt.Sprintf("The time %.60q is taken to be on %s. For %s, give --time-format %s.",
		s.first, at.Format(dateInWords), otherwise.Format(dateInWords), other)
	return formatChoice{chosen, s.reason, []string{note}}
}
