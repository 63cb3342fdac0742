package store

import (
	"errors"
	"sync"
	"time"

	"weir/message/jsonl"
)

// maxRejectedSize keeps a broker that refuses everything from filling the disk.
const maxRejectedSize = 256 << 20

// rejectedFile keeps the messages that a broker would not take, as a capture.
type rejectedFile struct {
	disk  Disk // nil when nothing is stored
	mutex sync.Mutex
}

func (r *rejectedFile) add(entries []entry, reason string) error {
	if r.disk == nil {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var lines []byte
	for i := range entries {
		lines = append(lines, jsonl.Line{}.Publication(time.Now(), &entries[i].Outgoing).Text("reason", reason).End()...)
	}
	size, err := r.append(lines)
	if err == nil && size > maxRejectedSize {
		err = r.disk.Rename(rejectedName, oldRejectedName)
	}
	return errors.Join(err, r.disk.SyncNames())
}

func (r *rejectedFile) append(lines []byte) (size int64, err error) {
	file, err := r.disk.Open(rejectedName)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if size, err = file.Size(); err != nil {
		return 0, err
	}
	if _, err := file.WriteAt(lines, size); err != nil {
		return 0, errors.Join(err, file.Truncate(size))
	}
	return size + int64(len(lines)), file.Sync()
}
