package capture

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"weir/message/ref"
)

// maxFooter is how many rows without a time may end a table.
const maxFooter = 20

var (
	badTimePattern = regexp.MustCompile(`^-?\d+$|\d[-./:]\d|^\d.*\d\d`)
	totalPattern   = regexp.MustCompile(`(?i)^(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean|min(imum)?|max(imum)?)\b`)
)

// scanner finds the rows of data among a table's titles, comments, headers and totals.
type scanner struct {
	rows    *rowReader
	options *CSVOptions
	start   int
	// choice says how to read the times. While it is being sought, any format will do.
	choice    formatChoice
	isSeeking bool

	header *header
	// narrowest is the fewest cells of any row of data under the header; zero before the first.
	narrowest int
	// pending holds the rows since the last one of data, and hasHeader says that one of them is a header.
	pending   []row
	hasHeader bool

	captions, totals tally
	cutOff           bool
}

func newScanner(text io.Reader, l layout, options *CSVOptions) *scanner {
	return &scanner{rows: newRowReader(text, l.header.separator), options: options, start: l.start, header: l.header}
}

func (s *scanner) notes() []string {
	notes := s.captions.describe(nil, "left out, for having no time and no reading.")
	notes = s.totals.describe(notes, "left out, as a total or a footer with no time.")
	if s.cutOff {
		notes = append(notes, cutOffNote)
	}
	return notes
}

// next returns a row of data under s.header, or io.EOF.
func (s *scanner) next() (row, time.Time, error) {
	for {
		r, err := s.rows.next()
		if errors.Is(err, io.EOF) {
			return r, time.Time{}, s.finish()
		}
		if err != nil {
			return r, time.Time{}, err
		}
		if r.line < s.start {
			continue
		}
		if s.hasHeader && !r.isComment {
			if err := s.takeHeader(r); err != nil {
				return r, time.Time{}, err
			}
		}
		at, isData := s.timeOf(r)
		switch {
		case s.isCutOff(r, isData):
			s.cutOff = true
		case isData:
			return r, at, s.admit(r)
		default:
			if err := s.setAside(r); err != nil {
				return r, at, err
			}
		}
	}
}

func (s *scanner) timeOf(r row) (time.Time, bool) {
	text := s.header.time.text(r.cells)
	if r.isComment || s.hasHeader || s.header.isStrayNumber(text) {
		return time.Time{}, false
	}
	if s.isSeeking {
		return likelyTime(text, s.header.zone)
	}
	return s.choice.format.parse(text, s.header.zone)
}

// isCutOff tells a last line that ends before its time or its last cell does.
func (s *scanner) isCutOff(r row, hasTime bool) bool {
	if !r.isUnended || r.isComment || s.narrowest == 0 || !hasTime && isTotal(r) {
		return false
	}
	endsInTime := max(s.header.time.main, s.header.time.timeOfDay) == len(r.cells)-1
	return len(r.cells) < s.narrowest || endsInTime && !hasTime || r.isInQuote
}

func isTotal(r row) bool {
	return totalPattern.MatchString(r.cells[slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })])
}

func (s *scanner) admit(r row) error {
	if err := s.skipPending(len(s.pending), false); err != nil {
		return err
	}
	if s.narrowest == 0 || len(r.cells) < s.narrowest {
		s.narrowest = len(r.cells)
	}
	if err := s.header.checkWidth(r.cells); err != nil {
		return fmt.Errorf("line %d: %w", r.line, err)
	}
	return nil
}

// setAside keeps a row without a time until the next rows show what it is.
func (s *scanner) setAside(r row) error {
	s.pending = append(s.pending, r)
	s.hasHeader = s.hasHeader || s.narrowest > 0 && s.header.isAgain(r, s.options.TimeColumn)
	if len(s.pending) <= maxTitles {
		return nil
	}
	s.hasHeader = false
	return s.skipPending(len(s.pending), false)
}

// takeHeader puts the pending header in force, if r is the first row of its data.
func (s *scanner) takeHeader(r row) error {
	isNumberUnderName := func(above row) bool {
		return slices.ContainsFunc(timeHeadersIn(above, s.options.TimeColumn), func(column int) bool { return isTime(cellAt(r.cells, column)) })
	}
	if !slices.ContainsFunc(r.cells, looksLikeTime) && !slices.ContainsFunc(s.pending, isNumberUnderName) {
		return nil
	}
	at := slices.IndexFunc(s.pending, func(above row) bool { return slices.Equal(above.cells, s.header.row.cells) })
	if at == none {
		h, err := newHeader(s.pending, []row{r}, s.header.separator, s.options)
		if h == nil || err != nil {
			return err
		}
		s.header, at = h, slices.IndexFunc(s.pending, func(above row) bool { return above.line == h.row.line })
	} else if !isTime(s.header.time.text(r.cells)) {
		return nil
	}
	return s.skipToHeader(at)
}

// skipToHeader ends the table above the pending row at, and leaves the rows below that pending.
func (s *scanner) skipToHeader(at int) error {
	if err := s.skipPending(max(at, 0), true); err != nil {
		return err
	}
	s.pending, s.hasHeader, s.narrowest = s.pending[min(at+1, 1):], false, 0
	return nil
}

func (s *scanner) finish() error {
	if s.hasHeader {
		s.pending = slices.DeleteFunc(s.pending, func(r row) bool { return s.header.isAgain(r, s.options.TimeColumn) })
	}
	if err := s.skipPending(len(s.pending), s.narrowest > 0); err != nil {
		return err
	}
	return io.EOF
}

// skipPending leaves out the first rows that are pending, and refuses one that is data with a bad time.
func (s *scanner) skipPending(count int, endTable bool) error {
	for i, r := range s.pending[:count] {
		text := s.header.time.text(r.cells)
		switch {
		case r.isComment:
		case s.isCaption(r, text):
			s.captions.add(r.line)
		case isTotal(r), endTable && count-i <= maxFooter && !isBadTime(text):
			s.totals.add(r.line)
		default:
			return fmt.Errorf("line %d: %w", r.line, s.header.whyNoTime(r.cells, s.choice))
		}
	}
	s.pending = s.pending[count:]
	return nil
}

// isCaption tells a title, or a row of units above the first data.
func (s *scanner) isCaption(r row, timeText string) bool {
	isNumber := func(cell string) bool { n, ok := ref.ParseNumber(cell); return ok && n.Unit() == "" }
	if filled(r.cells) == 1 && r.cells[0] != "" {
		_, isReading := ref.ParseNumber(r.cells[0])
		return !isReading
	}
	return s.narrowest == 0 && !isBadTime(timeText) && !slices.ContainsFunc(r.cells, isNumber)
}

// isBadTime tells what was meant for a time from a label.
func isBadTime(text string) bool { return badTimePattern.MatchString(text) }
