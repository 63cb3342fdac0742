package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"weir/message/clock"
)

// cellMark stands before each cell of a stored row. UTF-8 never has this byte.
const cellMark = "\xff"

// store takes a table's rows of data, and gives them back as messages in the order of their times.
type store struct {
	options *CSVOptions
	sorter  sorter
	// A stored row has the places of its header and its series in these.
	headers      []*header
	series       []*series
	seriesByName map[string]int
	rows         int
	buffer       []byte

	numbers  numberStyle
	autumn   repeatedHour
	sameDays tally
}

func newStore(options *CSVOptions, isNewestFirst bool) *store {
	return &store{
		options: options, seriesByName: map[string]int{},
		numbers: numberStyle{decimalPoints: map[string]bool{}}, autumn: repeatedHour{isNewestFirst: isNewestFirst},
	}
}

func (x *store) notes() []string {
	notes := x.numbers.thousands.describe(nil, "unclear: a value such as 1,234 could be thousands, and so is text. Save the file with ; or with decimal points.")
	notes = x.autumn.lines.describe(notes, "in the hour that comes twice when summer time ends, and placed by the order of the rows.")
	return x.sameDays.describe(notes, "at the same midnight as the row before, since no column with a time of day was found.")
}

// fill takes all that the scanner has.
func (x *store) fill(s *scanner) error {
	for {
		r, at, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := x.add(s.header, r, at); err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	if err := x.numbers.check(); err != nil {
		return err
	}
	return x.sorter.finish()
}

func (x *store) add(h *header, r row, at time.Time) error {
	if len(x.headers) == 0 || x.headers[len(x.headers)-1] != h {
		x.headers = append(x.headers, h)
	}
	place, err := x.placeOf(h.seriesName(r.cells))
	if err != nil {
		return err
	}
	s := x.series[place]
	if h.isDaily && at.Equal(s.pace.last) {
		x.sameDays.add(r.line)
	}
	at = x.autumn.place(at, &s.pace, r.line)
	if h.payload != none {
		r.cells = []string{cellAt(r.cells, h.payload)}
	} else {
		s.learn(h, r, &x.numbers)
		x.spellOutTime(h, r.cells, at)
	}
	x.buffer = binary.AppendUvarint(binary.AppendUvarint(x.buffer[:0], uint64(len(x.headers)-1)), uint64(place))
	for _, cell := range r.cells {
		x.buffer = append(append(x.buffer, cellMark...), cell...)
	}
	x.rows++
	return x.sorter.add(at.UnixNano(), x.buffer)
}

func (x *store) placeOf(name string) (int, error) {
	if place, known := x.seriesByName[name]; known {
		return place, nil
	}
	s, err := newSeries(name, x.options.Topic)
	if err != nil {
		return 0, err
	}
	x.seriesByName[name], x.series = len(x.series), append(x.series, s)
	return len(x.series) - 1, nil
}

// spellOutTime rewrites a cell that only the rest of the table makes clear, so that a pipeline's
// time setting reads the row's time from it.
func (x *store) spellOutTime(h *header, cells []string, at time.Time) {
	if h.time.timeOfDay != none {
		return
	}
	text := cells[h.time.main]
	if isNumeral(text) {
		text = strings.Replace(text, ",", ".", 1) // as the payload will have it
	}
	if alone, _ := clock.ParseTime(text, x.options.Zone, 0); !alone.Equal(at) {
		cells[h.time.main] = at.Format(time.RFC3339Nano)
	}
}

// next returns a message, or io.EOF.
func (x *store) next() (record Record, err error) {
	at, body, err := x.sorter.next()
	if err != nil {
		return record, err
	}
	headerPlace, n := binary.Uvarint(body)
	seriesPlace, m := binary.Uvarint(body[n:])
	h, s, text := x.headers[headerPlace], x.series[seriesPlace], string(body[n+m+len(cellMark):])
	record.At, record.Topic, record.Payload = time.Unix(0, at), s.topic, text
	if h.payload == none {
		x.buffer = s.appendPayload(x.buffer[:0], h, strings.Split(text, cellMark))
		record.Payload = string(x.buffer)
	}
	return record, nil
}
