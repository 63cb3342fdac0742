package capture

import (
	"bytes"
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

// table reads CSV in three steps. Its head shows the layout (layout.go). A preview reads on until the format
// of its times is settled (settle.go). Then all rows are read from the start (scanner.go), and sorted (store.go).
type table struct {
	options CSVOptions
	source  io.Reader

	store   *store // nil until the first read
	err     error  // why no more can be read
	remarks []string
	taken   int
}

// NewCSVReader makes a message of each row of source, in the order of their times.
func NewCSVReader(source io.Reader, options CSVOptions) *Reader {
	r := &Reader{source: source}
	r.form = &table{options: options, source: r.text()}
	return r
}

func (t *table) next() (record Record, err error) {
	if t.store == nil && t.err == nil {
		t.err = t.load()
	}
	if t.err == nil {
		record, t.err = t.store.next()
	}
	if t.err != nil {
		t.close()
		return record, t.err
	}
	t.taken++
	if t.taken%progressRows == 0 && t.options.Progress != nil {
		t.options.Progress(float64(t.taken) / float64(t.store.rows))
	}
	return record, nil
}

func (t *table) notes() []string { return t.remarks }

func (t *table) close() {
	if t.store != nil {
		t.store.sorter.spool.close()
	}
}

// load returns io.EOF for a table without any text.
func (t *table) load() error {
	head, err := io.ReadAll(io.LimitReader(t.source, headSize))
	if err != nil {
		return err
	}
	rest := t.source
	if !bytes.Contains(head, []byte("\n")) {
		head, rest = bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), carriageReturns{rest}
	}
	l, err := findLayout(head, &t.options)
	if err != nil {
		return err
	}
	if l.header == nil {
		return io.EOF
	}

	// The source may be a pipe, so what the preview takes from it is kept.
	var previewed spool
	defer previewed.close()
	choice, err := settleFormat(newScanner(io.MultiReader(bytes.NewReader(head), io.TeeReader(rest, &previewed)), l, &t.options))
	if err != nil {
		return err
	}

	s := newScanner(io.MultiReader(bytes.NewReader(head), previewed.since(0), rest), l, &t.options)
	s.choice = choice
	t.store = newStore(&t.options, l.isNewestFirst(choice.format))
	if err := t.store.fill(s); err != nil {
		return err
	}
	t.remarks = slices.Concat(l.header.notes, choice.notes, t.store.notes(), s.notes())
	return nil
}
