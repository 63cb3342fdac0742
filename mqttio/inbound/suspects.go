package inbound

import (
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"weir/message"
)

// Remembered is how many receipts are kept, and how many marks.
const Remembered = 4096

// spareCopies is how many returns a mark answers for at least. A power cut can hide that a message was sent.
const spareCopies = 4

// Suspects says which input may be a second copy. A new message can look just like a resent one,
// so it never says more than that. It is stored with the effects of what it has judged.
//
// It has two kinds of evidence. A receipt says that a message was taken, and so may be resent after
// a fault. A mark says that the broker may come to have a message twice, as when Weir has sent it again.
type Suspects struct {
	// receipts holds the latest of total. It may grow to twice Remembered, so that it is seldom moved.
	receipts []receipt
	total    uint64
	// The receipts numbered below earlier are of earlier connections. Those below confirmed
	// are of messages whose acknowledgement has reached the broker.
	earlier, confirmed uint64

	marks map[uint64]mark
	// marked has their hashes, the oldest first.
	marked []uint64
	// overlaps has the hashes of those that a peek or a former session has caused. They are needed only until the broker has no backlog.
	overlaps []uint64

	unsaved changes
}

type receipt struct {
	hash uint64
	id   uint16
	// matched says that a message of this connection was taken for its copy.
	matched bool
}

type mark struct {
	suspicion message.Suspicion
	// seen says that a first copy has been taken, and left how many more count as suspects.
	seen bool
	left uint8
	// overlap says that it is among the overlaps.
	overlap bool
}

// Hash stands for a message's topic and payload. It is the same in every process, since it is stored.
func Hash(m *message.Message) uint64 {
	return bits.RotateLeft64(xxhash.Sum64String(m.Topic), 1) ^ xxhash.Sum64String(m.Payload)
}

// Expect takes the hash of each message that Weir publishes to a topic that it is subscribed to, and how
// far that may be a copy of one that it has published before.
func (s *Suspects) Expect(hash uint64, suspicion message.Suspicion) {
	m, marked := s.marks[hash]
	switch {
	case suspicion != message.Unsuspected:
		m.seen = m.seen || s.hasReceipt(hash, s.total)
		m.suspicion, m.left = max(m.suspicion, suspicion), max(min(m.left, 254)+1, spareCopies)
	case marked: // equal bytes are sent as a new message, so they no longer tell of a copy
		m.left = 0
	default:
		return
	}
	s.changeMark(hash, m)
	s.unsaved.required = true
}

func (s *Suspects) changeMark(hash uint64, m mark) {
	s.setMark(hash, m)
	s.unsaved.noteMark(hash)
}

func (s *Suspects) setMark(hash uint64, m mark) {
	_, known := s.marks[hash]
	if m.left == 0 {
		if known {
			delete(s.marks, hash)
			s.marked = slices.DeleteFunc(s.marked, func(other uint64) bool { return other == hash })
		}
		return
	}
	if s.marks == nil {
		s.marks = map[uint64]mark{}
	}
	if !known {
		s.marked = append(s.marked, hash)
	}
	if len(s.marked) > Remembered {
		delete(s.marks, s.marked[0])
		s.marked = s.marked[1:]
	}
	s.marks[hash] = m
}

func (s *Suspects) beginConnection() {
	s.earlier = s.total
	for i := range s.receipts {
		s.receipts[i].matched = false
	}
}

func (s *Suspects) confirm(count uint64) {
	if count > s.confirmed {
		s.confirmed, s.unsaved.some = count, true
	}
}

// endOverlaps drops the marks of the first count overlaps, whose other copies can no longer come.
func (s *Suspects) endOverlaps(count int) {
	count = min(count, len(s.overlaps)) // Forget may have come in between
	for _, hash := range s.overlaps[:count] {
		if s.marks[hash].overlap {
			s.changeMark(hash, mark{})
		}
	}
	s.overlaps = s.overlaps[count:]
}

// judge takes each message in the order in which it is taken.
func (s *Suspects) judge(d *delivery) message.Suspicion {
	if d.QoS == 0 && len(s.marks) == 0 && !d.overlapped {
		return message.Unsuspected
	}
	hash := Hash(&d.Message)
	var suspicion message.Suspicion
	switch {
	case d.overlapped:
		suspicion = s.judgeOverlapped(hash, d)
	case d.QoS > 0 || d.held || !s.marks[hash].overlap: // only a copy that has waited can come after the overlap
		suspicion = s.judgeByMark(hash, d.dup)
	}
	if d.QoS > 0 {
		suspicion = max(suspicion, s.judgeByReceipt(hash, d))
		s.addReceipt(receipt{hash: hash, id: d.id})
	}
	return suspicion
}

// judgeOverlapped takes a message that may also come by another subscription, or in another session.
func (s *Suspects) judgeOverlapped(hash uint64, d *delivery) message.Suspicion {
	_, wasMarked := s.marks[hash]
	s.Expect(hash, message.LikelyCopy)
	if !wasMarked && len(s.overlaps) < Remembered {
		m := s.marks[hash]
		m.overlap = true
		s.marks[hash], s.overlaps = m, append(s.overlaps, hash)
	}
	return s.judgeByMark(hash, d.dup)
}

// judgeByMark lets no resent message use up the mark, since the broker may resend each copy any number of times.
func (s *Suspects) judgeByMark(hash uint64, resent bool) (suspicion message.Suspicion) {
	m, marked := s.marks[hash]
	if !marked {
		return message.Unsuspected
	}
	if m.seen {
		suspicion = m.suspicion
	}
	if m.seen && !resent {
		m.left--
	}
	m.seen = true
	s.changeMark(hash, m)
	return suspicion
}

// judgeByReceipt takes DUP or the old id as a sign of a resent message, since brokers keep one or the other.
func (s *Suspects) judgeByReceipt(hash uint64, d *delivery) message.Suspicion {
	unconfirmed := s.between(s.confirmed, s.earlier)
	for i := range unconfirmed {
		if r := &unconfirmed[i]; r.hash == hash && !r.matched && (d.dup || r.id == d.id) {
			r.matched = true
			return message.LikelyCopy
		}
	}
	end := s.earlier
	if d.dup { // some brokers resend on a live connection
		end = s.total
	}
	if s.hasReceipt(hash, end) {
		return message.SameBytes
	}
	return message.Unsuspected
}

func (s *Suspects) hasReceipt(hash, end uint64) bool {
	return slices.ContainsFunc(s.between(0, end), func(r receipt) bool { return r.hash == hash })
}

// between returns the receipts that are remembered, of those numbered from first up to, but without, end.
func (s *Suspects) between(first, end uint64) []receipt {
	first = max(first, s.total-min(Remembered, uint64(len(s.receipts))))
	if first >= end {
		return nil
	}
	offset := s.total - uint64(len(s.receipts))
	return s.receipts[first-offset : end-offset]
}

func (s *Suspects) addReceipt(r receipt) {
	if len(s.receipts) == 2*Remembered {
		s.receipts = slices.Delete(s.receipts, 0, Remembered)
	}
	s.receipts, s.unsaved.some = append(s.receipts, r), true
	s.total++
}
