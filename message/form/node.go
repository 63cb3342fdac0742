package form

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxNodes stops aliases from multiplying a small file into endless work.
const maxNodes = 1_000_000

// Node is a place in the configuration and the value there, if any. Reading an
// absent node gives a zero value and no problem.
type Node struct {
	Doc  *Document
	YAML *yaml.Node // nil if absent
	Path string
	Line int
	// Variable is the environment variable that can set the value, and FromEnv says that it did.
	Variable string
	FromEnv  bool
}

// Present reports whether there is a value.
func (n Node) Present() bool { return n.YAML != nil }

// Is reports whether there is a value of that kind.
func (n Node) Is(kind yaml.Kind) bool { return n.Present() && n.YAML.Kind == kind }

// Blank reports a key with nothing after it.
func (n Node) Blank() bool {
	return n.Is(yaml.ScalarNode) && n.YAML.Tag == "!!null" && n.YAML.Value == ""
}

func (n Node) problem(text string) Problem {
	if n.FromEnv {
		return Problem{Source: n.Variable, Path: n.Path, Text: text}
	}
	return Problem{Source: n.Doc.File, Line: n.Line, Path: n.Path, Text: text}
}

// Fail records a problem here. Its arguments are those of fmt.Sprintf.
func (n Node) Fail(format string, args ...any) {
	n.Doc.problems = append(n.Doc.problems, n.problem(fmt.Sprintf(format, args...)))
}

// Warn records something here that is allowed, but probably not meant.
func (n Node) Warn(text string) { n.WarnIf(func(time.Time) bool { return true }, text) }

// WarnIf is Warn for what depends on the time at which warnings are asked for.
func (n Node) WarnIf(applies func(now time.Time) bool, text string) {
	n.Doc.warnings = append(n.Doc.warnings, warning{n.problem(text), applies})
}

func (n Node) child(path string, value *yaml.Node) Node {
	child := Node{Doc: n.Doc, Path: path, Line: value.Line}
	n.Doc.visited++
	if n.Doc.visited == maxNodes {
		child.Fail("the configuration has more than %d values once its aliases are expanded", maxNodes)
	}
	if n.Doc.visited >= maxNodes {
		return child
	}
	child.YAML = value
	if value.Kind == yaml.AliasNode {
		child.YAML = value.Alias
	}
	return child
}

// PathTo returns the path of a key under this node.
func (n Node) PathTo(key string) string {
	if strings.ContainsFunc(key, unicode.IsControl) {
		key = strconv.Quote(key)
	}
	if n.Path == "" {
		return key
	}
	return n.Path + "." + key
}

var placeholderPattern = regexp.MustCompile(`^\$\{[^{}]*\}$`)

// Text returns a single value as it was typed. Its problems never quote the value.
func (n Node) Text() (string, bool) {
	switch {
	case !n.Present():
	case n.Is(yaml.SequenceNode):
		n.Fail("this is a list; write a single value")
	case n.Is(yaml.MappingNode):
		n.Fail(`this is a set of keys; write a single value, and quote the value if it starts with {, as in "{topic}"`)
	case n.YAML.Style&yaml.TaggedStyle != 0 && n.YAML.Tag != "!!str":
		n.Fail("YAML takes a leading ! for a tag; quote the value")
	case n.Blank():
		n.Fail("the value is missing; write one, and quote it if it starts with # or &")
	case !n.FromEnv && n.Variable != "" && placeholderPattern.MatchString(n.YAML.Value):
		n.Fail("${...} is not expanded; set the environment variable %s instead", n.Variable)
	case !n.FromEnv && placeholderPattern.MatchString(n.YAML.Value):
		n.Fail("${...} is not expanded, and pipelines are not read from the environment; write the value itself")
	default:
		return n.YAML.Value, true
	}
	return "", false
}

// Items returns a list's items, or a lone value as the only one.
func (n Node) Items() []Node {
	if !n.Present() {
		return nil
	}
	if !n.Is(yaml.SequenceNode) {
		return []Node{n}
	}
	items := make([]Node, len(n.YAML.Content))
	for i, item := range n.YAML.Content {
		items[i] = n.child(fmt.Sprintf("%s[%d]", n.Path, i), item)
	}
	return items
}

// SomeItems is items for a list that may be absent but not empty.
func (n Node) SomeItems() []Node {
	items := n.Items()
	if n.Present() && len(items) == 0 {
		n.Fail("the list is empty; write at least one item")
	}
	return items
}

// List returns the items of what must be written as a list.
func (n Node) List() []Node {
	if n.Present() && !n.Is(yaml.SequenceNode) {
		n.Fail("this is not a list; start each item with a dash")
		return nil
	}
	return n.Items()
}
