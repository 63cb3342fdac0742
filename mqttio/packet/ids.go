package packet

import "math"

// ExactlyOnceID is kept for publishes at QoS 2.
const ExactlyOnceID = math.MaxUint16

// IDs hands out the packet ids of one connection. Some brokers keep one table for the ids of
// both directions, so these stay far from the broker's own.
type IDs struct {
	ours, theirs uint16
	// inUse has a bit for each id.
	inUse [(math.MaxUint16 + 1) / 64]uint64
}

// NoteTheirs takes the id of each message from the broker.
func (ids *IDs) NoteTheirs(id uint16) { ids.theirs = id }

// Take returns a free id. The caller must keep far fewer than 65,535 in use.
func (ids *IDs) Take() uint16 {
	const distance = 1 << 13
	if ids.ours-ids.theirs < distance || ids.theirs-ids.ours < distance {
		ids.ours = ids.theirs + 1<<15
	}
	for {
		ids.ours++
		word, bit := &ids.inUse[ids.ours/64], uint64(1)<<(ids.ours%64)
		if *word&bit == 0 && ids.ours != 0 && ids.ours != ExactlyOnceID {
			*word |= bit
			return ids.ours
		}
	}
}

// Free takes back an id that the broker has answered.
func (ids *IDs) Free(id uint16) { ids.inUse[id/64] &^= 1 << (id % 64) }
