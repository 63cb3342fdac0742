package suggest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// shape has a bit for each of its family's fields that a message holds.
type shape [maxFields / 64]uint64

func (s *shape) add(f *field)      { s[f.index/64] |= 1 << (f.index % 64) }
func (s *shape) has(f *field) bool { return s[f.index/64]&(1<<(f.index%64)) != 0 }

// usualShapes returns the shapes that the capture shows often, the most frequent first.
func (f *family) usualShapes() []shape {
	usual := slices.DeleteFunc(slices.Collect(maps.Keys(f.shapes)), func(s shape) bool {
		return f.shapes[s] < min(minNumbers, f.messages/5)
	})
	slices.SortFunc(usual, func(a, b shape) int { return cmp.Or(f.shapes[b]-f.shapes[a], slices.Compare(a[:], b[:])) })
	return usual
}

// unusualConditions hold for a message of a form that the capture did not show, or hardly: one
// without the key, or without any of the usual readings. Nothing is known of it, so even a repeat passes.
func (f *family) unusualConditions(compared []*field) (conditions []string) {
	for _, c := range f.key {
		if ratio(c.present, f.messages) >= 0.99 {
			conditions = append(conditions, operand(c)+" == nil")
		}
	}
	if f.byName[bare] != nil {
		return conditions
	}
	// Beside readings, only a state marks a routine report. A model's name is on a doorbell's message too.
	measures := slices.ContainsFunc(compared, f.isMeasurement)
	isMark := func(c *field) bool {
		return c.nameable && !c.event && (!measures || f.isMeasurement(c) || c.looksLikeState())
	}
	var marks []*field
	var lacks []string
	for _, s := range f.usualShapes() {
		held := slices.DeleteFunc(slices.Clone(compared), func(c *field) bool { return !s.has(c) || !isMark(c) })
		if len(held) > 0 && !slices.ContainsFunc(marks, s.has) {
			mark := held[max(0, slices.IndexFunc(held, f.isMeasurement))]
			marks, lacks = append(marks, mark), append(lacks, operand(mark)+" == nil")
		}
	}
	if len(lacks) > 0 {
		conditions = append(conditions, strings.Join(lacks, " && "))
	}
	return conditions
}

// takingTurns returns the readings that a device's messages carry in turn, and the objects that come
// and go with them. That one of these is there or not is no news. Of any other field, it may be.
func (f *family) takingTurns() (references []string) {
	const minReshaping = 0.1
	if ratio(f.reshaped, f.pairs) < minReshaping || f.byName[bare] != nil {
		return nil
	}
	usual := f.usualShapes()
	for _, c := range f.fields {
		if !c.nameable || c.nested || c.state || c.event || c.returns < minNumbers || !f.isMeasurement(c) {
			continue
		}
		for depth := 1; depth < len(c.path); depth++ {
			object := joinReference(c.path[:depth])
			members := f.where(func(other *field) bool { return strings.HasPrefix(other.text, object+".") })
			if slices.ContainsFunc(usual, func(s shape) bool { return !slices.ContainsFunc(members, s.has) }) {
				references = append(references, object)
			}
		}
		references = append(references, c.text)
	}
	return distinct(references)
}
