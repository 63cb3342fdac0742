package form

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entry is a key and its value.
type Entry struct {
	Key string
	Node
}

// Entries returns a mapping's keys in lower case and in order, then those that it merges in with <<.
func (n Node) Entries() []Entry {
	return n.mergedEntries(strings.ToLower, maxMergeDepth)
}

// NamedEntries is Entries for keys that are the user's own names, in which letter case counts.
func (n Node) NamedEntries() []Entry { return n.mergedEntries(strings.Clone, maxMergeDepth) }

const maxMergeDepth = 8

func (n Node) mergedEntries(spell func(string) string, depth int) []Entry {
	var own, merged []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.YAML.Content, 2) {
		key := spell(pair[0].Value)
		value := n.child(n.PathTo(pair[0].Value), pair[1])
		value.Line = pair[0].Line
		switch line, repeated := lines[key]; {
		case repeated:
			value.Fail("this key is already set on line %d; write each key once", line)
		case pair[0].Tag == "!!merge":
			merged = append(merged, value.mergeSources(n.Path, spell, depth)...)
		default:
			own, lines[key] = append(own, Entry{key, value}), value.Line
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.Key]; !overridden {
			own, lines[e.Key] = append(own, e), e.Line
		}
	}
	return own
}

func (n Node) mergeSources(into string, spell func(string) string, depth int) []Entry {
	var merged []Entry
	for _, source := range n.Items() {
		if !source.Is(yaml.MappingNode) || depth == 0 {
			n.Fail("<< takes an alias of a set of keys, or a list of them, and none that contains itself")
			break
		}
		source.Path = into
		merged = append(merged, source.mergedEntries(spell, depth-1)...)
	}
	return merged
}

// Mapping is a node whose keys have been checked.
type Mapping struct {
	Node
	values map[string]Node
	// Malformed spares the user a problem for each key that it then lacks.
	Malformed bool
}

// Mapping reads a set of keys, of which a blank value is the empty one.
func (n Node) Mapping(keys ...string) Mapping { return n.MappingWithHints(nil, keys...) }

// MappingWithHints is Mapping with its own words for some unknown keys.
func (n Node) MappingWithHints(hints map[string]string, keys ...string) Mapping {
	m := Mapping{Node: n, values: map[string]Node{}}
	if !n.Present() || n.Blank() {
		return m
	}
	if !n.Is(yaml.MappingNode) {
		n.Fail("this takes keys, as in {%s: ...}; the keys here are %s", keys[0], strings.Join(keys, ", "))
		m.Malformed = true
		return m
	}
	for _, e := range n.Entries() {
		if slices.Contains(keys, e.Key) {
			m.values[e.Key] = e.Node
		} else {
			e.Fail("%s", cmp.Or(hints[e.Key], UnknownKey(e.Key, keys)))
		}
	}
	return m
}

// Get returns a key's value, which may be absent.
func (m Mapping) Get(key string) Node {
	if value, ok := m.values[key]; ok {
		return value
	}
	return Node{Doc: m.Doc, Path: m.PathTo(key), Line: m.Line}
}

// Require is Get for a key that must be there.
func (m Mapping) Require(key, example string) Node {
	value := m.Get(key)
	if !value.Present() && !m.Malformed {
		value.Fail("this key is required; write for example %s: %s", key, example)
	}
	return value
}

// AtLeastOne refuses a mapping that has none of the keys.
func (m Mapping) AtLeastOne(keys ...string) {
	if !m.Malformed && !slices.ContainsFunc(keys, func(key string) bool { return m.Get(key).Present() }) {
		m.Fail("write at least one of %s", JoinWords(keys, "or"))
	}
}

// ExactlyOne refuses a mapping that has none of the keys, or several.
func (m Mapping) ExactlyOne(keys ...string) {
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !m.Get(key).Present() })
	if len(given) > 1 {
		m.Fail("it has %s; write exactly one of %s", JoinWords(given, "and"), JoinWords(keys, "or"))
	} else if len(given) == 0 && !m.Malformed {
		m.Fail("write exactly one of %s", JoinWords(keys, "or"))
	}
}

// OnlyWith refuses key where it would have no effect.
func (m Mapping) OnlyWith(key, other string) {
	if value := m.Get(key); value.Present() && !m.Get(other).Present() {
		value.Fail("%s has no effect without %s; remove it", key, other)
	}
}
