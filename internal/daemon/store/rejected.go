package store

import (
	"errors"

	"weir/message"
	"weir/message/jsonl"
)

// maxRejectedSize keeps a broker that refuses everything from filling the disk.
const maxRejectedSize = 256 << 20

// Reject settles messages that the broker will never take, once they are in the file of rejected ones, as a capture.
func (o *Outbox) Reject(messages []message.Queued, reason string) error {
	if err := o.store.keepRejected(messages, reason); err != nil {
		return err
	}
	for i := range messages {
		o.Settle(&messages[i])
	}
	return nil
}

func (s *Store) keepRejected(messages []message.Queued, reason string) error {
	if s.disk == nil {
		return nil
	}
	var lines []byte
	for i := range messages {
		lines = append(lines, jsonl.Line{}.Publication(s.wall(), &messages[i].Outgoing).Text("reason", reason).End()...)
	}
	size, err := s.appendRejected(lines)
	if err == nil && size > maxRejectedSize {
		err = s.disk.Rename(rejectedName, oldRejectedName)
	}
	return errors.Join(err, s.disk.SyncNames())
}

func (s *Store) appendRejected(lines []byte) (size int64, err error) {
	file, err := s.disk.Open(rejectedName)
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
