package capture

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	// headSize is how much of a table's start must show its layout.
	headSize = 4 << 20
	// maxTitles is how many rows that are no comments may stand above the data.
	maxTitles = 1000
	// sampleRows is how many rows of data show what each column holds.
	sampleRows = 200
)

// separators are in the order of preference.
const separators = ",;\t| "

// layout is one reading of a table's start.
type layout struct {
	header *header // nil if no column holds times
	// start is the first line below the titles and the names.
	start int
	// sample holds the first rows of data.
	sample []row
	err    error
}

// findLayout returns the reading of head with the most data below a header.
func findLayout(head []byte, options *CSVOptions) (layout, error) {
	var best layout
	for _, separator := range separators {
		if separator == ' ' && best.header != nil {
			break
		}
		l := layoutWith(head, separator, options)
		if separator == ',' || slices.Compare(l.rank(), best.rank()) > 0 {
			best = l
		}
	}
	if best.err == nil && best.header == nil && len(bytes.TrimFunc(head, isPadding)) > 0 {
		best.err = noTimeColumn(options.TimeColumn)
	}
	return best, best.err
}

// rank lists the signs that a layout is right, the weightiest first.
func (l layout) rank() []int {
	if l.header == nil {
		return nil
	}
	return []int{oneIf(len(l.sample) > 0), oneIf(l.header.row.line > 0), len(l.sample), l.start}
}

// isNewestFirst reports whether most of the sample goes back in time.
func (l layout) isNewestFirst(format TimeFormat) bool {
	var last time.Time
	forward := 0
	for _, r := range l.sample {
		at, ok := format.parse(l.header.time.text(r.cells), l.header.zone)
		if ok && !last.IsZero() {
			forward += at.Compare(last)
		}
		last = at
	}
	return forward < 0
}

func layoutWith(head []byte, separator rune, options *CSVOptions) layout {
	rows, readErr := firstRows(head, separator)
	first, column := findData(rows, options.TimeColumn)
	sample := sampleOf(rows[first:], column, options.TimeColumn)
	h, err := newHeader(rows[:first], sample, separator, options)
	if h == nil || separator == ' ' && !isSpaced(h, sample) {
		return layout{err: readErr}
	}
	l := layout{header: h, start: h.row.line + 1, sample: sample, err: err}
	if h.row.line == 0 {
		l.start = sample[0].line
	}
	return l
}

// isSpaced reports whether a header bears out spaces as the separator, which are also in dates and titles.
func isSpaced(h *header, sample []row) bool {
	return len(sample) > 0 && filled(h.row.cells) == filled(sample[0].cells) && !strings.ContainsAny(strings.Join(h.row.cells, ""), ",;|")
}

// firstRows stops at an error, which may only mean that the separator is wrong or that head is cut short.
func firstRows(head []byte, separator rune) (rows []row, err error) {
	reader := newRowReader(bytes.NewReader(head), separator)
	for count := 0; count < maxTitles+sampleRows; {
		r, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		rows, count = append(rows, r), count+oneIf(!r.isComment)
	}
	return rows, nil
}

// findData returns the first row of data, or len(rows), and a column with its time. That is
// the first time below a known name. Without one it is in the column with the most times,
// since titles have some too.
func findData(rows []row, given string) (first, column int) {
	var named []int
	counts := map[int]int{}
	for i, r := range rows {
		if r.isComment {
			continue
		}
		for _, column := range named {
			if cell := cellAt(r.cells, column); isTime(cell) && (filled(r.cells) > 1 || !isDate(cell)) {
				return i, column
			}
		}
		if columns := timeHeadersIn(r, given); len(columns) > 0 {
			named = columns
		}
		for column, cell := range r.cells {
			if len(r.cells) > 1 && looksLikeTime(cell) {
				counts[column] += weight(r, column)*len(rows) + i // a later row wins a tie
			}
		}
	}
	column = none
	for c, count := range counts {
		if count > counts[column] || count == counts[column] && c < column {
			column = c
		}
	}
	return firstBelowTitles(rows, column), column
}

// weight says how much a row with a time in column looks like data, and not like Exported,2026-01-05.
func weight(r row, column int) int {
	if filled(r.cells) == 2 && column == 1 && !isNumeral(r.cells[0]) {
		return 0
	}
	return filled(r.cells)
}

func timeHeadersIn(r row, given string) (columns []int) {
	for column, cell := range r.cells {
		if isTimeHeader(cell, given) && r.mayBeHeader() {
			columns = append(columns, column)
		}
	}
	return columns
}

// firstBelowTitles passes over a title that has a date in the time's column: a few such rows,
// with no header above them, and one between them and the rest.
func firstBelowTitles(rows []row, column int) int {
	const maxDatedTitles = 2
	first, dated, hasHeader := len(rows), 0, false
	for i, r := range rows {
		switch {
		case r.isComment:
		case len(r.cells) > 1 && looksLikeTime(cellAt(r.cells, column)):
			dated++
			if dated == 1 || hasHeader {
				first, dated, hasHeader = i, 1, false
			}
			if dated > maxDatedTitles {
				return first
			}
		case dated > 0 && r.mayBeHeader() && !slices.ContainsFunc(r.cells, isNumeral):
			isAsWide := func(above row) bool { return above.mayBeHeader() && filled(above.cells) >= filled(r.cells) }
			if filled(rows[first].cells) > 1 && slices.ContainsFunc(rows[:first], isAsWide) {
				return first
			}
			hasHeader = true
		}
	}
	return first
}

// sampleOf returns the first rows with a time in column, up to the next header.
func sampleOf(rows []row, column int, given string) (sample []row) {
	for _, r := range rows {
		if !r.isComment && isTime(cellAt(r.cells, column)) {
			sample = append(sample, r)
		} else if !r.isComment && len(timeHeadersIn(r, given)) > 0 {
			break
		}
	}
	return sample[:min(len(sample), sampleRows)]
}
