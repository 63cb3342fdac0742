package processor

import (
	"unsafe"

	"weir/processor/paged"
	"weir/processor/step"
)

// groupRecord is a key for as long as any step remembers something of it. What each step
// remembers is in that step's stage, under the group's number.
type groupRecord struct {
	key string
	// used is the arrival of the group's latest message.
	used uint64
	hash uint32
	saveState
}

// table is a set of groups that go through the same steps. Groups are numbered
// without gaps, so that nothing is allocated for one but its key and what it holds:
// when one is forgotten, the last takes its number.
type table struct {
	engine   *Engine
	pipeline *pipeline
	// position tells a pipeline's tables apart in the saved state.
	position uint64
	stages   []*stage
	// screens counts the first stages, which decide what is a reading. Alarms is nil without urgent.
	screens int
	alarms  *step.Alarms
	groups  paged.List[groupRecord]
	index   index
	// width is the memory that each group takes, whatever it holds.
	width     int
	leastUsed evictionQueue

	// newcomer says that the last group has no key yet: most leave no state, and so need none.
	newcomer bool
	// leaves says that the group at hand has passed messages that must wait for the next piece of work.
	leaves bool
}

func newTable(p *pipeline, position uint64) *table {
	return &table{engine: p.engine, pipeline: p, position: position, width: int(unsafe.Sizeof(groupRecord{})) + indexWidth}
}

// at returns the group with that number.
func (t *table) at(row int) group { return group{t, row} }

func (t *table) find(key []byte) (_ group, found bool) {
	row, found := t.index.find(&t.groups, key)
	return t.at(row), found
}

// admit returns the key's group, or else a newcomer.
func (t *table) admit(key []byte) group {
	if g, found := t.find(key); found {
		return g
	}
	t.newcomer = true
	t.groups.Grow()
	for _, s := range t.stages {
		s.add()
	}
	return t.at(t.groups.Len() - 1)
}

// findOrRegister returns the key's group, which is a new one unless it was found.
func (t *table) findOrRegister(key []byte) (_ group, found bool) {
	g := t.admit(key)
	if !t.newcomer {
		return g, true
	}
	g.register(key)
	return g, false
}

// all yields the groups from the last to the first. A group only ever moves to a lower number, so that misses none.
func (t *table) all(yield func(group) bool) {
	for row := t.groups.Len() - 1; row >= 0; row-- {
		if !yield(t.at(row)) {
			return
		}
	}
}

func (t *table) charge(keyLength int) int64 { return int64(t.width + allocated(keyLength)) }

// allocated is about what the allocator hands out for so many bytes.
func allocated(bytes int) int { return (bytes+7)&^7 + bytes/16 }
