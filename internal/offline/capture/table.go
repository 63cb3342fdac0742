package capture

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"
)

const progressRows = 4096

// CSVOptions say what a table does not say itself.
type CSVOptions struct {
	// Topic is for rows that name no series.
	Topic string
	// TimeColumn, if set, is the header of the time column.
	TimeColumn string
	// TimeFormat, if set, settles the times that could be read in several ways.
	TimeFormat TimeFormat
	// Zone is for times without an offset, unless the header gives one.
	Zone *time.Location
	// Progress, if set, is told now and then what share of the rows has been returned. The source
	// is read to its end before the first.
	Progress func(done float64)
}

// table reads CSV in three steps. Its head shows the layout. A preview reads on until the
// format of its times is settled. Then all rows are read from the start, and sorted.
type table struct {
	options CSVOptions
	source  io.Reader
	// previewed holds what the first two steps have taken from the source.
	previewed spool

	index   *index // nil until the first read
	err     error  // why no more can be read
	remarks []string
	taken   int
}

// NewCSVReader makes a message of each row of source, in the order of their times.
func NewCSVReader(source io.Reader, options CSVOptions) *Reader {
	r := &Reader{source: source}
	r.form = newTable(r.text(), options)
	return r
}

func newTable(text io.Reader, options CSVOptions) *table {
	if options.Progress == nil {
		options.Progress = func(float64) {}
	}
	return &table{options: options, source: text}
}

func (t *table) next() (record Record, err error) {
	if t.index == nil && t.err == nil {
		t.err = t.load()
		t.previewed.close()
	}
	if t.err == nil {
		record, t.err = t.index.next()
	}
	if t.err != nil {
		t.close()
		return record, t.err
	}
	if t.taken++; t.taken%progressRows == 0 {
		t.options.Progress(float64(t.taken) / float64(t.index.rows))
	}
	return record, nil
}

func (t *table) notes() []string { return t.remarks }

func (t *table) close() {
	if t.index != nil {
		t.index.sorter.spool.close()
	}
}

// load returns io.EOF for a table without any text.
func (t *table) load() error {
	head, err := io.ReadAll(io.LimitReader(t.source, headSize))
	if err != nil {
		return err
	}
	if !bytes.Contains(head, []byte("\n")) {
		t.source, head = carriageReturns{t.source}, bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	l, err := findLayout(head, &t.options)
	if err != nil {
		return err
	}
	if l.header == nil {
		return io.EOF
	}
	preview := func() *scanner {
		text := io.MultiReader(bytes.NewReader(head), t.previewed.since(0), io.TeeReader(t.source, &t.previewed))
		return newScanner(text, l, &t.options)
	}
	format, reason, err := t.settleFormat(preview())
	if err != nil {
		return err
	}
	t.index = newIndex(&t.options, isNewestFirst(preview(), format))
	s := newScanner(io.MultiReader(bytes.NewReader(head), t.previewed.since(0), t.source), l, &t.options)
	s.format, s.reason = format, reason
	if err := t.index.fill(s); err != nil {
		return err
	}
	t.remarks = slices.Concat(l.header.notes, t.remarks, t.index.notes(), s.notes())
	return nil
}

// settleFormat also says what chose the format.
func (t *table) settleFormat(preview *scanner) (format TimeFormat, reason string, err error) {
	if t.options.TimeFormat != "" {
		return t.options.TimeFormat, "--time-format", nil
	}
	search := formatSearch{hinted: preview.header.format}
	preview.isSeeking = true
	for {
		r, _, err := preview.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", "", err
		}
		if !search.take(preview.header.time.text(r.cells), r.line) {
			break
		}
	}
	format, note, err := search.result()
	if note != "" {
		t.remarks = append(t.remarks, note)
	}
	return format, search.reason, err
}

// isNewestFirst reports whether most of the first rows go back in time. It leaves errors to the reading proper.
func isNewestFirst(preview *scanner, format TimeFormat) bool {
	preview.format = format
	var last time.Time
	forward := 0
	for range sampleRows {
		_, at, err := preview.next()
		if err != nil {
			break
		}
		if !last.IsZero() {
			forward += at.Compare(last)
		}
		last = at
	}
	return forward < 0
}
