package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Errors that stop start-up and leave the files as they are.
var (
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer Weir")
)

const sectorSize = 512

// scan gives each record of a log to apply, and returns where the whole records
// end. What follows that is a write that a crash cut short.
func scan(file io.ReaderAt, size int64, apply func(record []byte) error) (end int64, err error) {
	if end, err = checkHeader(file, size); end == 0 {
		return 0, err
	}
	records := newRecordReader(file, end, size)
	for end < size {
		_, record, ok, err := records.next()
		if err != nil {
			return 0, err
		}
		if !ok {
			return end, checkTorn(file, end, size)
		}
		if err := apply(record); err != nil {
			return 0, fmt.Errorf("%w in the record at byte %d (%w)", ErrDamaged, end, err)
		}
		end = records.offset
	}
	return end, nil
}

// checkHeader returns the header's length, or zero if the log has not even that.
func checkHeader(file io.ReaderAt, size int64) (int64, error) {
	const longestHeader = 32
	data := make([]byte, min(size, longestHeader))
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), data); err != nil {
		return 0, err
	}
	start := string(data)
	if strings.HasPrefix(start, fileHeader) {
		return int64(len(fileHeader)), nil
	}
	if size <= int64(len(fileHeader)) && strings.HasPrefix(fileHeader, strings.TrimRight(start, "\x00")) {
		return 0, nil
	}
	line, _, _ := strings.Cut(start, "\n")
	if version, err := strconv.Atoi(strings.TrimPrefix(line, magic)); err == nil && version > formatVersion {
		return 0, fmt.Errorf("%w (format version %d; this one reads up to %d)", ErrNewer, version, formatVersion)
	}
	return 0, fmt.Errorf("%w in its header", ErrDamaged)
}

// checkTorn tells a torn end from damage, given a bad record at offset.
//
// It is torn if no good record follows. A power cut can also leave unwritten
// sectors before written ones, but only among records that were never synced.
func checkTorn(file io.ReaderAt, offset, size int64) error {
	firstGood, wasSynced := int64(0), false
	for records := newRecordReader(file, offset+1, size); records.offset < size && !wasSynced; {
		at := records.offset
		f, _, ok, err := records.next()
		if err != nil {
			return err
		}
		if ok && firstGood == 0 {
			firstGood = at
		}
		wasSynced = ok && f.afterSync
	}
	if firstGood == 0 || (!wasSynced && hasUnwrittenSector(file, offset, firstGood)) {
		return nil
	}
	return fmt.Errorf("%w at byte %d", ErrDamaged, offset)
}

func hasUnwrittenSector(file io.ReaderAt, from, to int64) bool {
	var buffer [sectorSize]byte
	for end := from - from%sectorSize + sectorSize; end <= to; from, end = end, end+sectorSize {
		sector := buffer[:end-from]
		if _, err := file.ReadAt(sector, from); err == nil && slices.Max(sector) == 0 {
			return true
		}
	}
	return false
}

// unpaddedLength counts the bytes from start to end, less any zeros that end them.
func unpaddedLength(file io.ReaderAt, start, end int64) (int64, error) {
	tail, err := io.ReadAll(io.NewSectionReader(file, start, end-start))
	return int64(len(bytes.TrimRight(tail, "\x00"))), err
}

type recordReader struct {
	in           *bufio.Reader
	offset, size int64
	record       []byte
}

func newRecordReader(file io.ReaderAt, offset, size int64) *recordReader {
	return &recordReader{in: bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), 64<<10), offset: offset, size: size}
}

// next reads the record at the offset, valid until the next call. If there is no
// good one, it moves on to where one might start.
func (r *recordReader) next() (f frame, record []byte, ok bool, err error) {
	room := r.size - r.offset - frameSize
	if room <= 0 {
		r.offset = r.size
		return f, nil, false, nil
	}
	data, err := r.in.Peek(frameSize)
	if err != nil {
		return f, nil, false, err
	}
	if f, ok = parseFrame(data, r.offset); !ok || f.length > uint64(room) {
		r.offset++
		_, err = r.in.Discard(1)
		return f, nil, false, err
	}
	length := frameSize + int(f.length)
	r.record = slices.Grow(r.record[:0], length)[:length]
	r.offset += int64(length)
	_, err = io.ReadFull(r.in, r.record)
	record = r.record[frameSize:]
	return f, record, err == nil && crc32.Checksum(record, castagnoli) == f.checksum, err
}
