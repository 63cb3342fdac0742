package capture

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// row is a line of a table, or several if a cell has line ends.
type row struct {
	cells []string
	line  int
	// isComment marks a line that starts with #.
	isComment bool
	// isUnended marks a last line without a line end, and isInQuote one that ends within quotes.
	isUnended, isInQuote bool
}

var errOpenQuote = errors.New("a quote opens here and is not closed")

// rowReader cuts text into rows of trimmed cells, and skips the empty ones. It gives the csv.Reader
// one row at a time, so that a stray quote cannot swallow the lines after it.
type rowReader struct {
	source *bufio.Reader
	lines  int
	// text is the row being read. It has a line end even if the source had none, which isUnended tells.
	text      []byte
	isUnended bool

	csv      *csv.Reader
	csvInput bytes.Reader
}

func newRowReader(text io.Reader, separator rune) *rowReader {
	r := &rowReader{source: bufio.NewReaderSize(text, 64<<10)}
	r.csv = csv.NewReader(&r.csvInput)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// next returns a row, or io.EOF. Any other error names its line.
func (r *rowReader) next() (row, error) {
	for {
		next := row{line: r.lines + 1}
		err := r.read(&next)
		switch {
		case errors.Is(err, io.EOF):
			return next, io.EOF
		case err != nil:
			return next, fmt.Errorf("line %d: %w", next.line, err)
		case filled(next.cells) > 0:
			return next, nil
		}
	}
}

func (r *rowReader) read(next *row) error {
	r.text = r.text[:0]
	if err := r.addLine(); err != nil {
		return err
	}
	cells, _ := r.split(true) // it fails only for a blank line, which has no cells
	next.isInQuote = strings.HasSuffix(cellAt(cells, len(cells)-1), "\n") && r.text[0] != '#'
	if next.isInQuote && !r.isUnended {
		var err error
		if cells, err = r.readToClosingQuote(); err != nil {
			return err
		}
		next.isInQuote = false
	}
	if !utf8.Valid(r.text) {
		return errors.New("it is not UTF-8; save the file as CSV UTF-8")
	}
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, isPadding)
	}
	next.cells, next.isUnended = cells, r.isUnended
	// A lone # heads a column of row numbers, and #1 is the name of something.
	rest, isMarked := strings.CutPrefix(cellAt(cells, 0), "#")
	isCell := (rest == "" || unicode.IsDigit(rune(rest[0]))) && filled(cells) > 1 && r.csv.Comma != ' '
	next.isComment = isMarked && !isCell
	return nil
}

// readToClosingQuote returns the cells of a row that goes on past its first line. Such a row may have no stray quote.
func (r *rowReader) readToClosingQuote() ([]string, error) {
	quote := []byte(`"`)
	for quotes := bytes.Count(r.text, quote); quotes%2 == 1; {
		start := len(r.text)
		if err := r.addLine(); errors.Is(err, io.EOF) || errors.Is(err, errTooLong) {
			return nil, errOpenQuote
		} else if err != nil {
			return nil, err
		}
		quotes += bytes.Count(r.text[start:], quote)
	}
	cells, err := r.split(false)
	if err != nil {
		return nil, errOpenQuote
	}
	return cells, nil
}

// addLine returns io.EOF only if no text is left.
func (r *rowReader) addLine() (err error) {
	start := len(r.text)
	r.text, err = appendLine(r.text, r.source)
	r.lines++
	r.isUnended = errors.Is(err, io.EOF) && len(r.text) > start
	if r.isUnended {
		r.text, err = append(r.text, '\n'), nil
	}
	return err
}

func (r *rowReader) split(allowStrayQuotes bool) ([]string, error) {
	r.csvInput.Reset(r.text)
	r.csv.LazyQuotes = allowStrayQuotes
	return r.csv.Read()
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' }

// carriageReturns mends the line ends of old Macs.
type carriageReturns struct{ io.Reader }

func (c carriageReturns) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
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
