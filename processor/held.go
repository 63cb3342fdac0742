package processor

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
	"weir/processor/step"
)

// packed is a held item in one allocation, which shares nothing with the message as
// it came. It is also the item's stored form.
type packed []byte

// The flags of a packed item.
const (
	isUrgent = 1 << iota
	hasTime
	isQueued
	hasProperties
	isSameReading
	// The two bits from suspicionShift hold the suspicion.
	suspicionShift = iota
	isRetained     = 4 << suspicionShift
	cameAtQoS0     = 8 << suspicionShift
	isUntimed      = 16 << suspicionShift
)

func flagIf(holds bool, flag uint64) uint64 {
	if holds {
		return flag
	}
	return 0
}

// pack starts with the payload, whose length is all that is needed of most items.
func pack(out *wire.Encoder, m *step.Item) {
	out.Text(m.Payload)
	out.Text(m.Topic)
	flags := uint64(m.Suspicion)<<suspicionShift | flagIf(m.Urgent, isUrgent) | flagIf(m.Time != 0, hasTime) |
		flagIf(m.Due != 0 || m.Copies != 0, isQueued) | flagIf(m.Properties != nil, hasProperties) |
		flagIf(m.SameReading, isSameReading) | flagIf(m.Retain, isRetained) | flagIf(m.CameAtQoS0, cameAtQoS0) | flagIf(m.Untimed, isUntimed)
	out.Uint(flags)
	out.Uint(m.Arrival)
	if flags&hasTime != 0 {
		out.Int(int64(m.Time))
	}
	if flags&isQueued != 0 {
		out.Int(int64(m.Due))
		out.Int(int64(m.Copies))
	}
	if flags&hasProperties != 0 {
		out.Message(message.Message{Properties: m.Properties})
	}
}

func (p packed) payloadLength() int {
	length, _ := binary.Uvarint(p)
	return int(length)
}

// head returns the item without its message, which takes no allocation.
func (p packed) head() step.Item {
	in := wire.NewDecoder(p)
	in.Block()
	in.Block()
	m, _ := readHead(in)
	return m
}

func (p packed) unpack() step.Item {
	in := wire.NewDecoder(p)
	payload, topic := in.Text(), in.Text()
	m, flags := readHead(in)
	if flags&hasProperties != 0 {
		m.Message = in.Message()
	}
	m.Topic, m.Payload = topic, payload
	return m
}

func readHead(in *wire.Decoder) (m step.Item, flags uint64) {
	flags = in.Uint()
	m.Arrival, m.Urgent = in.Uint(), flags&isUrgent != 0
	m.Suspicion, m.SameReading = message.Suspicion(flags>>suspicionShift&3), flags&isSameReading != 0
	m.Retain, m.CameAtQoS0, m.Untimed = flags&isRetained != 0, flags&cameAtQoS0 != 0, flags&isUntimed != 0
	if flags&hasTime != 0 {
		m.Time = clock.Steady(in.Int())
	}
	if flags&isQueued != 0 {
		m.Due, m.Copies = clock.Steady(in.Int()), int32(in.Int())
	}
	return m, flags
}

// packer makes packed items. It reuses the last one discarded, so that a message
// which replaces another allocates nothing.
type packer struct {
	scratch wire.Encoder
	spare   packed
}

// maxScratch is the most that any reused buffer keeps between messages.
const maxScratch = 64 << 10

// reused returns an empty buffer, which is the given one unless that is large.
func reused(buffer []byte) []byte {
	if cap(buffer) > maxScratch {
		return nil
	}
	return buffer[:0]
}

func (p *packer) pack(m *step.Item) packed {
	pack(&p.scratch, m)
	var item packed
	if size := len(p.scratch.Bytes); cap(p.spare) >= size && cap(p.spare) < size+size/8+16 {
		item, p.spare = p.spare, nil
	}
	item = append(item, p.scratch.Bytes...)
	p.scratch.Bytes = reused(p.scratch.Bytes)
	return item
}

func (p *packer) discard(item packed) { p.spare = reused(item) }

// heldList is the messages that one step holds for one group. Most hold one at most.
type heldList struct {
	first packed
	rest  *heldRest
}

type heldRest struct {
	items []packed
	// removed counts what has left the front since items was last copied, and still takes room.
	removed int
	exit    exit
}

// exit counts the first messages of a list, which the step has passed and no longer sees. They wait for the next piece of work.
type exit struct {
	messages int
	// copies counts those of the first that have left.
	copies int32
	why    string
}

func (h *heldList) leaving() int {
	if h.rest == nil {
		return 0
	}
	return h.rest.exit.messages
}

func (h *heldList) exit() *exit {
	if h.rest == nil {
		h.rest = &heldRest{}
	}
	return &h.rest.exit
}

func (h *heldList) len() int {
	switch {
	case h.first == nil:
		return 0
	case h.rest == nil:
		return 1
	}
	return 1 + len(h.rest.items)
}

// charge is what an item counts against limits.held while it is in the list.
func (h *heldList) charge(item packed) int64 {
	if h.len() == 1 {
		return int64(allocated(len(item)))
	}
	return int64(allocated(len(item)) + int(unsafe.Sizeof(item)))
}

func (h *heldList) at(i int) packed {
	if i == 0 {
		return h.first
	}
	return h.rest.items[i-1]
}

func (h *heldList) insert(i int, item packed) {
	if i == 0 {
		h.first, item = item, h.first
		if item == nil {
			return
		}
		i = 1
	}
	if h.rest == nil {
		h.rest = &heldRest{}
	}
	h.rest.items = slices.Insert(h.rest.items, i-1, item)
}

func (h *heldList) remove(i int) packed {
	const maxIdle = 16
	item, rest := h.at(i), h.rest
	switch {
	case h.len() == 1:
		*h = heldList{}
	case i > 0:
		rest.items = slices.Delete(rest.items, i-1, i)
	default:
		h.first, rest.items[0], rest.items = rest.items[0], nil, rest.items[1:]
		rest.removed++
		if rest.removed > maxIdle+len(rest.items) {
			rest.items, rest.removed = append([]packed(nil), rest.items...), 0
		}
	}
	return item
}
