package store

import "weir/message/clock"

// CompactPiece lets a small state take many pieces.
func (s *Store) CompactPiece(now clock.Instant, size int) (done bool, err error) {
	err = s.compactPiece(now, size)
	return s.compaction.log == nil, err
}

// LogOf returns a log that holds one record, with good checksums.
func LogOf(record []byte) []byte {
	log := newLogFile(nil, logName)
	log.append(record)
	return log.unsynced
}
