package store

// LogOf returns a log that holds one record and a commit, with good checksums.
func LogOf(record []byte) []byte {
	log := newLogFile(nil, logName)
	log.append(record)
	log.append(append([]byte{recordCommit}, make([]byte, 2+2*laneCount)...))
	return log.unsynced
}
