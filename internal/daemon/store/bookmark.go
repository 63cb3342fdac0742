package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// marks is what a bookmark holds. Each is written only once it is true, so a stale
// bookmark claims too little, and never too much.
type marks struct {
	// synced is how much of the log is durable. What cannot be read before it is
	// damage, and no unfinished write.
	synced uint64
	// heads number each outbox's first unsettled message, and tails the one after its last durable one.
	heads, tails [laneCount]uint64
	// ledger is what a budget has spent. Here it can be stored on a full disk too.
	ledger Ledger
}

// Ledger is a budget.Saved.
type Ledger = [ledgerSize]byte

const ledgerSize = 128

// Ledger returns the last that was set.
func (s *Store) Ledger() Ledger { return s.bookmark.ledger }

// SetLedger has it survive a power cut.
func (s *Store) SetLedger(ledger Ledger) error {
	s.bookmark.ledger = ledger
	if s.disk == nil {
		return nil
	}
	return s.bookmark.sync()
}

// fields lists the marks in their stored order.
func (m *marks) fields() (fields [1 + 2*laneCount]*uint64) {
	fields[0] = &m.synced
	for lane := range laneCount {
		fields[1+2*lane], fields[2+2*lane] = &m.heads[lane], &m.tails[lane]
	}
	return fields
}

const bookmarkSize, format2BookmarkSize = 8*(1+2*laneCount) + ledgerSize + 4, 8*(1+2*format2Lanes) + 4

// bookmark is a file of less than a sector that is overwritten in place. That works
// on a full disk, and costs one page whenever the system next flushes it.
type bookmark struct {
	marks
	disk    Disk
	file    File // nil until needed
	written marks
	buffer  [bookmarkSize]byte
}

func (b *bookmark) open() (err error) {
	if b.file == nil {
		b.file, err = b.disk.Open(bookmarkName)
	}
	return err
}

// read reports whether the file held good marks. If not, they stay zero.
func (b *bookmark) read() (good bool, err error) {
	if err := b.open(); err != nil {
		return false, err
	}
	n, err := salvage{b.file}.ReadAt(b.buffer[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if n != bookmarkSize && n != format2BookmarkSize {
		return false, nil
	}
	data, checksum := b.buffer[:n-4], b.buffer[n-4:]
	if binary.LittleEndian.Uint32(checksum) != crc32.Checksum(data, castagnoli) {
		return false, nil
	}
	for i, field := range b.fields() {
		if 8*i < len(data) {
			*field = binary.LittleEndian.Uint64(data[8*i:])
		}
	}
	if n == bookmarkSize {
		b.ledger = Ledger(data[len(data)-ledgerSize:])
	}
	b.written = b.marks
	return true, nil
}

// update lets changed marks survive the process. The log does without them, so
// a failure is left for the next update to make good.
func (b *bookmark) update() {
	if b.marks != b.written {
		_ = b.write()
	}
}

func (b *bookmark) write() error {
	if err := b.open(); err != nil {
		return err
	}
	data := b.buffer[:0]
	for _, field := range b.fields() {
		data = binary.LittleEndian.AppendUint64(data, *field)
	}
	data = append(data, b.ledger[:]...)
	if _, err := b.file.WriteAt(binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), 0); err != nil {
		return err
	}
	b.written = b.marks
	return nil
}

// sync lets the marks survive a power cut.
func (b *bookmark) sync() error {
	if err := b.write(); err != nil {
		return err
	}
	return b.file.Sync()
}

func (b *bookmark) close() {
	if b.file != nil {
		_ = b.file.Close()
		b.file = nil
	}
}
