package conn

import (
	"encoding/binary"
	"math"
	"sync"
)

// exactlyOnceID is the id of each QoS 2 publish in a persistent session. The broker remembers
// an unfinished one from an earlier connection, and would drop a new message with its id as a
// duplicate. With only one id in use, one PUBREL finishes whatever is left.
const exactlyOnceID = math.MaxUint16

// exchanges holds the packets that await an answer, by an id that replaces paho's own.
// Some brokers keep one table for the ids of both directions, so Weir's stay far from theirs.
type exchanges struct {
	mutex     sync.Mutex
	publishes map[uint16]*Ticket
	// requests gives paho's id for each SUBSCRIBE and UNSUBSCRIBE.
	requests map[uint16]uint16
	// ours and theirs are the latest id in each direction.
	ours, theirs uint16
}

// newID needs the mutex.
func (x *exchanges) newID() uint16 {
	const distance = 1 << 13
	if x.ours-x.theirs < distance || x.theirs-x.ours < distance {
		x.ours = x.theirs + 1<<15
	}
	for {
		x.ours++
		if _, requested := x.requests[x.ours]; !requested && x.publishes[x.ours] == nil && x.ours != 0 && x.ours != exactlyOnceID {
			return x.ours
		}
	}
}

func (x *exchanges) noteTheirs(id uint16) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.theirs = id
}

// beginRequest puts a new id in a packet from paho.
func (x *exchanges) beginRequest(packet []byte) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	bodyAt, _, _ := measure(packet)
	id := x.newID()
	x.requests[id] = binary.BigEndian.Uint16(packet[bodyAt:])
	binary.BigEndian.PutUint16(packet[bodyAt:], id)
}

// endRequest returns the body of an answer with paho's id, if it was awaited.
func (x *exchanges) endRequest(body string) (string, bool) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	f := fields{rest: body}
	id := f.id()
	pahoID, awaited := x.requests[id]
	delete(x.requests, id)
	return encodeID(pahoID) + f.rest, awaited
}

func encodeID(id uint16) string { return string([]byte{byte(id >> 8), byte(id)}) }

func (x *exchanges) unanswered() int {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return len(x.publishes)
}

// firstAfter returns the earliest unanswered publish past that position, or nil.
func (x *exchanges) firstAfter(position int64) (first *Ticket) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	for _, t := range x.publishes {
		if t.position > position && (first == nil || t.position < first.position) {
			first = t
		}
	}
	return first
}
