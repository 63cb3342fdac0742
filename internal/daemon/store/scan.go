package store

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"syscall"
)

// record is a record whose checksums hold.
type record struct {
	frame
	offset int64
	body   []byte
}

func (r *record) end() int64 { return r.offset + frameSize + int64(r.length) }

// scanner finds the good records of a file, passing over whatever lies between them.
type scanner struct {
	// record is valid until the next scan.
	record record
	err    error

	in           *bufio.Reader
	offset, size int64
	// No record starts at or after limit.
	limit int64
}

func newScanner(file io.ReaderAt, offset, limit, size int64) *scanner {
	in := bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), int(min(size, 64<<10)))
	return &scanner{in: in, offset: offset, size: size, limit: min(limit, size-frameSize)}
}

// scan reports whether there was another record. If not, the caller checks err.
func (s *scanner) scan() bool {
	for s.err == nil && s.offset < s.limit {
		if s.readRecord() {
			return true
		}
	}
	return false
}

// readRecord reads the record at the offset, or moves on to where one might start.
func (s *scanner) readRecord() bool {
	var data []byte
	if data, s.err = s.in.Peek(frameSize); s.err != nil {
		return false
	}
	f, ok := parseFrame(data, s.offset, s.size-s.offset-frameSize)
	if !ok {
		s.offset++
		_, _ = s.in.Discard(1) // it is in the buffer
		return false
	}
	_, _ = s.in.Discard(frameSize)
	s.record = record{f, s.offset, slices.Grow(s.record.body[:0], int(f.length))[:f.length]}
	s.offset = s.record.end()
	_, s.err = io.ReadFull(s.in, s.record.body)
	return s.err == nil && crc32.Checksum(s.record.body, castagnoli) == f.checksum
}

// salvage reads a file's bad sectors as zeros, so that they are damage like any other.
type salvage struct{ file io.ReaderAt }

func (s salvage) ReadAt(p []byte, offset int64) (int, error) {
	if n, err := s.file.ReadAt(p, offset); !errors.Is(err, syscall.EIO) {
		return n, err
	}
	for done := 0; done < len(p); {
		at := offset + int64(done)
		page := p[done:min(len(p), done+pageSize-int(at%pageSize))]
		if n, err := s.file.ReadAt(page, at); errors.Is(err, syscall.EIO) {
			clear(page)
		} else if err != nil {
			return done + n, err
		}
		done += len(page)
	}
	return len(p), nil
}
