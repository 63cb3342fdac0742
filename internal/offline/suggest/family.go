package suggest

import (
	"slices"
	"strings"

	"weir/message"
	"weir/message/ref"
)

// maxFields bounds a family's fields. Any beyond are compared exactly.
const maxFields = 256

// family is topics that one pipeline can treat alike, and what their messages hold.
// It is filled in by two passes over the capture: count, and with the key, follow.
type family struct {
	kind     kind
	sources  []*source
	messages int
	// topicWords are those of the first topic, and lastWords those of its last level.
	topicWords, lastWords words

	fields []*field
	byName map[string]*field
	leaves []leaf

	sample keySample
	key    []*field
	motion

	// pipeline is nil for a family that is not thinned.
	pipeline *pipeline
}

type leaf struct {
	*field
	value ref.Value
}

func newFamily(sources []*source) *family {
	first := sources[0].topic
	f := &family{
		kind: sources[0].kind, sources: sources, byName: map[string]*field{}, motion: motion{groups: map[string]*group{}, shapes: map[shape]int{}},
		topicWords: split(first), lastWords: split(lastLevel(first)),
	}
	for _, s := range sources {
		s.family = f
		f.messages += s.messages
	}
	return f
}

// count takes a message of the first pass.
func (f *family) count(m *message.Message, names dictionary) {
	measured := false
	f.leaves = f.leaves[:0]
	ref.Leaves(m.Payload, func(text string, value ref.Value) bool {
		// Among documents, a payload such as offline is compared by a rule of its own.
		if text == bare && f.kind == documents {
			return true
		}
		known := f.byName[text]
		if known == nil && len(f.fields) < maxFields {
			known = f.addField(names.lookUp(text), m, value)
		}
		if known == nil {
			return false
		}
		f.leaves = append(f.leaves, leaf{known, value})
		measured = measured || (value.Kind == ref.Numeric && known.measures() && (known.quantity || strings.Contains(value.Text, ".")))
		return true
	})
	for _, l := range f.leaves {
		l.count(l.value, measured)
	}
	f.sample.add(m)
}

func (f *family) addField(n *name, m *message.Message, value ref.Value) *field {
	if n.generic {
		n = n.explainedBy(f.sources[0].topic)
		if f.kind == amounts {
			// Home Assistant and ESPHome call every reading a state.
			n.state = f.lastWords.endIn(stateWords) && !f.lastWords.are(genericWords)
		}
	} else if n.words.are(settableWords) && f.topicWords.have(adjustableWords) {
		adjusted := *n
		adjusted.setting, n = true, &adjusted
	}
	added := newField(n, len(f.fields), m, value)
	for _, other := range f.fields {
		other.nested = other.nested || strings.HasPrefix(n.text, other.text+".")
		added.nested = added.nested || strings.HasPrefix(other.text, n.text+".")
	}
	f.fields, f.byName[n.text] = append(f.fields, added), added
	return added
}

func (f *family) where(holds func(*field) bool) []*field {
	return slices.DeleteFunc(slices.Clone(f.fields), func(c *field) bool { return !holds(c) })
}

func (f *family) has(holds func(*field) bool) bool { return slices.ContainsFunc(f.fields, holds) }

func (f *family) topics() (topics []string) {
	for _, s := range f.sources {
		topics = append(topics, s.topic)
	}
	return topics
}
