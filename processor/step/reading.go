package step

import (
	"strconv"

	"weir/message/ref"
	"weir/message/wire"
)

// memory is a value as a step remembers it: enough to tell whether another is the same.
type memory struct {
	digest ref.Digest
	status status
}

// status says how far a memory can be relied on. The values are stored.
type status uint8

const (
	unknown status = iota
	known
	// inherited is a digest of what state format 1 remembered.
	inherited
	// retainFlag has no digest, and says that a deadband's last message had that flag.
	retainFlag
)

func (m *memory) code(c *wire.Codec) {
	wire.Integer(c, &m.status)
	if m.status != unknown {
		wire.Bits(c, &m.digest)
	}
}

// maxNumbers bounds a reading's memory. Further numbers compare as text, which only thins less.
const maxNumbers = 256

// reading is a value taken apart for a deadband: the numbers that compare by amount,
// and one digest of all the rest, which includes where those numbers are and their units.
type reading struct {
	digest  ref.Digest
	numbers []measured
}

type measured struct {
	place  ref.Digest
	amount ref.Amount
	change *change
	// shared says that change is not this number's alone.
	shared bool
	// name is set only when reasons are composed.
	name string
}

// rule says what becomes of a member and of all within it: it is ignored if change is nil.
type rule struct {
	path   ref.Path
	change *change
}

// level is how things stand at one depth of a value.
type level struct {
	place   ref.Digest
	name    string
	ignored bool
	change  *change
	// shared says that change was given for more than this.
	shared bool
	// rules are those that reach deeper than here.
	rules []rule
}

// dissector makes readings. It keeps no state between them but its buffers.
type dissector struct {
	scanner ref.Scanner
	levels  [ref.MaxDepth + 1]level
}

// read fills r from value, whose own level is top. An empty name there spares the naming of members.
func (d *dissector) read(r *reading, value ref.Value, top *level) {
	r.digest, r.numbers = 0, r.numbers[:0]
	r.add(top, &ref.Member{Value: value})
	if !value.Nested() {
		return
	}
	s := &d.scanner
	for s.Start(value); s.Next(); {
		parent, here := top, &d.levels[s.Depth]
		if s.Depth > 1 {
			parent = &d.levels[s.Depth-1]
		}
		here.enter(parent, &s.Member)
		if !here.ignored {
			r.add(here, &s.Member)
		}
	}
	if !s.Finish() {
		r.digest, r.numbers = ref.DigestOf(value.Text), r.numbers[:0]
	}
}

func (l *level) enter(parent *level, m *ref.Member) {
	l.place, l.ignored, l.rules = m.Place(parent.place), parent.ignored, l.rules[:0]
	l.change, l.shared = parent.change, true
	for _, r := range parent.rules {
		switch {
		case !r.path[m.Depth-1].Matches(m):
		case len(r.path) > m.Depth:
			l.rules = append(l.rules, r)
		case r.change == nil:
			l.ignored = true
		default:
			l.change, l.shared = r.change, false
		}
	}
	l.name = ""
	switch {
	case parent.name == "":
	case m.InArray:
		l.name = parent.name + "." + strconv.Itoa(m.Index)
	default:
		l.name = parent.name + "." + m.Name
	}
}

func (r *reading) add(at *level, m *ref.Member) {
	if at.change != nil && len(r.numbers) < maxNumbers {
		if number, ok := m.Number(); ok {
			r.addNumber(at, number)
			return
		}
	}
	r.digest += at.place.Then(m.Digest())
}

func (r *reading) addNumber(at *level, number ref.Number) {
	r.digest += at.place.Then(numberDigest(number))
	r.numbers = append(r.numbers, measured{at.place, number.Detach(), at.change, at.shared, at.name})
}

// numberDigest stands for any number in the same unit, and for no text.
func numberDigest(n ref.Number) ref.Digest {
	if n.Unit() == "" {
		return ref.Digest(ref.Numeric)
	}
	return ref.Digest(ref.Numeric).Then(ref.DigestOf(n.Unit()))
}
