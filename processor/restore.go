package processor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/message/wire"
)

var errUnknownPipeline = errors.New("groups of a pipeline whose definition is lost")

// restoration is what the engine keeps from the first Restore until Configure.
type restoration struct {
	// pipelines has those restored, by their stored ids, and expected those of Options.
	pipelines map[ref.Digest]*pipeline
	expected  map[ref.Digest]Spec
}

func (e *Engine) restoring() *restoration {
	if e.restoration == nil {
		e.restoration = &restoration{pipelines: map[ref.Digest]*pipeline{}}
	}
	return e.restoration
}

// Restore applies one piece that Save or Snapshot wrote. Pieces must come in order, and
// before any other use of the engine. Some may be missing: it skips what it then cannot
// place, and says so.
func (e *Engine) Restore(record []byte) (skipped error) {
	var t *table
	in := wire.NewDecoder(record)
	for in.More() {
		switch entry := in.Uint(); entry {
		case entryPipeline:
			id, definition := ref.Digest(in.Fixed()), in.Block()
			var spec Spec
			if err := json.Unmarshal(definition, &spec); err != nil {
				skipped = fmt.Errorf("a stored pipeline: %w", err)
			} else if e.restoring().pipelines[id] == nil {
				e.restorePipeline(id, spec).id = id
			}
		case entryGates:
			if p, positions := e.restored(in), in.Block(); p != nil {
				p.restoreGates(wire.NewDecoder(positions))
			}
		case entryRetired:
			if p := e.restored(in); p != nil {
				e.restoreRetired(p.id)
			}
		case entryListening:
			e.inputs[message.Broker].restore(in)
		case entryListeningToOutput:
			e.inputs[message.OutputBroker].restore(in)
		case entryMissed:
			side := in.Uint() % uint64(len(e.inputs))
			e.inputs[side].missed = clock.Steady(in.Int())
		case entryTable:
			t = nil
			if p, position := e.restored(in), in.Uint(); p != nil {
				t = p.tables()[position%2]
			}
		case entryGroup, entryForgotten, entryHeld:
			skipped = cmp.Or(skipped, t.restore(entry, in.Block()))
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return cmp.Or(in.Err(), skipped)
}

func (i *input) restore(in *wire.Decoder) {
	i.deaf, i.deafSince = in.Bool(), clock.Steady(in.Int())
	i.storedDeaf = i.deaf
}

func (e *Engine) restorePipeline(storedID ref.Digest, spec Spec) *pipeline {
	p := e.newPipeline(spec, spec.Definition())
	e.running, e.restoring().pipelines[storedID] = append(e.running, p), p
	e.pipelines = e.running
	return p
}

// restored reads an id, and returns its pipeline. One whose definition is lost may be
// among those expected; otherwise it is nil.
func (e *Engine) restored(in *wire.Decoder) *pipeline {
	r, id := e.restoring(), ref.Digest(in.Fixed())
	if p := r.pipelines[id]; p != nil {
		return p
	}
	if r.expected == nil {
		r.expected = map[ref.Digest]Spec{}
		for _, spec := range e.options.Expected {
			r.expected[ref.DigestOf(spec.Definition())] = spec
		}
	}
	spec, found := r.expected[id]
	if !found {
		return nil
	}
	p := e.restorePipeline(id, spec)
	e.journal.noteEntry(p.saveDefinition)
	return p
}

func (p *pipeline) restoreGates(in *wire.Decoder) {
	for _, gate := range p.gates {
		gate.Switch.Restore(in)
	}
}

func (e *Engine) restoreRetired(storedID ref.Digest) {
	p := e.restoration.pipelines[storedID]
	for _, t := range p.tables() {
		for g := range t.all {
			g.drop()
		}
	}
	e.running = slices.DeleteFunc(e.running, func(other *pipeline) bool { return other == p })
	e.pipelines = e.running
	delete(e.restoration.pipelines, storedID)
}

// restore applies the body of an entry for a group. The table is nil if it is unknown.
func (t *table) restore(entry uint64, body []byte) error {
	switch {
	case t == nil:
		return errUnknownPipeline
	case entry == entryForgotten:
		t.restoreForgotten(body)
		return nil
	}
	in := wire.NewDecoder(body)
	if entry == entryHeld {
		t.restoreMore(in)
	} else {
		t.restoreGroup(in, in.Block(), turn.restore)
	}
	return in.Err()
}

// restoreMore reads further held messages. If damage has taken their group, they are passed on.
func (t *table) restoreMore(in *wire.Decoder) {
	key, position := in.Block(), in.Uint()
	if position >= uint64(len(t.stages)) {
		in.Fail(wire.ErrMalformed)
		return
	}
	g, found := t.findOrRegister(key)
	s := g.in(t.stages[position])
	if !found {
		g.record().stored, s.slot().held.exit().messages = true, math.MaxInt32
	}
	s.restoreHeld(in)
	g.record().changed = false
}

func (t *table) restoreForgotten(key []byte) {
	if g, found := t.find(key); found {
		g.drop()
	}
}

// restoreGroup reads a group's last use, then has each stage restored.
func (t *table) restoreGroup(in *wire.Decoder, key []byte, restore func(turn, *wire.Decoder)) {
	g, _ := t.findOrRegister(key)
	g.record().used = t.engine.restoreSequence(in.Uint())
	for s := range g.turns {
		restore(s, in)
	}
	g.record().saveState = saveState{stored: true}
}

func (s turn) restore(in *wire.Decoder) {
	flags := in.Uint()
	s.restoreTimer(in, flags&hasTimer != 0)
	s.clearExit()
	s.forget()
	s.engine.codec = wire.Restoring(in)
	s.code()
	s.recharge(0)

	kept := int(min(in.Uint(), math.MaxInt32))
	if kept <= maxListed {
		var arrivals [maxListed]uint64
		for i := range kept {
			arrivals[i] = in.Uint()
		}
		s.keepOnly(arrivals[:kept])
	}
	s.keepLast(kept)
	s.restoreHeld(in)
	if flags&hasExit != 0 {
		*s.slot().held.exit() = exit{messages: int(min(in.Uint(), math.MaxInt32)), copies: int32(in.Uint())}
	}
}

func (s turn) restoreHeld(in *wire.Decoder) {
	slot := s.slot()
	for range in.Len() {
		if item := packed(bytes.Clone(in.Block())); len(item) > 0 {
			s.engine.restoreSequence(item.head().Arrival)
			s.putIn(slot.held.len(), item)
		}
	}
	slot.saved = int32(slot.held.len())
}

func (s turn) restoreTimer(in *wire.Decoder, timing bool) {
	if timing {
		// A cron deadline is stored as wall time, which is right for the engine's
		// present skew of zero. The first real instant moves it.
		s.placeTimer(clock.Steady(in.Int()), s.engine.restoreSequence(in.Uint()))
	} else {
		s.StopTimer()
	}
}

// keepOnly drops the held messages that are not among the arrivals, in that order. Of copies it keeps the latest that fit it.
func (s turn) keepOnly(arrivals []uint64) {
	end := s.Holds()
	dropFrom := func(from int) {
		for ; end > from; end-- {
			s.takeOut(end - 1)
		}
	}
	for _, arrival := range slices.Backward(arrivals) {
		at := end - 1
		for at >= 0 && s.slot().held.at(at).head().Arrival != arrival {
			at--
		}
		if at >= 0 {
			dropFrom(at + 1)
			end = at
		}
	}
	dropFrom(0)
}

// keepLast drops all but the last n held messages. There may be fewer while a
// snapshot has yet to bring the group whole.
func (s turn) keepLast(n int) {
	for s.Holds() > n {
		s.takeOut(0)
	}
}

func (e *Engine) restoreSequence(place uint64) uint64 {
	e.sequence = max(e.sequence, place)
	return place
}

// endRestoration makes the restored groups fit for work.
func (e *Engine) endRestoration() {
	if e.restoration == nil {
		return
	}
	e.restoration = nil
	for side := range e.inputs {
		e.shiftTimers(&e.inputs[side])
	}
	for _, t := range e.tables() {
		for g := range t.all {
			g.resume()
		}
	}
	e.route()
}

// resume gives up a group that lacks held messages because a record was lost. What it
// still holds is passed on, since its steps' states no longer describe that.
func (g group) resume() {
	isTorn := false
	for s := range g.turns {
		if held := &s.slot().held; s.isLeaving() {
			held.exit().messages, g.leaves = min(held.leaving(), held.len()), true
		}
		if s.Switch != nil && s.Holds() > 0 {
			s.resumeWaiting()
		}
		isTorn = isTorn || !s.Fits(g.row, s.Holds())
	}
	// The last stage goes first, so that none is given a message while it is torn.
	for i := len(g.stages) - 1; i >= 0 && isTorn; i-- {
		g.in(g.stages[i]).forget()
		g.in(g.stages[i]).release()
	}
	if isTorn || g.leaves {
		g.settle(true)
	}
}
