package topic

import (
	"cmp"
	"slices"
	"strings"
)

// Index finds the filters that match a topic, at a cost that follows the topic's
// depth and not the number of filters. The zero Index is empty. Lookups may run
// concurrently once nothing more is added.
type Index struct{ root node }

type node struct {
	// named is searched in order while it is short, and through byLevel after.
	named   []*node
	byLevel map[string]*node
	level   string
	plus    *node
	ends    []int // filters that end at this level
	hashes  []int // filters that go on with #
}

const maxScannedChildren = 4

// Add files a plain filter under id. Several filters may share an id.
func (x *Index) Add(filter string, id int) {
	n := &x.root
	for level := range strings.SplitSeq(filter, "/") {
		if level == "#" {
			n.hashes = append(n.hashes, id)
			return
		}
		n = n.grow(level)
	}
	n.ends = append(n.ends, id)
}

func (n *node) grow(level string) *node {
	if level == "+" {
		if n.plus == nil {
			n.plus = &node{}
		}
		return n.plus
	}
	child := n.child(level)
	if child == nil {
		child = &node{level: level}
		if n.byLevel == nil {
			n.byLevel = map[string]*node{}
		}
		n.named, n.byLevel[level] = append(n.named, child), child
	}
	return child
}

func (n *node) child(level string) *node {
	if len(n.named) > maxScannedChildren {
		return n.byLevel[level]
	}
	for _, child := range n.named {
		if child.level == level {
			return child
		}
	}
	return nil
}

// Lookup returns the ids whose filters match name, ascending and each once. It
// overwrites and reuses scratch.
func (x *Index) Lookup(name string, scratch []int) []int {
	ids := x.root.collect(name, !strings.HasPrefix(name, "$"), scratch[:0])
	if len(ids) > 1 {
		slices.Sort(ids)
		ids = slices.Compact(ids)
	}
	return ids
}

// Overlapping returns the ids whose filters may match a topic that the plain filter
// does, ascending and each once. It does not tell $ topics apart.
func (x *Index) Overlapping(filter string) []int {
	ids := x.root.overlapping(filter, nil)
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (n *node) overlapping(filter string, ids []int) []int {
	level, rest, more := strings.Cut(filter, "/")
	children := []*node{n.plus, n.child(level)}
	ids = append(ids, n.hashes...)
	if HasWildcard(level) {
		children = append(children, n.named...)
	}
	if level == "#" {
		ids, rest, more = append(ids, n.ends...), "#", true
	}
	for _, child := range children {
		switch {
		case child == nil:
		case more:
			ids = child.overlapping(rest, ids)
		default:
			ids = child.finish(ids)
		}
	}
	return ids
}

// collect follows the named child in a loop, and recurses only where a + matches too.
func (n *node) collect(name string, wildcards bool, ids []int) []int {
	for {
		end := 0
		for end < len(name) && name[end] != '/' {
			end++
		}
		named := n.child(name[:end])
		var plus *node
		if wildcards {
			plus = n.plus
			if len(n.hashes) > 0 {
				ids = append(ids, n.hashes...)
			}
		}
		if end == len(name) {
			return plus.finish(named.finish(ids))
		}
		name, wildcards = name[end+1:], true
		if named != nil && plus != nil {
			ids = plus.collect(name, true, ids)
		}
		n = cmp.Or(named, plus)
		if n == nil {
			return ids
		}
	}
}

// finish adds the filters that match a topic which ends at n, if there is such a node.
func (n *node) finish(ids []int) []int {
	if n == nil {
		return ids
	}
	return append(append(ids, n.ends...), n.hashes...)
}
