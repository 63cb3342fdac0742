package mqttio

import (
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"weir/message"
)

// Receipt identifies a message above QoS 0 within one connection.
type Receipt struct {
	ID   uint16
	Hash uint64
}

// hashOf is the same in every process, since receipts are stored.
func hashOf(m *message.Message) uint64 {
	return bits.RotateLeft64(xxhash.Sum64String(m.Topic), 1) ^ xxhash.Sum64String(m.Payload)
}

// redelivery recognises the messages that a broker sends again. A DUP flag with a known id and
// hash is not enough: brokers renumber, and roll their ids back after a crash, so that a new
// ON can come with DUP and an earlier ON's id. In any doubt a message counts as fresh.
type redelivery struct {
	// owed holds the hash of each message of this connection that is not yet acknowledged.
	owed map[uint16]uint64
	// earlier holds the last connection's receipts that the next message may repeat. Only an
	// opening run counts, of consecutive ones.
	earlier []Receipt
	begun   bool
}

func newRedelivery() redelivery { return redelivery{owed: map[uint16]uint64{}} }

type verdict uint8

const (
	fresh verdict = iota
	// stillOwed is a copy of a message on this connection, which one acknowledgement answers too.
	stillOwed
	// takenBefore was taken on the last connection, and needs only an acknowledgement.
	takenBefore
)

// judge takes each message above QoS 0, in order.
func (r *redelivery) judge(receipt Receipt, dup bool) verdict {
	if hash, owed := r.owed[receipt.ID]; dup && owed && hash == receipt.Hash {
		return stillOwed
	}
	r.owed[receipt.ID] = receipt.Hash
	if !r.begun {
		r.begun, r.earlier = true, runFrom(r.earlier, receipt)
	}
	if dup && len(r.earlier) > 0 && r.earlier[0] == receipt {
		r.earlier = r.earlier[1:]
		return takenBefore
	}
	r.earlier = nil
	return fresh
}

// runFrom returns the receipts from the latest one with first's id. A broker that starts
// with id 1 may have renumbered, so then there are none.
func runFrom(receipts []Receipt, first Receipt) []Receipt {
	for i, receipt := range slices.Backward(receipts) {
		if receipt.ID == first.ID && first.ID != 1 {
			return receipts[i:]
		}
	}
	return nil
}

func (r *redelivery) acknowledge(id uint16) { delete(r.owed, id) }
