package capture

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// runSize is how many bytes of rows are sorted in memory at once.
const runSize = 4 << 20

// sorter is an external merge sort of rows by time. Rows with equal times keep their order.
// Call add for each row, then finish, then next.
type sorter struct {
	// bodies and entries are the run that is being gathered.
	bodies  []byte
	entries []entry

	spool spool
	// runs are those with rows left, in the order of their next rows.
	runs []*run
	body []byte
}

type entry struct {
	at         int64
	start, end int
}

func (s *sorter) add(at int64, body []byte) error {
	s.entries = append(s.entries, entry{at, len(s.bodies), len(s.bodies) + len(body)})
	s.bodies = append(s.bodies, body...)
	if len(s.bodies) < runSize {
		return nil
	}
	return s.writeRun()
}

func (s *sorter) finish() error {
	err := s.writeRun()
	s.bodies, s.entries = nil, nil
	return err
}

func (s *sorter) writeRun() error {
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.at, b.at), a.start-b.start) })
	start := s.spool.size
	out := bufio.NewWriterSize(&s.spool, 64<<10)
	for _, e := range s.entries {
		prefix := binary.AppendUvarint(binary.AppendVarint(out.AvailableBuffer(), e.at), uint64(e.end-e.start))
		_, _ = out.Write(prefix) // Flush tells of any failure
		_, _ = out.Write(s.bodies[e.start:e.end])
	}
	s.bodies, s.entries = s.bodies[:0], s.entries[:0]
	if err := out.Flush(); err != nil {
		return err
	}
	return s.enqueue(&run{source: bufio.NewReaderSize(s.spool.since(start), 16<<10), start: start})
}

// next returns the earliest row that is left, or io.EOF. Its body lasts until the next call.
func (s *sorter) next() (at int64, body []byte, err error) {
	if len(s.runs) == 0 {
		return 0, nil, io.EOF
	}
	r := s.runs[0]
	s.runs = slices.Delete(s.runs, 0, 1)
	length, err := binary.ReadUvarint(r.source)
	if err != nil {
		return 0, nil, err
	}
	at, s.body = r.at, slices.Grow(s.body[:0], int(length))[:length]
	if _, err := io.ReadFull(r.source, s.body); err != nil {
		return 0, nil, err
	}
	return at, s.body, s.enqueue(r)
}

// enqueue puts a run in its place among the others, unless it has no row left.
func (s *sorter) enqueue(r *run) (err error) {
	r.at, err = binary.ReadVarint(r.source)
	if errors.Is(err, io.EOF) {
		return nil
	}
	place, _ := slices.BinarySearchFunc(s.runs, r, func(a, b *run) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.start, b.start)) })
	s.runs = slices.Insert(s.runs, place, r)
	return err
}

// run is a sorted stretch of the spool, read up to the time of its next row.
type run struct {
	source    *bufio.Reader
	start, at int64
}
