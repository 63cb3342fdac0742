package processor

import "weir/processor/step"

// group is a handle to one row of a table. It is valid until the table next forgets a group.
type group struct {
	*table
	row int
}

func (g group) record() *groupRecord { return g.groups.At(g.row) }

// key returns that of the message at hand for a newcomer, which has none stored yet.
func (g group) key() string {
	if g.newcomer {
		return string(g.engine.key)
	}
	return g.record().key
}

// in returns the group's place in one of its table's stages.
func (g group) in(s *stage) turn { return turn{s, g.row} }

// turns yields its place in each stage.
func (g group) turns(yield func(turn) bool) {
	for _, s := range g.stages {
		if !yield(g.in(s)) {
			return
		}
	}
}

func (g group) anyTurn(holds func(turn) bool) bool {
	for _, s := range g.stages {
		if holds(g.in(s)) {
			return true
		}
	}
	return false
}

// register gives the newcomer its key.
func (g group) register(key []byte) {
	g.record().key, g.newcomer = string(key), false
	g.index.insert(&g.groups, g.row)
	g.engine.groupCount++
	g.engine.heldBytes += g.charge(len(key))
}

// run takes m through the steps. A change is required if it must be stored before m is acknowledged.
func (g group) run(key []byte, m *step.Item, required bool) step.Fate {
	g.record().used = m.Arrival
	mark := len(g.engine.effects)
	fate := g.deliver(0, m)
	if g.newcomer && g.remembers() {
		g.register(key)
	}
	g.settle(required || g.engine.publishedSince(mark))
	g.engine.afterEvent(g.table)
	return fate
}

// deliver gives m to a stage, or to the output if that is past the last.
func (g group) deliver(position int, m *step.Item) step.Fate {
	if position == g.screens && position > 0 {
		g.trace(Confirmed, m, Place{}, "")
	}
	if position == len(g.stages) {
		return g.pass(m)
	}
	return g.in(g.stages[position]).take(m)
}

func (g group) remembers() bool { return g.anyTurn(turn.remembers) }

// settle ends the work on a group: it is forgotten if no step remembers it, and its changes are noted for Save.
func (g group) settle(required bool) {
	if g.leaves {
		g.leaves = false
		g.engine.leaving = append(g.engine.leaving, rankedGroup{table: g.table, key: g.record().key})
	}
	if !g.remembers() {
		g.engine.journal.noteForgotten(g, required)
		g.remove()
	} else if g.record().changed {
		g.engine.journal.note(g, required)
	}
}

// remove takes out a group that no step remembers.
func (g group) remove() {
	e, last := g.engine, g.groups.Len()-1
	if !g.newcomer {
		e.groupCount--
		e.heldBytes -= g.charge(len(g.record().key))
		g.index.remove(&g.groups, g.row)
		g.leastUsed.trim(last)
		e.oldest.trim(e.groupCount)
	}
	g.newcomer = false
	g.groups.Remove(g.row)
	for s := range g.turns {
		s.remove()
	}
	if g.row < last {
		e.journal.noteMoved(g)
	}
}

// release passes on what each chosen step holds, through the steps after it, and makes them forget the
// group. It stops at one whose messages are still leaving.
func (g group) release(chosen func(*stage) bool) {
	mark := len(g.engine.effects)
	g.releaseStages(g.stages, chosen)
	g.settle(g.engine.publishedSince(mark))
}

func (g group) releaseStages(stages []*stage, chosen func(*stage) bool) {
	g.engine.spendOverhead()
	for _, s := range stages {
		if chosen(s) {
			g.in(s).release()
		}
		if g.leaves {
			break
		}
	}
}

func everyStage(*stage) bool { return true }

// drop forgets the group without releasing what it holds.
func (g group) drop() {
	for s := range g.turns {
		s.clearExit()
		s.reset()
	}
	g.remove()
}
