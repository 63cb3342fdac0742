// Package capture reads recorded messages: JSON lines as weir record and
// mosquitto_sub -F %j print them, or a table in CSV.
package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weir/message"
)

const cutOffNote = "The last line is cut off, and was left out."

var errTooLong = fmt.Errorf("it is longer than %d MiB", MaxLine>>20)

// Record is one message of a capture.
type Record struct {
	At time.Time
	message.Incoming
}

// Reader reads a capture of either form. Its records never go back in time.
type Reader struct {
	// BeforeRead, if set, is called before each read from the source, which may block.
	BeforeRead func() error

	source io.Reader
	form   interface {
		next() (Record, error)
		notes() []string
		close()
	}
}

// NewAnyReader reads JSON lines or a table, whichever source starts like. It waits for that start.
func NewAnyReader(source io.Reader, options CSVOptions) *Reader {
	r := &Reader{source: source}
	text := bufio.NewReader(r.text())
	if startsLikeJSON(text) {
		r.form = &jsonLines{source: text}
	} else {
		r.form = &table{options: options, source: text}
	}
	return r
}

// startsLikeJSON also takes a capture whose first line has lost its start, for that to be told.
func startsLikeJSON(text *bufio.Reader) bool {
	for size := 1; ; size = text.Buffered() + 1 {
		_, err := text.Peek(size)
		start, _ := text.Peek(text.Buffered())
		start = bytes.TrimLeftFunc(start, isPadding)
		if len(start) > 0 {
			return start[0] == '{' || bytes.HasPrefix(start, []byte("[{")) || bytes.Contains(start, []byte("\n{\"tst\":"))
		}
		if err != nil {
			return true
		}
	}
}

// Read returns the next record, or io.EOF. An error in the capture names its line.
func (r *Reader) Read() (Record, error) { return r.form.next() }

// Notes returns, as sentences, what was wrong with the records so far but did not
// stop the reading.
func (r *Reader) Notes() []string { return r.form.notes() }

// Close frees the temporary file of a table that was not read to its end. It leaves the source open.
func (r *Reader) Close() { r.form.close() }

// IsTable tells the capture's form.
func (r *Reader) IsTable() bool {
	_, isTable := r.form.(*table)
	return isTable
}

// text returns the source as UTF-8, without a byte order mark.
func (r *Reader) text() io.Reader {
	return transform.NewReader(bufio.NewReaderSize(hookedSource{r}, 256<<10), // the decoder reads only 4 KiB at a time
		unicode.BOMOverride(transform.Nop))
}

type hookedSource struct{ *Reader }

func (h hookedSource) Read(p []byte) (int, error) {
	if h.BeforeRead != nil {
		if err := h.BeforeRead(); err != nil {
			return 0, err
		}
	}
	return h.source.Read(p)
}

// appendLine appends the next line with its end, or with io.EOF the rest of source. A bufio.Scanner
// would search a long line anew after each read.
func appendLine(text []byte, source *bufio.Reader) ([]byte, error) {
	for {
		piece, err := source.ReadSlice('\n')
		text = append(text, piece...)
		if len(text) > MaxLine {
			return nil, errTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, err
		}
	}
}

// tally counts the lines that have some flaw.
type tally struct{ count, first, last int }

func (t *tally) add(line int) {
	if line != t.last {
		t.count, t.first, t.last = t.count+1, cmp.Or(t.first, line), line
	}
}

// describe appends a sentence about the lines, if there are any.
func (t tally) describe(notes []string, flaw string) []string {
	switch t.count {
	case 0:
		return notes
	case 1:
		return append(notes, fmt.Sprintf("1 line (line %d) is %s", t.first, flaw))
	default:
		return append(notes, fmt.Sprintf("%d lines (from line %d) are %s", t.count, t.first, flaw))
	}
}
