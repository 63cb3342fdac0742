package capture

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 4 << 20

// spool keeps what is written to it for reading back. Where no temporary file can be made,
// as in a read-only container, all of it stays in memory.
type spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func (s *spool) Write(p []byte) (int, error) {
	size := s.size + int64(len(p))
	if s.size <= spoolMemory && size > spoolMemory {
		if file, err := os.CreateTemp("", "weir-table-"); err == nil {
			s.file = file
			_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows refuses until close
		}
	}
	s.memory, s.size = append(s.memory, p...), size
	if s.file != nil {
		if _, err := s.file.Write(s.memory); err != nil {
			return 0, fmt.Errorf("cannot keep the table in a temporary file; make room, or set TMPDIR: %w", err)
		}
		s.memory = s.memory[:0]
	}
	return len(p), nil
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file == nil {
		return bytes.NewReader(s.memory).ReadAt(p, offset)
	}
	return s.file.ReadAt(p, offset)
}

// since reads back what has been written from an earlier size until now. Later writes do not disturb it.
func (s *spool) since(start int64) io.Reader { return io.NewSectionReader(s, start, s.size-start) }

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer needed
		_ = os.Remove(s.file.Name())
	}
	*s = spool{}
}
