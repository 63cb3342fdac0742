package inbound

import (
	"weir/message"
	"weir/message/wire"
)

// changes is what the stored Suspects lack.
type changes struct {
	some bool
	// required says that a mark must be stored before its message is published.
	required bool
	// savedReceipts counts the receipts that are stored.
	savedReceipts uint64
	marks         []uint64
	// allMarks says that more have changed than are worth listing.
	allMarks bool
}

func (c *changes) noteMark(hash uint64) {
	c.some = true
	if len(c.marks) < Remembered {
		c.marks = append(c.marks, hash)
	} else {
		c.allMarks = true
	}
}

// Unsaved reports whether anything has changed since Saved, and whether that calls for a write of its own.
// Receipts do not: a message without effects may as well be taken again.
func (s *Suspects) Unsaved() (changed, required bool) { return s.unsaved.some, s.unsaved.required }

// Saved says that all so far is stored.
func (s *Suspects) Saved() { s.unsaved = changes{savedReceipts: s.total, marks: s.unsaved.marks[:0]} }

// Save appends the changes since Saved, or everything.
func (s *Suspects) Save(out *wire.Encoder, whole bool) {
	receipts, marks := s.between(s.unsaved.savedReceipts, s.total), s.unsaved.marks
	whole = whole || s.unsaved.allMarks
	if whole {
		receipts, marks = s.between(0, s.total), s.marked
	}
	out.Bool(whole)
	out.Len(len(receipts))
	for _, r := range receipts {
		out.Uint(uint64(r.id))
		out.Fixed(r.hash)
	}
	out.Uint(min(s.total-s.confirmed, Remembered))
	out.Len(len(marks))
	for _, hash := range marks {
		m := s.marks[hash]
		out.Fixed(hash)
		out.Uint(uint64(m.left))
		out.Uint(uint64(m.suspicion))
		out.Bool(m.seen)
		out.Bool(m.overlap)
	}
}

// Restore applies what one Save wrote.
func (s *Suspects) Restore(in *wire.Decoder) {
	if in.Bool() {
		s.Forget()
	}
	for range in.Len() {
		s.addReceipt(receipt{id: uint16(in.Uint()), hash: in.Fixed()})
	}
	s.confirmed = s.total - min(in.Uint(), s.total)
	for range in.Len() {
		hash := in.Fixed()
		m := mark{left: uint8(in.Uint()), suspicion: min(message.Suspicion(in.Uint()), message.LikelyCopy), seen: in.Bool(), overlap: in.Bool()}
		if m.overlap && !s.marks[hash].overlap {
			s.overlaps = append(s.overlaps, hash)
		}
		s.setMark(hash, m)
	}
	s.Saved()
}

// RestoreFormat2 applies a record of format 2, which had only receipts.
func (s *Suspects) RestoreFormat2(in *wire.Decoder) {
	if in.Bool() {
		s.Forget()
		in.Block() // the name of their connection
	}
	for range in.Len() {
		s.addReceipt(receipt{id: uint16(in.Uint()), hash: in.Uint()})
	}
	s.Saved()
}

// Forget drops all evidence.
func (s *Suspects) Forget() { *s = Suspects{} }
