package processor

import (
	"math"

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
	entryTable
	entryListening
)

// maxListed is the most held messages that a record names one by one as still held.
const maxListed = 8

// Unsaved reports whether changes are waiting for a Save that asks for them.
func (e *Engine) Unsaved() bool { return len(e.journal.waiting)+len(e.journal.forgotten) > 0 }

// Save appends changes since the last Save until out holds size bytes, and reports
// whether more remain. It appends nothing if there are none. Each piece can be
// restored without the others.
//
// It covers the groups that published or took a message above QoS 0. It adds the others
// only if waiting is set, so that a busy QoS 0 group is written once for many messages.
// Groups are independent, so the state is consistent whenever none remain.
func (e *Engine) Save(out *wire.Encoder, size int, waiting bool) (more bool) {
	j, r := &e.journal, record{out: out, scratch: &e.packer.scratch}
	for {
		switch {
		case len(j.entries) == 0 && len(j.pressing) == 0 && !j.forgottenPresses && (!waiting || !e.Unsaved()):
			j.entries = nil
			return false
		case r.started && len(out.Bytes) >= size:
			return true
		case len(j.entries) > 0:
			out.Bytes, j.entries, r.started = append(out.Bytes, j.entries[0]...), j.entries[1:], true
		case len(j.forgotten) > 0:
			r.addForgotten(pop(&j.forgotten))
			j.forgottenPresses = j.forgottenPresses && len(j.forgotten) > 0
		case len(j.pressing) > 0:
			r.addChanges(pop(&j.pressing), true)
		default:
			r.addChanges(pop(&j.waiting), false)
		}
	}
}

// record is a piece of saved state in the making.
type record struct {
	out, scratch *wire.Encoder
	started      bool
	// table is the one that the following groups belong to.
	table *table
}

func (r *record) begin(entry uint64, t *table) {
	if t != r.table {
		r.out.Uint(entryTable)
		r.out.Fixed(uint64(t.pipeline.id))
		r.out.Uint(t.position)
	}
	r.table, r.started = t, true
	r.out.Uint(entry)
}

func (r *record) addForgotten(g forgottenGroup) {
	if !g.table.pipeline.retired {
		r.begin(entryForgotten, g.table)
		r.out.Text(g.key)
	}
}

func (r *record) addChanges(listed groupNumber, pressing bool) {
	t := listed.table
	if listed.row >= t.groups.Len() {
		return
	}
	t.row = listed.row
	g := t.current()
	flag := &g.inWaiting
	if pressing {
		flag = &g.inPressing
	}
	if *flag && g.changed {
		r.addGroup(t, true)
	}
	*flag = false
}

// addGroup adds the group whose turn it is. It may leave out the held messages that an
// earlier record has, so that a long queue costs no more to save than a short one.
func (r *record) addGroup(t *table, incremental bool) {
	g, body := t.current(), r.scratch
	g.stored, g.changed = true, false
	body.Text(g.key)
	body.Uint(g.used)
	for _, s := range t.stages {
		s.save(body, incremental)
	}
	r.begin(entryGroup, t)
	r.out.Block(body.Bytes)
	body.Bytes = reused(body.Bytes)
}

func (s *stage) save(out *wire.Encoder, incremental bool) {
	out.Bool(s.Timing())
	if s.Timing() {
		t := *s.timer()
		if s.calendar != nil {
			t.at += clock.Steady(s.engine.now.Skew)
		}
		out.Int(int64(t.at))
		out.Uint(t.order)
	}
	s.engine.codec = wire.Saving(out)
	s.code()

	slot := s.slot()
	if !incremental {
		slot.saved = 0
	}
	saved, held := int(slot.saved), slot.held.len()
	out.Len(saved)
	for i := 0; i < saved && saved <= maxListed; i++ {
		out.Uint(slot.held.at(i).head().Arrival)
	}
	out.Len(held - saved)
	for i := saved; i < held; i++ {
		out.Block(slot.held.at(i))
	}
	slot.saved = int32(held)
}

// code saves or restores the step's clock and state, through the engine's codec.
func (s *stage) code() {
	if s.clocks != nil {
		s.clock().code(&s.engine.codec)
	}
	s.Code(s.table.row, &s.engine.codec)
	s.engine.codec = wire.Codec{}
}

func (p *pipeline) save(out *wire.Encoder) {
	p.saveDefinition(out)
	p.saveGates(out)
}

func (p *pipeline) saveDefinition(out *wire.Encoder) {
	out.Uint(entryPipeline)
	out.Fixed(uint64(p.id))
	out.Text(p.definition)
}

func (p *pipeline) saveGates(out *wire.Encoder) {
	var positions wire.Encoder
	for _, gate := range p.gates {
		gate.Switch.Save(&positions)
	}
	out.Uint(entryGates)
	out.Fixed(uint64(p.id))
	out.Block(positions.Bytes)
}

func (p *pipeline) saveRetirement(out *wire.Encoder) {
	out.Uint(entryRetired)
	out.Fixed(uint64(p.id))
}

func (e *Engine) saveListening(out *wire.Encoder) {
	e.storedDeaf = e.deaf
	out.Uint(entryListening)
	out.Bool(e.deaf)
	out.Int(int64(e.deafSince))
}

// StoredBytes returns a little more than the size of a snapshot.
func (e *Engine) StoredBytes() int64 {
	const perPipeline = 64
	size := e.heldBytes
	for _, p := range e.pipelines {
		size += int64(len(p.definition)) + perPipeline
	}
	return size
}

// Snapshot writes the whole state in pieces, between which the engine may run on. It
// appends the first. Each call of next appends groups until out holds size bytes.
// Restoring the pieces, interleaved in order with what is saved meanwhile, gives the
// present state.
//
// Both may be called only right after a Save that left nothing Unsaved.
func (e *Engine) Snapshot(out *wire.Encoder) (next func(out *wire.Encoder, size int) (done bool)) {
	for _, p := range e.pipelines {
		p.save(out)
	}
	e.saveListening(out)
	// A group only ever moves to a lower number, so going down misses none.
	tables, below := e.tables(), math.MaxInt
	return func(out *wire.Encoder, size int) bool {
		r := record{out: out, scratch: &e.packer.scratch}
		for len(tables) > 0 {
			t := tables[0]
			switch below = min(below, t.groups.Len()); {
			case below == 0:
				tables, below = tables[1:], math.MaxInt
			case len(out.Bytes) >= size:
				return false
			default:
				below--
				t.row = below
				r.addGroup(t, false)
			}
		}
		return true
	}
}
