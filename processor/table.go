package processor

import (
	"slices"
	"unsafe"

	"weir/processor/paged"
	"weir/processor/step"
)

// group is a key for as long as any step remembers something of it. What each step
// remembers is in that step's stage, under the group's number.
type group struct {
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
	groups  paged.List[group]
	index   index
	// width is the memory that each group takes, whatever it holds.
	width     int
	leastUsed evictionQueue

	// row is the number of the group whose turn it is. That may be a newcomer, which
	// is last and has no key yet: most leave no state, and so need none.
	row      int
	newcomer bool
	// leaves says that a piece of work has ended before all that the group's steps have passed has gone on.
	leaves bool
}

func newTable(p *pipeline, position uint64) *table {
	return &table{engine: p.engine, pipeline: p, position: position, width: int(unsafe.Sizeof(group{})) + indexWidth}
}

func (t *table) current() *group { return t.groups.At(t.row) }

// turnTo starts the turn of the key's group. It reports whether there is one.
func (t *table) turnTo(key []byte) (found bool) {
	t.row, found = t.index.find(&t.groups, key)
	return found
}

// admit starts the turn of a newcomer.
func (t *table) admit() {
	t.row, t.newcomer = t.groups.Len(), true
	t.groups.Grow()
	for _, s := range t.stages {
		s.add()
	}
}

// file gives the newcomer its key.
func (t *table) file(key []byte) {
	t.current().key, t.newcomer = string(key), false
	t.index.insert(&t.groups, t.row)
	t.engine.groupCount++
	t.engine.heldBytes += t.charge(len(key))
}

func (t *table) charge(keyLength int) int64 { return int64(t.width + allocated(keyLength)) }

// allocated is about what the allocator hands out for so many bytes.
func allocated(bytes int) int { return (bytes+7)&^7 + bytes/16 }

// run takes m through the steps of the key's group. A change is required if it
// must be stored before m is acknowledged.
func (t *table) run(key []byte, m *step.Item, required bool) step.Fate {
	if !t.turnTo(key) {
		t.admit()
	}
	t.current().used = m.Arrival
	mark := len(t.engine.effects)
	fate := t.deliver(0, m)
	if t.newcomer && t.remembers() {
		t.file(key)
	}
	t.settle(required || t.engine.publishedSince(mark))
	t.engine.afterTurn(t)
	return fate
}

// deliver gives m to a stage, or to the output if that is past the last.
func (t *table) deliver(stage int, m *step.Item) step.Fate {
	if stage == t.screens && stage > 0 {
		t.pipeline.trace(Confirmed, m, Place{}, "")
	}
	if stage == len(t.stages) {
		return t.pipeline.pass(m)
	}
	return t.stages[stage].take(m)
}

func (t *table) remembers() bool { return slices.ContainsFunc(t.stages, (*stage).remembers) }

// settle ends a group's turn: it is forgotten if no step remembers it, and its
// changes are noted for Save.
func (t *table) settle(required bool) {
	if t.leaves {
		t.leaves, t.engine.leaving = false, append(t.engine.leaving, rankedGroup{table: t, key: t.current().key})
	}
	if !t.remembers() {
		t.engine.journal.noteForgotten(t, required)
		t.remove()
	} else if t.current().changed {
		t.engine.journal.note(t, t.row, required)
	}
}

// remove takes out the group whose turn it is, which no step remembers.
func (t *table) remove() {
	e, last := t.engine, t.groups.Len()-1
	if !t.newcomer {
		e.groupCount--
		e.heldBytes -= t.charge(len(t.current().key))
		t.index.remove(&t.groups, t.row)
		t.leastUsed.trim(last)
		e.oldest.trim(e.groupCount)
	}
	t.newcomer = false
	t.groups.Remove(t.row)
	for _, s := range t.stages {
		s.remove()
	}
	if t.row < last {
		e.journal.noteMoved(t, t.row)
	}
}

// release passes on what each chosen step holds, through the steps after it, and makes them forget the
// group. It stops at one whose messages are still leaving.
func (t *table) release(chosen func(*stage) bool) {
	mark := len(t.engine.effects)
	t.releaseStages(t.stages, chosen)
	t.settle(t.engine.publishedSince(mark))
}

func (t *table) releaseStages(stages []*stage, chosen func(*stage) bool) {
	t.engine.spend(0)
	for _, s := range stages {
		if chosen(s) {
			s.release()
		}
		if t.leaves {
			break
		}
	}
}

func everyStage(*stage) bool { return true }

// drop forgets the group without releasing what it holds.
func (t *table) drop() {
	for _, s := range t.stages {
		s.clearExit()
		s.reset()
	}
	t.remove()
}
