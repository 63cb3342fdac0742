package store

import "hash/crc32"

// maxIdleBuffer is the most memory that a reused buffer keeps after a large record.
const maxIdleBuffer = 1 << 20

// logFile appends records to a file. It keeps the bytes that are not yet durable,
// so that a failed write or sync can simply be tried again.
type logFile struct {
	disk Disk
	name string
	file File // nil until needed
	// nameUnsynced says that the file's creation or renaming is not yet durable.
	nameUnsynced bool

	synced   int64
	unsynced []byte
	written  int // of unsynced
	// padded is where the zeros after the last record end, if there are any.
	padded int64
}

func newLogFile(disk Disk, name string) *logFile {
	return &logFile{disk: disk, name: name, unsynced: []byte(fileHeader)}
}

func (l *logFile) size() int64 { return l.synced + int64(len(l.unsynced)) }

func (l *logFile) durable() bool { return len(l.unsynced) == 0 && !l.nameUnsynced }

// append adds one record, made of parts, in memory.
func (l *logFile) append(parts ...[]byte) {
	f := frame{afterSync: len(l.unsynced) == 0}
	for _, part := range parts {
		f.length += uint64(len(part))
		f.checksum = crc32.Update(f.checksum, castagnoli, part)
	}
	l.unsynced = f.appendTo(l.unsynced, l.size())
	for _, part := range parts {
		l.unsynced = append(l.unsynced, part...)
	}
}

// write hands all records to the system, after which they survive the process.
func (l *logFile) write() (err error) {
	if l.file == nil {
		if l.file, err = l.disk.Open(l.name); err != nil {
			return err
		}
	}
	if l.written == len(l.unsynced) {
		return nil
	}
	if _, err := l.file.WriteAt(l.unsynced[l.written:], l.synced+int64(l.written)); err != nil {
		return err
	}
	l.written = len(l.unsynced)
	return nil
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

// pad writes zeros ahead of a run of small records. Overwriting them does not change
// the file's size, which halves the cost of each sync.
func (l *logFile) pad() {
	const page, maxPadding, minRecords = 4 << 10, 256 << 10, 4
	end := l.size()
	if padding := min(end/8, maxPadding); end > l.padded && padding >= max(page, minRecords*int64(len(l.unsynced))) {
		l.padded = end + padding
		_, _ = l.file.WriteAt(make([]byte, padding), end) // a full disk only makes syncs slower
	}
}

// close loses nothing that was synced. The next write opens the file again.
func (l *logFile) close() {
	if l.file != nil {
		if l.padded > l.size() {
			_ = l.file.Truncate(l.size()) // or the next Open does it
			l.padded = 0
		}
		_ = l.file.Close()
		l.file = nil
	}
}

func reuse(buffer []byte) []byte {
	if cap(buffer) > 2*maxIdleBuffer {
		return nil
	}
	return buffer[:0]
}
