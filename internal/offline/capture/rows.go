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

// rowReader cuts text into rows of trimmed cells, and skips the empty ones.
type rowReader struct {
	text   *recorder
	buffer *bufio.Reader
	csv    *csv.Reader
	line   int
}

func newRowReader(text io.Reader, separator rune) *rowReader {
	r := &rowReader{text: &recorder{source: text}, line: 1}
	r.buffer = bufio.NewReaderSize(r.text, 64<<10)
	r.csv = newCSV(r.buffer, separator) // it shares the buffer, and takes no more from it than a record
	return r
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord = separator, -1
	r.LazyQuotes, r.TrimLeadingSpace = true, separator != '\t'
	return r
}

// next returns a row, or io.EOF. Any other error names its line.
func (r *rowReader) next() (row, error) {
	for {
		next := row{line: r.line}
		cells, err := r.readCells()
		if errors.Is(err, io.EOF) {
			return next, io.EOF
		}
		raw := r.text.take(r.buffer.Buffered())
		r.line += bytes.Count(raw, []byte("\n"))
		if err == nil {
			err = r.fill(&next, cells, raw)
		}
		if err != nil {
			return next, fmt.Errorf("line %d: %w", next.line, err)
		}
		if filled(next.cells) > 0 {
			return next, nil
		}
	}
}

// readCells takes a comment by itself, so that a quote in it cannot reach into the next
// line, and a blank line too, so that it is counted.
func (r *rowReader) readCells() ([]string, error) {
	start, err := r.buffer.Peek(1)
	if err != nil {
		return nil, err
	}
	if strings.IndexByte("#\r\n", start[0]) < 0 {
		return r.csv.Read()
	}
	line, err := r.buffer.ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if line = strings.TrimSpace(line); line == "" {
		return nil, nil
	}
	return newCSV(strings.NewReader(line), r.csv.Comma).Read()
}

func (r *rowReader) fill(next *row, cells []string, raw []byte) error {
	if !utf8.Valid(raw) {
		return errors.New("it is not UTF-8; save the file as CSV UTF-8")
	}
	next.isUnended = !bytes.HasSuffix(raw, []byte("\n"))
	// A stray quote is taken as text, unless it swallows the lines after it.
	hasLineEnds := slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") })
	if next.isUnended || hasLineEnds {
		strict := newCSV(bytes.NewReader(raw), r.csv.Comma)
		strict.LazyQuotes = false
		_, err := strict.Read()
		if next.isInQuote = errors.Is(err, csv.ErrQuote); err != nil && hasLineEnds {
			return errors.New("a quote opens here and is not closed")
		}
	}
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, isPadding)
	}
	next.cells = cells
	// A lone # heads a column of row numbers.
	next.isComment = strings.HasPrefix(cellAt(cells, 0), "#") && (cells[0] != "#" || filled(cells) == 1 || r.csv.Comma == ' ')
	return nil
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' }

// recorder keeps the text that has passed through it, since a csv.Reader does not show it.
type recorder struct {
	source io.Reader
	kept   []byte
	taken  int
}

func (r *recorder) Read(p []byte) (int, error) {
	r.kept, r.taken = slices.Delete(r.kept, 0, r.taken), 0
	if len(r.kept) > MaxLine {
		return 0, fmt.Errorf("it is longer than %d MiB, or a quote opens here and is not closed", MaxLine>>20)
	}
	n, err := r.source.Read(p)
	r.kept = append(r.kept, p[:n]...)
	return n, err
}

// take returns the text since the last call, except for its unread end. It lasts until the next Read.
func (r *recorder) take(unread int) []byte {
	text := r.kept[r.taken : len(r.kept)-unread]
	r.taken += len(text)
	return text
}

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
