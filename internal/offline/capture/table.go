package capture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"
)

// A table is sorted in memory, which these bound.
const (
	MaxTableSize = 256 << 20
	MaxTableRows = 5_000_000
)

var errTooLarge = fmt.Errorf("a CSV file may be up to %d MiB, since it is sorted in memory; export a shorter time", MaxTableSize>>20)

// CSVOptions say what a table does not say itself.
type CSVOptions struct {
	// Topic is for rows that name no series.
	Topic string
	// TimeColumn, if set, is the header of the time column.
	TimeColumn string
	// Zone is for times without an offset.
	Zone *time.Location
	// Size is that of the source, or 0 if it is not known.
	Size int64
	// Progress, if set, is told now and then what share of the work is done.
	Progress func(done float64)
}

// table reads CSV. It keeps the text and an index of its rows, which takes far less
// memory than their messages would.
type table struct {
	options CSVOptions
	source  io.Reader
	index   *index // nil until the first read
	taken   int
	payload []byte
}

// NewCSVReader makes a message of each row of source, in the order of their times.
func NewCSVReader(source io.Reader, options CSVOptions) *Reader {
	if options.Progress == nil {
		options.Progress = func(float64) {}
	}
	r := &Reader{source: source}
	r.form = &table{options: options, source: r.text()}
	return r
}

func (t *table) next() (record Record, err error) {
	if t.index == nil {
		if t.index, err = t.load(); err != nil {
			return record, err
		}
	}
	if t.taken >= len(t.index.rows) {
		t.index.text, t.index.rows = nil, nil // only the notes are still needed
		t.index.buffer.Reset(nil)
		return record, io.EOF
	}
	row := t.index.rows[t.taken]
	t.taken++
	if t.taken%progressRows == 0 {
		t.options.Progress(indexShare + (1-indexShare)*float64(t.taken)/float64(len(t.index.rows)))
	}
	t.payload = row.series.appendPayload(t.payload[:0], row.header, t.index.cellsAt(row.offset))
	record.At, record.Topic, record.Payload = time.Unix(0, row.at), row.series.topic, string(t.payload)
	return record, nil
}

func (t *table) notes() []string {
	if t.index == nil {
		return nil
	}
	return t.index.notes()
}

func (t *table) load() (*index, error) {
	text, err := readTable(t.source, t.options.Size)
	if err != nil {
		return nil, err
	}
	x, err := indexTable(text, &t.options)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(x.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.offset, b.offset)) })
	return x, nil
}

func readTable(source io.Reader, size int64) ([]byte, error) {
	if size > MaxTableSize {
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(source, MaxTableSize+1))
	text := buffer.Bytes()
	switch {
	case err != nil:
		return nil, err
	case len(text) > MaxTableSize:
		return nil, errTooLarge
	case !utf8.Valid(text):
		valid := bytes.IndexRune(text, utf8.RuneError)
		return nil, fmt.Errorf("line %d: it is not UTF-8; save the file as CSV UTF-8", 1+bytes.Count(text[:valid], []byte("\n")))
	case !bytes.Contains(text, []byte("\n")):
		return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
	}
	return text, nil
}

// indexTable takes the separator under which a header is followed by data.
func indexTable(text []byte, options *CSVOptions) (*index, error) {
	var best *index
	var bestErr error
	for _, separator := range ",;\t" {
		x := newIndex(text, separator, options)
		err := x.scan()
		if len(x.rows) > 0 {
			return x, err
		}
		if best == nil || x.headerLine > best.headerLine {
			best, bestErr = x, err
		}
	}
	if best.headerLine == 0 && len(bytes.TrimSpace(text)) > 0 {
		return nil, noHeader(options.TimeColumn)
	}
	return best, bestErr
}

func noHeader(timeColumn string) error {
	if timeColumn != "" {
		return fmt.Errorf("no header has a column %q, which --time-column names, beside another", timeColumn)
	}
	return errors.New("no header has a time column (time, timestamp, _time, last_changed, date or ts) beside another; " +
		"name it with --time-column, or add a header")
}
