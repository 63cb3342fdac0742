package store

import (
	"bytes"
	"errors"
	"fmt"
	"syscall"
)

const (
	pageSize = 4 << 10
	// maxUnsynced bounds the bytes kept in memory for writing again.
	maxUnsynced = 512 << 10
	// padByte fills the log ahead of its records. Damage is more often zeros or ones.
	padByte = '.'
)

var (
	paddingPage = bytes.Repeat([]byte{padByte}, pageSize)
	errSealed   = errors.New("the log has yet to be written anew")
)

// logFile appends records to a file. It keeps the bytes that are not yet durable,
// so that a failed write or sync can simply be tried again.
type logFile struct {
	disk Disk
	name string
	file File // nil until needed
	// nameUnsynced says that the file's creation or renaming is not yet durable.
	nameUnsynced bool
	// sealed says why the log takes no records: it is missing, damaged or of an
	// older format, and a compaction must replace it.
	sealed error
	// reserve returns how much of the disk the log must leave free. It may be nil.
	reserve func() int64
	// cramped says that the disk was full, or nearly so, when the log last grew.
	cramped bool
	// free is what the disk had left then.
	free int64

	synced   int64
	unsynced []byte
	written  int // of unsynced
	// padded is where the padding after the last record ends, if there is any.
	padded int64
	// failed says that the last write or sync did.
	failed bool
}

func newLogFile(disk Disk, name string) *logFile {
	return &logFile{disk: disk, name: name, unsynced: []byte(logHeader)}
}

func (l *logFile) size() int64 { return l.synced + int64(len(l.unsynced)) }

func (l *logFile) durable() bool { return len(l.unsynced) == 0 && !l.nameUnsynced && l.sealed == nil }

// append adds one record, which is safe only after write or sync.
func (l *logFile) append(record []byte) {
	if l.sealed != nil {
		return
	}
	if len(l.unsynced) > maxUnsynced && !l.failed {
		_ = l.sync() // the next write or sync tries again, and reports
	}
	l.unsynced = appendRecord(l.unsynced, record, l.size(), len(l.unsynced) == 0)
}

// write hands all records to the system, after which they survive the process.
func (l *logFile) write() error {
	err := l.writeRest()
	l.failed = err != nil
	l.cramped = l.cramped || l.failed
	return err
}

func (l *logFile) writeRest() (err error) {
	if l.sealed != nil {
		return l.sealed
	}
	if l.file == nil {
		if l.file, err = l.disk.Open(l.name); err != nil {
			return err
		}
	}
	if l.written == len(l.unsynced) {
		return nil
	}
	offset := l.synced + int64(l.written)
	if err := l.checkRoom(l.size() - max(offset, l.padded)); err != nil {
		return err
	}
	if _, err := l.file.WriteAt(l.unsynced[l.written:], offset); err != nil {
		return err
	}
	l.written = len(l.unsynced)
	return nil
}

// checkRoom calls the disk full while there is still room to compact, since nothing else shrinks the log.
func (l *logFile) checkRoom(growth int64) error {
	if growth <= 0 || l.reserve == nil {
		return nil
	}
	reserve := l.reserve()
	l.free = l.disk.Free() - growth
	l.cramped = l.free < 2*reserve+maxPadding
	if l.free < reserve {
		return noRoom(l.disk, reserve)
	}
	return nil
}

func noRoom(disk Disk, needed int64) error {
	return fmt.Errorf("write %s: %w (%d KiB must be free for rewriting it)", disk.Path(logName), syscall.ENOSPC, needed>>10)
}

// sync makes all records survive a power cut.
func (l *logFile) sync() error {
	if l.durable() {
		return nil
	}
	if err := l.write(); err != nil {
		return err
	}
	l.pad()
	// After a failed sync the system may take the pages for clean: write them again.
	l.written = 0
	if err := l.file.Sync(); err != nil {
		l.failed = true
		return err
	}
	l.synced, l.unsynced = l.size(), reuse(l.unsynced)
	if l.nameUnsynced {
		if err := l.disk.SyncNames(); err != nil {
			return err
		}
		l.nameUnsynced = false
	}
	return nil
}

const minPadding, maxPadding = 32 << 10, 256 << 10

// pad fills the file ahead of a run of small syncs. They then change neither its size
// nor its blocks, which spares each of them the file system's metadata and journal.
// For a larger sync, writing its bytes twice would cost more than that saves.
func (l *logFile) pad() {
	const smallSync = 8 << 10
	end := l.size()
	if end <= l.padded || len(l.unsynced) == 0 || len(l.unsynced) > smallSync || l.cramped || l.name != logName {
		return
	}
	// Linux caches one large write as one unit, all of which a later change makes dirty.
	goal := end + min(max(end/8, minPadding), maxPadding)
	for l.padded = end; l.padded < goal; {
		n, err := l.file.WriteAt(paddingPage[l.padded%pageSize:], l.padded)
		l.padded += int64(n)
		if err != nil {
			return // a full disk only makes syncs slower
		}
	}
}

// close loses nothing that was synced. The next write opens the file again.
func (l *logFile) close() {
	if l.file != nil {
		if l.padded > l.size() {
			_ = l.file.Truncate(l.size()) // or the next Open does it
		}
		_ = l.file.Close()
		l.file, l.padded = nil, 0
	}
}

// reuse empties a buffer, and lets it go if a large record has blown it up.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 2*maxUnsynced {
		return nil
	}
	return buffer[:0]
}
