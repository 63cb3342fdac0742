package capture

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxTitles is how many lines that are no comments may stand above the first header.
	maxTitles = 1000
	// indexShare is the part of a table's progress that making its index stands for.
	indexShare   = 0.3
	progressRows = 4096
)

// row is where a message's cells are, and what they mean.
type row struct {
	at     int64 // Unix nanoseconds
	offset int
	header *header
	series *series
}

// index finds the rows of data among a table's titles, comments and headers.
type index struct {
	options   *CSVOptions
	text      []byte
	separator rune
	buffer    *bufio.Reader
	rows      []row
	series    map[string]*series

	header     *header
	headerLine int
	// narrowest is the fewest cells of any row under the header; zero before the first.
	narrowest int

	numbers numberStyle
	skipped tally
	cutOff  bool
}

func newIndex(text []byte, separator rune, options *CSVOptions) *index {
	return &index{
		options: options, text: text, separator: separator, buffer: bufio.NewReader(nil),
		series: map[string]*series{}, numbers: numberStyle{decimalPoints: map[string]bool{}},
	}
}

func (x *index) notes() []string {
	notes := x.skipped.describe(nil, "left out, for having no time and no reading.")
	notes = x.numbers.thousands.describe(notes, "unclear: a value such as 1,234 could be thousands, and so is text. Save the file with ; or with decimal points.")
	if x.cutOff {
		notes = append(notes, cutOffNote)
	}
	return notes
}

// reader takes over the index's one buffer.
func (x *index) reader(text []byte) *csv.Reader {
	x.buffer.Reset(bytes.NewReader(text))
	r := csv.NewReader(x.buffer)
	r.Comma, r.Comment, r.FieldsPerRecord = x.separator, '#', -1
	r.LazyQuotes, r.TrimLeadingSpace = true, x.separator != '\t'
	return r
}

func (x *index) cellsAt(offset int) []string {
	cells, _ := x.reader(x.text[offset:]).Read() // scan has read them before
	return trimmed(cells)
}

func trimmed(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' })
	}
	return cells
}

func (x *index) scan() error {
	r := x.reader(x.text)
	for count := 0; x.header != nil || count < maxTitles; count++ {
		offset := int(r.InputOffset())
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		end := int(r.InputOffset())
		if x.isCutOff(cells, x.text[offset:end]) {
			x.cutOff = true
			break
		}
		if x.swallowsLines(cells, x.text[offset:end]) {
			return fmt.Errorf("line %d: a quote opens here and is not closed", line)
		}
		if err := x.take(trimmed(cells), offset, line); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if count%progressRows == 0 {
			x.options.Progress(indexShare * float64(end) / float64(len(x.text)))
		}
	}
	return x.checkMeanings()
}

// isCutOff tells a last line that ends before its time or its last cell does.
func (x *index) isCutOff(cells []string, raw []byte) bool {
	if bytes.HasSuffix(raw, []byte("\n")) || x.narrowest == 0 || filled(trimmed(cells)) == 0 {
		return false
	}
	_, timed := x.header.time(cells, x.options.Zone)
	endsInTime := x.header.timeColumn == len(cells)-1
	return len(cells) < x.narrowest || (endsInTime && !timed) || errors.Is(x.readStrictly(raw), csv.ErrQuote)
}

// swallowsLines tells a stray quote, which is taken anywhere else, from a cell of several lines.
func (x *index) swallowsLines(cells []string, raw []byte) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) && x.readStrictly(raw) != nil
}

func (x *index) readStrictly(raw []byte) error {
	r := csv.NewReader(bytes.NewReader(raw))
	r.Comma, r.Comment, r.TrimLeadingSpace = x.separator, '#', true
	_, err := r.Read()
	return err
}

func (x *index) take(cells []string, offset, line int) error {
	if filled(cells) == 0 || strings.HasPrefix(cells[0], "#") {
		return nil
	}
	if x.header != nil {
		if at, timed := x.header.time(cells, x.options.Zone); timed {
			return x.addRow(row{at: at.UnixNano(), offset: offset, header: x.header}, cells, line)
		}
	}
	if isHeader(cells, x.options.TimeColumn) {
		x.header, x.headerLine, x.narrowest = newHeader(cells, x.separator, x.options.TimeColumn), line, 0
		return nil
	}
	if x.header == nil {
		return nil
	}
	if x.header.isCaption(cells, x.narrowest == 0) {
		x.skipped.add(line)
		return nil
	}
	return x.header.whyNoTime(cells)
}

func (x *index) addRow(r row, cells []string, line int) error {
	if len(x.rows) == MaxTableRows {
		return fmt.Errorf("a CSV file may have up to %d rows, since it is sorted in memory; export a shorter time", MaxTableRows)
	}
	if err := r.header.admit(cells); err != nil {
		return err
	}
	name := cellAt(cells, r.header.seriesColumn)
	if r.series = x.series[name]; r.series == nil {
		var err error
		if r.series, err = newSeries(name, x.options.Topic); err != nil {
			return err
		}
		x.series[name] = r.series
	}
	r.series.learn(r.header, cells, line, &x.numbers)
	if x.narrowest == 0 || len(cells) < x.narrowest {
		x.narrowest = len(cells)
	}
	x.rows = append(x.rows, r)
	return nil
}

// checkMeanings refuses what only the whole table shows to be ambiguous.
func (x *index) checkMeanings() error {
	if len(x.rows) > 0 && !slices.ContainsFunc(x.rows, func(r row) bool { return !mayBeCalendarNumber(r.at) }) {
		first := x.rows[0]
		return fmt.Errorf("times such as %s could be Unix seconds or dates; write them as 2026-01-05 12:00:00",
			cellAt(x.cellsAt(first.offset), first.header.timeColumn))
	}
	return x.numbers.check()
}

// mayBeCalendarNumber reports whether a time, if it was written as a number, could as well
// be a date of this century as a spreadsheet counts days, or as 20260105.
func mayBeCalendarNumber(nanoseconds int64) bool {
	n := nanoseconds / 1e9
	return (n >= 36526 && n < 73051) || (n >= 20000101 && n < 21000101)
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func cellAt(cells []string, column int) string {
	if column < 0 || column >= len(cells) {
		return ""
	}
	return cells[column]
}
