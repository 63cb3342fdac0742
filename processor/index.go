package processor

import (
	"hash/maphash"

	"weir/processor/paged"
)

// index finds a group's number by its key. It is a hash table with linear probing
// that holds only numbers, in a seventh of the memory that a map would take.
type index struct {
	// slots holds one more than a group's number, or zero. At most half are in use.
	slots []uint32
}

// indexWidth is the memory that a group takes here, on average.
const indexWidth = 12

// keySeed is random, so that no publisher can choose keys that collide. No result depends on it.
var keySeed = maphash.MakeSeed()

func (x *index) next(slot int) int { return (slot + 1) & (len(x.slots) - 1) }

func (x *index) home(hash uint32) int { return int(hash & uint32(len(x.slots)-1)) }

func (x *index) find(groups *paged.List[groupRecord], key []byte) (row int, found bool) {
	if len(x.slots) == 0 {
		return 0, false
	}
	hash := uint32(maphash.Bytes(keySeed, key))
	for slot := x.home(hash); x.slots[slot] != 0; slot = x.next(slot) {
		row = int(x.slots[slot] - 1)
		if g := groups.At(row); g.hash == hash && g.key == string(key) {
			return row, true
		}
	}
	return 0, false
}

// insert adds the last of the groups.
func (x *index) insert(groups *paged.List[groupRecord], row int) {
	g := groups.At(row)
	g.hash = uint32(maphash.String(keySeed, g.key))
	if 2*groups.Len() > len(x.slots) {
		x.rebuild(groups, max(8, 2*len(x.slots)))
	} else {
		x.slots[x.seek(g.hash, 0)] = uint32(row + 1)
	}
}

// seek returns the first slot from the hash's own that holds entry.
func (x *index) seek(hash, entry uint32) int {
	slot := x.home(hash)
	for x.slots[slot] != entry {
		slot = x.next(slot)
	}
	return slot
}

func (x *index) rebuild(groups *paged.List[groupRecord], size int) {
	x.slots = make([]uint32, size)
	for row := range groups.Len() {
		x.slots[x.seek(groups.At(row).hash, 0)] = uint32(row + 1)
	}
}

// remove takes out a group, and gives its number to the last. The caller then does the same.
func (x *index) remove(groups *paged.List[groupRecord], row int) {
	const minShrinkable = 64
	if len(x.slots) > minShrinkable && 16*groups.Len() < len(x.slots) {
		x.rebuild(groups, len(x.slots)/4)
	}
	hole, mask := x.seek(groups.At(row).hash, uint32(row+1)), len(x.slots)-1
	// Each entry that had to pass the hole moves back into it.
	for slot := x.next(hole); x.slots[slot] != 0; slot = x.next(slot) {
		if home := x.home(groups.At(int(x.slots[slot] - 1)).hash); (slot-home)&mask >= (slot-hole)&mask {
			x.slots[hole], hole = x.slots[slot], slot
		}
	}
	x.slots[hole] = 0
	if last := groups.Len() - 1; last != row {
		x.slots[x.seek(groups.At(last).hash, uint32(last+1))] = uint32(row + 1)
	}
}
