package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxNodes stops aliases from multiplying a small file into endless work.
const maxNodes = 1_000_000

// node is a place in the configuration and the value there, if any. Reading an
// absent node gives a zero value and no problem.
type node struct {
	parser *parser
	yaml   *yaml.Node // nil if absent
	path   string
	line   int
	// variable is the environment variable that can set the value, and fromEnv says that it did.
	variable string
	fromEnv  bool
}

func (n node) present() bool { return n.yaml != nil }

func (n node) is(kind yaml.Kind) bool { return n.present() && n.yaml.Kind == kind }

// blank reports a key with nothing after it.
func (n node) blank() bool {
	return n.is(yaml.ScalarNode) && n.yaml.Tag == "!!null" && n.yaml.Value == ""
}

func (n node) problem(text string) Problem {
	if n.fromEnv {
		return Problem{Source: n.variable, Path: n.path, Text: text}
	}
	return Problem{Source: n.parser.file, Line: n.line, Path: n.path, Text: text}
}

// fail records a problem here. Its arguments are those of fmt.Sprintf.
func (n node) fail(format string, args ...any) {
	n.parser.problems = append(n.parser.problems, n.problem(fmt.Sprintf(format, args...)))
}

func (n node) warn(text string) { n.parser.warnings = append(n.parser.warnings, n.problem(text)) }

func (n node) child(path string, value *yaml.Node) node {
	child := node{parser: n.parser, path: path, line: value.Line}
	if n.parser.visited++; n.parser.visited == maxNodes {
		child.fail("the configuration has more than %d values once its aliases are expanded", maxNodes)
	}
	if n.parser.visited >= maxNodes {
		return child
	}
	child.yaml = value
	if value.Kind == yaml.AliasNode {
		child.yaml = value.Alias
	}
	return child
}

func (n node) pathTo(key string) string {
	if strings.ContainsFunc(key, unicode.IsControl) {
		key = strconv.Quote(key)
	}
	if n.path == "" {
		return key
	}
	return n.path + "." + key
}

var placeholderPattern = regexp.MustCompile(`^\$\{[^{}]*\}$`)

// text returns a single value as it was typed. Its problems never quote the value.
func (n node) text() (string, bool) {
	switch {
	case !n.present():
	case n.is(yaml.SequenceNode):
		n.fail("this is a list; write a single value")
	case n.is(yaml.MappingNode):
		n.fail(`this is a set of keys; write a single value, and quote the value if it starts with {, as in "{topic}"`)
	case n.yaml.Style&yaml.TaggedStyle != 0 && n.yaml.Tag != "!!str":
		n.fail("YAML takes a leading ! for a tag; quote the value")
	case n.blank():
		n.fail("the value is missing; write one, and quote it if it starts with # or &")
	case !n.fromEnv && n.variable != "" && placeholderPattern.MatchString(n.yaml.Value):
		n.fail("${...} is not expanded; set the environment variable %s instead", n.variable)
	case !n.fromEnv && placeholderPattern.MatchString(n.yaml.Value):
		n.fail("${...} is not expanded, and pipelines are not read from the environment; write the value itself")
	default:
		return n.yaml.Value, true
	}
	return "", false
}

// items returns a list's items, or a lone value as the only one.
func (n node) items() []node {
	if !n.present() {
		return nil
	}
	if !n.is(yaml.SequenceNode) {
		return []node{n}
	}
	items := make([]node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.child(fmt.Sprintf("%s[%d]", n.path, i), item)
	}
	return items
}

// someItems is items for a list that may be absent but not empty.
func (n node) someItems() []node {
	items := n.items()
	if n.present() && len(items) == 0 {
		n.fail("the list is empty; write at least one item")
	}
	return items
}

// list returns the items of what must be written as a list.
func (n node) list() []node {
	if n.present() && !n.is(yaml.SequenceNode) {
		n.fail("this is not a list; start each item with a dash")
		return nil
	}
	return n.items()
}

// entry is a key, in lower case, and its value.
type entry struct {
	key string
	node
}

// entries returns a mapping's keys in order, then those that it merges in with <<.
func (n node) entries() []entry {
	const maxMergeDepth = 8
	return n.mergedEntries(maxMergeDepth)
}

func (n node) mergedEntries(depth int) []entry {
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key := strings.ToLower(pair[0].Value)
		value := n.child(n.pathTo(pair[0].Value), pair[1])
		value.line = pair[0].Line
		switch line, repeated := lines[key]; {
		case repeated:
			value.fail("this key is already set on line %d; write each key once", line)
		case pair[0].Tag == "!!merge":
			merged = append(merged, value.mergeSources(n.path, depth)...)
		default:
			own, lines[key] = append(own, entry{key, value}), value.line
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key]; !overridden {
			own, lines[e.key] = append(own, e), e.line
		}
	}
	return own
}

func (n node) mergeSources(into string, depth int) []entry {
	var merged []entry
	for _, source := range n.items() {
		if !source.is(yaml.MappingNode) || depth == 0 {
			n.fail("<< takes an alias of a set of keys, or a list of them, and none that contains itself")
			break
		}
		source.path = into
		merged = append(merged, source.mergedEntries(depth-1)...)
	}
	return merged
}

// mapping is a node whose keys have been checked.
type mapping struct {
	node
	values map[string]node
	// malformed spares the user a problem for each key that it then lacks.
	malformed bool
}

// mapping reads a set of keys, of which a blank value is the empty one.
func (n node) mapping(keys ...string) mapping {
	m := mapping{node: n, values: map[string]node{}}
	if !n.present() || n.blank() {
		return m
	}
	if !n.is(yaml.MappingNode) {
		n.fail("this takes keys, as in {%s: ...}; the keys here are %s", keys[0], strings.Join(keys, ", "))
		m.malformed = true
		return m
	}
	for _, e := range n.entries() {
		if slices.Contains(keys, e.key) {
			m.values[e.key] = e.node
		} else {
			e.fail("%s", unknownKey(e.key, keys))
		}
	}
	return m
}

func (m mapping) get(key string) node {
	if value, ok := m.values[key]; ok {
		return value
	}
	return node{parser: m.parser, path: m.pathTo(key), line: m.line}
}

func (m mapping) require(key, example string) node {
	value := m.get(key)
	if !value.present() && !m.malformed {
		value.fail("this key is required; write for example %s: %s", key, example)
	}
	return value
}

func (m mapping) exactlyOne(keys ...string) {
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !m.get(key).present() })
	if len(given) > 1 {
		m.fail("it has %s; write exactly one of %s", joinWords(given, "and"), joinWords(keys, "or"))
	} else if len(given) == 0 && !m.malformed {
		m.fail("write exactly one of %s", joinWords(keys, "or"))
	}
}

// onlyWith refuses key where it would have no effect.
func (m mapping) onlyWith(key, other string) {
	if value := m.get(key); value.present() && !m.get(other).present() {
		value.fail("%s has no effect without %s; remove it", key, other)
	}
}
