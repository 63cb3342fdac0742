package capture

import (
	"bufio"
	"cmp"
	"container/heap"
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
	// ends holds where each sorted run ends in the spool.
	ends []int64
	runs runHeap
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

func (s *sorter) writeRun() error {
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.at, b.at), a.start-b.start) })
	out := bufio.NewWriterSize(&s.spool, 64<<10)
	for _, e := range s.entries {
		prefix := binary.AppendUvarint(binary.AppendVarint(out.AvailableBuffer(), e.at), uint64(e.end-e.start))
		_, _ = out.Write(prefix) // Flush tells of any failure
		_, _ = out.Write(s.bodies[e.start:e.end])
	}
	err := out.Flush()
	s.bodies, s.entries, s.ends = s.bodies[:0], s.entries[:0], append(s.ends, s.spool.size)
	return err
}

func (s *sorter) finish() error {
	if len(s.entries) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.bodies, s.entries = nil, nil
	var start int64
	for _, end := range s.ends {
		r := &run{source: bufio.NewReaderSize(s.spool.section(start, end), 16<<10), start: start}
		if err := r.readTime(); err != nil {
			return err
		}
		heap.Push(&s.runs, r)
		start = end
	}
	return nil
}

// next returns the earliest row that is left, or io.EOF. Its body lasts until the next call.
func (s *sorter) next() (at int64, body []byte, err error) {
	if len(s.runs) == 0 {
		return 0, nil, io.EOF
	}
	r := s.runs[0]
	length, err := binary.ReadUvarint(r.source)
	if err != nil {
		return 0, nil, err
	}
	at, s.body = r.at, slices.Grow(s.body[:0], int(length))[:length]
	if _, err := io.ReadFull(r.source, s.body); err != nil {
		return 0, nil, err
	}
	if err = r.readTime(); errors.Is(err, io.EOF) {
		heap.Pop(&s.runs)
		return at, s.body, nil
	}
	heap.Fix(&s.runs, 0)
	return at, s.body, err
}

// run is a sorted stretch of the spool, read up to the time of its next row.
type run struct {
	source    *bufio.Reader
	start, at int64
}

func (r *run) readTime() (err error) {
	r.at, err = binary.ReadVarint(r.source)
	return err
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].start < h[j].start
}
func (h *runHeap) Push(r any) { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
