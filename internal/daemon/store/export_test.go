package store

// OpenSmall is Open with segments, slack and pieces of about size bytes, so that a
// small state goes through every stage.
func OpenSmall(disk Disk, state State, size int) (*Store, error) {
	return open(disk, state, func() {}, sizes{segment: int64(size), slack: int64(size), piece: size / 4})
}

// LogOf returns a log that holds one record and a commit, with good checksums.
func LogOf(record []byte) []byte {
	log := newLogFile(nil, logName)
	log.append(record)
	log.append(append([]byte{recordCommit}, make([]byte, 2+2*laneCount)...))
	return log.unsynced
}
