package store

import (
	"encoding/binary"
	"hash/crc32"
)

// docs/state-format.md describes the format. A change needs a new version and a migration.
const (
	formatVersion = 3
	magic         = "weir-state "
	logHeader     = magic + "3\n"

	frameSize     = 16
	afterSyncFlag = 1 << 63
	format2Flag   = 1 << 62
)

// The kinds of record. A record starts with its kind.
const (
	recordCommit = iota + 1
	recordEngine
	recordOutput
	recordSession
	recordFormat2Receipts
	recordHole
	recordEvidence
	recordParked
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frame is what precedes each record.
type frame struct {
	length   uint64
	checksum uint32
	// afterSync marks a record written when all before it was durable.
	afterSync bool
	format1   bool
}

// appendRecord frames a record that will lie at offset in its file. The frame's own
// checksum starts from the offset, so a copy of a frame, inside a payload say, is no frame.
func appendRecord(buffer, record []byte, offset int64, afterSync bool) []byte {
	word := uint64(len(record)) | format2Flag
	if afterSync {
		word |= afterSyncFlag
	}
	start := len(buffer)
	buffer = binary.LittleEndian.AppendUint64(buffer, word)
	buffer = binary.LittleEndian.AppendUint32(buffer, crc32.Checksum(record, castagnoli))
	buffer = binary.LittleEndian.AppendUint32(buffer, crc32.Update(uint32(offset), castagnoli, buffer[start:]))
	return append(buffer, record...)
}

// parseFrame reads the frame at offset, after which its file has room for so many bytes.
func parseFrame(data []byte, offset, room int64) (f frame, ok bool) {
	word := binary.LittleEndian.Uint64(data)
	f = frame{
		length:    word &^ (afterSyncFlag | format2Flag),
		checksum:  binary.LittleEndian.Uint32(data[8:]),
		afterSync: word&afterSyncFlag != 0,
		format1:   word&format2Flag == 0,
	}
	return f, f.length > 0 && f.length <= uint64(room) &&
		binary.LittleEndian.Uint32(data[12:]) == crc32.Update(uint32(offset), castagnoli, data[:12])
}
