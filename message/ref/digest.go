package ref

import (
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Digest stands for any amount of content in 64 bits. Digests are stored, so the
// way that they are made never changes.
type Digest uint64

// DigestOf returns the digest of text.
func DigestOf(text string) Digest { return Digest(xxhash.Sum64String(text)) }

// Then returns the digest of d followed by next. Such digests may be added up,
// to stand for a collection in any order.
func (d Digest) Then(next Digest) Digest {
	// The constants are SplitMix64's.
	x := uint64(d)*0x9E3779B97F4A7C15 + uint64(next) + 1
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return Digest(x ^ x>>31)
}

// Place returns the digest of the member's path, given its parent's.
func (m *Member) Place(parent Digest) Digest {
	if m.InArray {
		return parent.Then(Digest(m.Index))
	}
	return parent.Then(DigestOf(m.Name))
}

// Digest is equal for a string and a bare value that read the same, but for null.
// Of a Nested member it tells only the kind.
func (m *Member) Digest() Digest {
	if m.Kind == Text || m.Kind == Numeric || m.Kind == Boolean {
		return DigestOf(m.Text)
	}
	return Digest(m.Kind)
}

// Digest is equal for values that differ only in white space and the order of
// their members. What is not well formed stands for its text.
func (v Value) Digest() Digest {
	if !v.Nested() {
		return (&Member{Value: v}).Digest()
	}
	var s Scanner
	var places [MaxDepth + 1]Digest
	sum := Digest(v.Kind)
	for s.Start(v); s.Next(); {
		places[s.Depth] = s.Place(places[s.Depth-1])
		sum += places[s.Depth].Then(s.Digest())
	}
	if !s.Finish() {
		return DigestOf(v.Text)
	}
	return sum
}

// NamesDigest is equal for objects with the same set of field names, at any depth,
// and zero for what has none. The items of an array count together.
func (v Value) NamesDigest() Digest {
	if v.Kind != Object {
		return 0
	}
	var s Scanner
	var places [MaxDepth + 1]Digest
	names := make([]Digest, 0, 64)
	for s.Start(v); s.Next(); {
		places[s.Depth] = places[s.Depth-1]
		if !s.InArray {
			places[s.Depth] = s.Place(places[s.Depth-1])
			names = append(names, places[s.Depth])
		}
	}
	if !s.Finish() {
		return DigestOf(v.Text)
	}
	slices.Sort(names)
	var sum Digest
	for _, name := range slices.Compact(names) {
		sum += name
	}
	return sum
}
