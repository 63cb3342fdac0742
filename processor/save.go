package processor

import (
	"maps"
	"slices"

	"weir/message/clock"
	"weir/message/wire"
)

// The entries of a saved record. docs/state-format.md gives their layout.
const (
	entryPipeline = iota + 1
	entryGates
	entryRetired
	entryGroup
	entryForgotten
)

// saveState is how a group stands towards the saved state.
type saveState struct {
	changed bool
	// inWaiting and inPressing say which of the journal's lists hold the group.
	inWaiting, inPressing bool
	// stored says that a record holds some version of the group.
	stored bool
}

// journal lists what has changed since it was last saved.
type journal struct {
	// entries holds changes to pipelines and gates, which are all pressing.
	entries           wire.Encoder
	pressing, waiting []*group
}

func (j *journal) note(g *group, pressing bool) {
	switch {
	case pressing && !g.inPressing:
		g.inPressing, j.pressing = true, append(j.pressing, g)
	case !g.inPressing && !g.inWaiting:
		g.inWaiting, j.waiting = true, append(j.waiting, g)
	}
}

func (e *Engine) noteDefined(p *pipeline) {
	if e.options.Durable {
		p.save(&e.journal.entries)
	}
}

func (e *Engine) noteGates(p *pipeline) {
	if e.options.Durable {
		p.saveGates(&e.journal.entries)
	}
}

func (e *Engine) noteRetired(p *pipeline) {
	p.retired = true
	if e.options.Durable {
		e.journal.entries.Uint(entryRetired)
		e.journal.entries.Uint(p.id)
	}
}

// Unsaved reports whether changes are waiting for a Save with room for them.
func (e *Engine) Unsaved() bool { return len(e.journal.waiting) > 0 }

// Save appends a record of the changes since the last Save, or nothing if there
// are none.
//
// It always covers the groups that published or took a message above QoS 0. It adds
// the others only while out holds less than fill bytes, so that a busy QoS 0 group
// can be written once for many messages, and in records of any size. Groups are
// independent, so every record is consistent.
func (e *Engine) Save(out *wire.Encoder, fill int) {
	j := &e.journal
	out.Bytes = append(out.Bytes, j.entries.Bytes...)
	j.entries.Bytes = nil
	for _, g := range j.pressing {
		g.inPressing = false
		e.saveChanges(out, g)
	}
	j.pressing = emptied(j.pressing)
	for last := len(j.waiting) - 1; last >= 0 && len(out.Bytes) < fill; last-- {
		g := j.waiting[last]
		g.inWaiting, j.waiting[last], j.waiting = false, nil, j.waiting[:last]
		e.saveChanges(out, g)
	}
}

func emptied(groups []*group) []*group {
	clear(groups)
	return groups[:0]
}

func (e *Engine) saveChanges(out *wire.Encoder, g *group) {
	if !g.changed || g.table.pipeline.retired {
		return
	}
	g.changed = false
	if g.filed {
		e.saveGroup(out, g, true)
		return
	}
	// A later group of the same key may have taken this one's place in the saved state.
	if successor := g.table.byKey[g.key]; g.stored && (successor == nil || !successor.stored) {
		out.Uint(entryForgotten)
		out.Uint(g.table.id)
		out.Text(g.key)
	}
}

// saveGroup may leave out the held messages that an earlier record has, so that a
// long queue costs no more to save than a short one.
func (e *Engine) saveGroup(out *wire.Encoder, g *group, incremental bool) {
	g.stored = true
	out.Uint(entryGroup)
	out.Uint(g.table.id)
	out.Text(g.key)
	out.Uint(g.used)
	for i := range g.slots {
		c := e.cursor(g, i)
		out.Bool(c.timing())
		if c.timing() {
			t := e.timers[c.timer-1]
			if c.stage().cron != nil {
				t.at += clock.Steady(e.now.Skew)
			}
			out.Int(int64(t.at))
			out.Uint(t.order)
		}
		out.Int(c.mark)
		out.Text(c.memo)
		if !incremental {
			c.saved = 0
		}
		out.Uint(uint64(c.saved))
		out.Len(len(c.held) - int(c.saved))
		for _, m := range c.held[c.saved:] {
			out.Message(m.Message)
			out.Uint(m.arrival)
			out.Int(m.mark)
			out.Int(int64(m.copies))
			out.Bool(m.urgent)
		}
		c.saved = int32(len(c.held))
	}
}

func (p *pipeline) save(out *wire.Encoder) {
	out.Uint(entryPipeline)
	out.Uint(p.id)
	out.Text(p.definition)
	p.saveGates(out)
}

func (p *pipeline) saveGates(out *wire.Encoder) {
	out.Uint(entryGates)
	out.Uint(p.id)
	for _, gate := range p.gates {
		out.Uint(uint64(gate.current))
		out.Uint(uint64(gate.lastRetained))
	}
}

// Snapshot writes the whole state in pieces, between which the engine may run on.
// Restoring its pieces, interleaved in order with the records saved meanwhile,
// gives the present state.
type Snapshot struct {
	engine *Engine
	groups []*group
}

// Snapshot appends the first piece. Like Snapshot.Next, it may be called only
// right after a Save that left nothing Unsaved.
func (e *Engine) Snapshot(out *wire.Encoder) (next func(out *wire.Encoder, size int) (done bool)) {
	groups := make([]*group, 0, e.groupCount)
	for _, p := range e.pipelines {
		p.save(out)
		for _, t := range p.tables() {
			groups = slices.AppendSeq(groups, maps.Values(t.byKey))
		}
	}
	return (&Snapshot{engine: e, groups: groups}).Next
}

// Next appends groups until out holds size bytes, and reports whether it is done.
func (s *Snapshot) Next(out *wire.Encoder, size int) (done bool) {
	for len(s.groups) > 0 && len(out.Bytes) < size {
		if g := s.groups[0]; g.filed {
			s.engine.saveGroup(out, g, false)
		}
		s.groups[0], s.groups = nil, s.groups[1:]
	}
	return len(s.groups) == 0
}
