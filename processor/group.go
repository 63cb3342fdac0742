package processor

import (
	"maps"

	"weir/message"
)

// What limits.held charges beside the bytes of keys, messages and remembered values.
const (
	groupOverhead = 56
	itemOverhead  = 40
)

// item is a message on its way through the steps.
type item struct {
	message.Message
	// arrival is the message's place in the engine's sequence.
	arrival uint64
	// mark and copies mean what the step that holds the item wants them to.
	mark   int64
	copies int32
	urgent bool
}

func (m *item) size() int64 { return int64(m.Size()) + itemOverhead }

// slot is one step's state for one group. Every kind of step makes do with these
// fields, so none needs code to save or restore its state. A zero slot is a step
// that has forgotten the group.
type slot struct {
	held []item
	memo string
	mark int64
	// timer is one more than the position in the timer queue, or zero.
	timer int32
	// saved counts the leading held items that are in the saved state already.
	saved int32
}

func (s *slot) timing() bool { return s.timer != 0 }

// group is the state of one key, for as long as any step remembers something.
type group struct {
	key   string
	table *table
	slots []slot
	// used is the arrival of the group's latest message.
	used uint64
	// filed says that the group is in its table.
	filed bool
	saveState
}

func (g *group) remembers() bool {
	for i := range g.slots {
		if s := &g.slots[i]; s.timing() || len(s.held) > 0 || s.memo != "" || s.mark != 0 {
			return true
		}
	}
	return false
}

// table is a set of groups that go through the same steps.
type table struct {
	id       uint64
	pipeline *pipeline
	steps    []stage
	byKey    map[string]*group
	// peak is the most groups that byKey has held.
	peak int
	// spare stands in for an unknown key, so a message that leaves no state allocates nothing.
	spare     *group
	leastUsed victims
}

func newTable(id uint64, p *pipeline, steps []stage) *table {
	return &table{id: id, pipeline: p, steps: steps, byKey: map[string]*group{}}
}

// find returns the key's group. An unknown key gets an empty one, which stays the
// spare until it is filed.
func (t *table) find(key []byte) *group {
	if g := t.byKey[string(key)]; g != nil {
		return g
	}
	if t.spare == nil {
		t.spare = t.newGroup()
	}
	return t.spare
}

func (t *table) newGroup() *group {
	if len(t.steps) != 1 {
		return &group{table: t, slots: make([]slot, len(t.steps))}
	}
	// The commonest shape gets one allocation, which spares two cache misses a message.
	whole := new(struct {
		group group
		slot  [1]slot
		item  [1]item
	})
	whole.slot[0].held = whole.item[:0]
	whole.group = group{table: t, slots: whole.slot[:]}
	return &whole.group
}

// run takes m through the steps of the key's group. A change is pressing if it
// must be stored before m is acknowledged.
func (t *table) run(g *group, key []byte, m item, pressing bool) {
	e := t.pipeline.engine
	g.used = m.arrival
	mark := len(e.effects)
	e.deliver(g, 0, m)
	if !g.filed {
		if !g.remembers() {
			g.changed = false
			return
		}
		e.file(g, string(key))
	}
	e.settle(g, pressing || e.publishedSince(mark))
	e.enforceLimits(t)
}

func (e *Engine) file(g *group, key string) {
	t := g.table
	g.key, g.filed = key, true
	t.byKey[key], t.spare = g, nil
	t.peak = max(t.peak, len(t.byKey))
	e.groupCount++
	e.heldBytes += int64(len(key)) + groupOverhead
}

// settle ends a turn of work on a filed group: it is forgotten if no step
// remembers it, and its changes are noted for Save.
func (e *Engine) settle(g *group, pressing bool) {
	if !g.remembers() {
		e.forget(g)
	}
	if e.options.Durable && g.changed {
		e.journal.note(g, pressing)
	}
}

func (e *Engine) forget(g *group) {
	const minShrinkable = 1024
	t := g.table
	delete(t.byKey, g.key)
	g.filed = false
	e.groupCount--
	e.heldBytes -= int64(len(g.key)) + groupOverhead
	t.leastUsed.trim(len(t.byKey))
	e.oldest.trim(e.groupCount)
	if t.peak > minShrinkable && len(t.byKey) < t.peak/8 {
		// A Go map never gives memory back.
		t.byKey, t.peak = maps.Collect(maps.All(t.byKey)), len(t.byKey)
	}
}
