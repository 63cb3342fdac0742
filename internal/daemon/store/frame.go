package store

import (
	"encoding/binary"
	"hash/crc32"
)

// docs/state-format.md describes the format. A change needs a new version and a migration.
const (
	formatVersion = 1
	magic         = "weir-state "
	fileHeader    = magic + "1\n"

	frameSize = 16
	// afterSyncFlag marks a record written when all before it was durable.
	afterSyncFlag = 1 << 63
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frame is what precedes each record.
type frame struct {
	length    uint64
	checksum  uint32
	afterSync bool
}

// appendTo writes the frame of a record at offset. The frame's own checksum starts
// from the offset, so a copy of a frame, inside a payload say, is no frame.
func (f frame) appendTo(buffer []byte, offset int64) []byte {
	word := f.length
	if f.afterSync {
		word |= afterSyncFlag
	}
	start := len(buffer)
	buffer = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(buffer, word), f.checksum)
	return binary.LittleEndian.AppendUint32(buffer, crc32.Update(uint32(offset), castagnoli, buffer[start:]))
}

func parseFrame(data []byte, offset int64) (f frame, ok bool) {
	word := binary.LittleEndian.Uint64(data)
	f = frame{length: word &^ afterSyncFlag, checksum: binary.LittleEndian.Uint32(data[8:]), afterSync: word&afterSyncFlag != 0}
	return f, f.length > 0 && binary.LittleEndian.Uint32(data[12:]) == crc32.Update(uint32(offset), castagnoli, data[:12])
}
