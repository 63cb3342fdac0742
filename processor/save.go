package processor

import (
	"math"

	"weir/message"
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
	entryHeld
	entryListeningToOutput
	entryMissed
)

// The bits that start a slot.
const (
	hasTimer = 1 << iota
	hasExit
)

// heldPerEntry is about the most bytes of held messages in one entry. Further ones follow in entries of their own.
const heldPerEntry = 64 << 10

// maxListed is the most held messages that a record names one by one as still held.
const maxListed = 8

// Unsaved reports whether changes are waiting for a Save that asks for them.
func (e *Engine) Unsaved() bool { return len(e.journal.deferred)+len(e.journal.forgotten) > 0 }

// Save appends changes since the last Save until out holds size bytes, and reports
// whether more remain. It appends nothing if there are none. Each piece can be
// restored without the others.
//
// It covers the groups that published or took a message above QoS 0. It adds the others
// only if waiting is set, so that a busy QoS 0 group is written once for many messages.
// Groups are independent, so the state is consistent whenever none remain.
func (e *Engine) Save(out *wire.Encoder, size int, waiting bool) (more bool) {
	j, r := &e.journal, e.newRecord(out)
	for {
		switch {
		case !e.MidGroup() && len(j.entries) == 0 && len(j.required) == 0 && !j.forgottenIsRequired && (!waiting || !e.Unsaved()):
			j.entries = nil
			return false
		case r.started && len(out.Bytes) >= size:
			return true
		case e.MidGroup():
			r.addUnwritten()
		case len(j.entries) > 0:
			out.Bytes, j.entries, r.started = append(out.Bytes, j.entries[0]...), j.entries[1:], true
		case len(j.forgotten) > 0:
			r.addForgotten(pop(&j.forgotten))
			j.forgottenIsRequired = j.forgottenIsRequired && len(j.forgotten) > 0
		case len(j.required) > 0:
			r.addChanges(pop(&j.required), true)
		default:
			r.addChanges(pop(&j.deferred), false)
		}
	}
}

// MidGroup reports whether the last piece of a Save or a Snapshot has ended within a group.
// Further pieces must then follow before any other use of the engine.
func (e *Engine) MidGroup() bool { return len(e.journal.unwritten) > 0 }

// unwritten is a step's held messages from a position on.
type unwritten struct {
	turn
	from int
}

func (e *Engine) newRecord(out *wire.Encoder) record {
	return record{out: out, scratch: &e.packer.scratch, journal: &e.journal}
}

// record is a piece of saved state in the making.
type record struct {
	out, scratch *wire.Encoder
	journal      *journal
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

func (r *record) addChanges(listed group, required bool) {
	if listed.row >= listed.groups.Len() {
		return
	}
	state := &listed.record().saveState
	flag := &state.inDeferred
	if required {
		flag = &state.inRequired
	}
	if *flag && state.changed {
		r.addGroup(listed, true)
	}
	*flag = false
}

// addGroup may leave out the held messages that an earlier record has, so that a long queue costs no more to save than a short one.
func (r *record) addGroup(g group, incremental bool) {
	own, body := g.record(), r.scratch
	own.stored, own.changed = true, false
	body.Text(own.key)
	body.Uint(own.used)
	for s := range g.turns {
		s.save(body, incremental)
	}
	r.addBody(entryGroup, g.table)
}

func (r *record) addUnwritten() {
	u := r.journal.unwritten[0]
	r.journal.unwritten = r.journal.unwritten[1:]
	r.scratch.Text(u.group().record().key)
	r.scratch.Uint(uint64(u.position))
	u.saveHeld(r.scratch, u.from)
	r.addBody(entryHeld, u.table)
}

func (r *record) addBody(entry uint64, t *table) {
	r.begin(entry, t)
	r.out.Block(r.scratch.Bytes)
	r.scratch.Bytes = reused(r.scratch.Bytes)
}

func (s turn) save(out *wire.Encoder, incremental bool) {
	slot, flags := s.slot(), uint64(0)
	if s.Timing() {
		flags |= hasTimer
	}
	if s.isLeaving() {
		flags |= hasExit
	}
	out.Uint(flags)
	if s.Timing() {
		t := *s.timer()
		if s.calendar != nil {
			t.at += clock.Steady(s.engine.now.Skew)
		}
		out.Int(int64(t.at - s.timerShift()))
		out.Uint(t.order)
	}
	s.engine.codec = wire.Saving(out)
	s.code()

	saved := 0
	if incremental {
		saved, slot.saved = int(slot.saved), int32(slot.held.len())
	}
	out.Len(saved)
	for i := 0; i < saved && saved <= maxListed; i++ {
		out.Uint(slot.held.at(i).head().Arrival)
	}
	s.saveHeld(out, saved)
	if s.isLeaving() {
		out.Uint(uint64(slot.held.exit().messages))
		out.Uint(uint64(slot.held.exit().copies))
	}
}

// saveHeld writes the held messages from a position on, and leaves those that do not fit to a further entry.
func (s turn) saveHeld(out *wire.Encoder, from int) {
	held, end := &s.slot().held, from
	for size := len(out.Bytes); end < held.len() && (end == from || size < heldPerEntry); end++ {
		size += len(held.at(end))
	}
	out.Len(end - from)
	for i := from; i < end; i++ {
		out.Block(held.at(i))
	}
	if j := &s.engine.journal; end < held.len() {
		j.unwritten = append(j.unwritten, unwritten{s, end})
	}
}

// code saves or restores the step's clock and state, through the engine's codec.
func (s turn) code() {
	if s.clocks != nil {
		s.clock().code(&s.engine.codec)
	}
	s.Code(s.row, &s.engine.codec)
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

func (e *Engine) saveListening(out *wire.Encoder, side message.Side) {
	in := &e.inputs[side]
	in.storedDeaf = in.deaf
	out.Uint([...]uint64{entryListening, entryListeningToOutput}[side])
	out.Bool(in.deaf)
	out.Int(int64(in.deafSince))
	out.Uint(entryMissed)
	out.Uint(uint64(side))
	out.Int(int64(in.missed))
}

// StoredBytes returns a little more than the size of a snapshot.
func (e *Engine) StoredBytes() int64 {
	const perPipeline = 64
	size := e.heldBytes
	for _, p := range e.running {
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
	for _, p := range e.running {
		p.save(out)
	}
	for _, side := range message.Sides {
		e.saveListening(out, side)
	}
	// A group only ever moves to a lower number, so going down misses none.
	tables, below := e.tables(), math.MaxInt
	return func(out *wire.Encoder, size int) bool {
		r := e.newRecord(out)
		for len(tables) > 0 {
			t := tables[0]
			below = min(below, t.groups.Len())
			switch {
			case below == 0 && !e.MidGroup():
				tables, below = tables[1:], math.MaxInt
			case len(out.Bytes) >= size:
				return false
			case e.MidGroup():
				r.addUnwritten()
			default:
				below--
				r.addGroup(t.at(below), false)
			}
		}
		return true
	}
}
