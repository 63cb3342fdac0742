package processor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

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
			e.deaf, e.deafSince = in.Bool(), clock.Steady(in.Int())
			e.storedDeaf = e.deaf
		case entryTable:
			t = nil
			if p, position := e.restored(in), in.Uint(); p != nil {
				t = p.tables()[position%2]
			}
		case entryGroup, entryForgotten:
			skipped = cmp.Or(skipped, t.restore(entry, in.Block()))
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return cmp.Or(in.Err(), skipped)
}

func (e *Engine) restorePipeline(storedID ref.Digest, spec Spec) *pipeline {
	p := e.newPipeline(spec, spec.Definition())
	e.pipelines, e.restoring().pipelines[storedID] = append(e.pipelines, p), p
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
		for t.groups.Len() > 0 {
			t.row = t.groups.Len() - 1
			t.drop()
		}
	}
	e.pipelines = slices.DeleteFunc(e.pipelines, func(other *pipeline) bool { return other == p })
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
	t.restoreGroup(in, in.Block(), (*stage).restore)
	return in.Err()
}

func (t *table) restoreForgotten(key []byte) {
	if t.turnTo(key) {
		t.drop()
	}
}

// restoreGroup reads a group's last use, then has each stage restored.
func (t *table) restoreGroup(in *wire.Decoder, key []byte, restore func(*stage, *wire.Decoder)) {
	if !t.turnTo(key) {
		t.admit()
		t.file(key)
	}
	g := t.current()
	g.used = t.engine.restoreSequence(in.Uint())
	for _, s := range t.stages {
		restore(s, in)
	}
	g.saveState = saveState{stored: true}
}

func (s *stage) restore(in *wire.Decoder) {
	s.restoreTimer(in)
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
	for range in.Len() {
		if item := packed(bytes.Clone(in.Block())); len(item) > 0 {
			s.engine.restoreSequence(item.head().Arrival)
			s.putIn(s.Holds(), item)
		}
	}
	s.slot().saved = int32(s.Holds())
}

func (s *stage) restoreTimer(in *wire.Decoder) {
	if in.Bool() {
		// A cron deadline is stored as wall time, which is right for the engine's
		// present skew of zero. The first real instant moves it.
		s.placeTimer(clock.Steady(in.Int()), s.engine.restoreSequence(in.Uint()))
	} else {
		s.StopTimer()
	}
}

// keepOnly drops the held messages that are not among the arrivals. Of copies it keeps the later.
func (s *stage) keepOnly(arrivals []uint64) {
	for i := s.Holds() - 1; i >= 0; i-- {
		if j := slices.Index(arrivals, s.slot().held.at(i).head().Arrival); j >= 0 {
			arrivals = slices.Delete(arrivals, j, j+1)
		} else {
			s.takeOut(i)
		}
	}
}

// keepLast drops all but the last n held messages. There may be fewer while a
// snapshot has yet to bring the group whole.
func (s *stage) keepLast(n int) {
	for s.Holds() > n {
		s.takeOut(0)
	}
}

func (e *Engine) restoreSequence(place uint64) uint64 {
	e.sequence = max(e.sequence, place)
	return place
}

// releaseTorn gives up each group that lacks held messages because a record was lost.
// What it still holds is passed on, since its steps' states no longer describe that.
func (t *table) releaseTorn() {
	isTorn := func(s *stage) bool { return !s.Fits(t.row, s.Holds()) }
	for row := t.groups.Len() - 1; row >= 0; row-- {
		if t.row = row; !slices.ContainsFunc(t.stages, isTorn) {
			continue
		}
		// The last stage goes first, so that none is given a message while it is torn.
		for _, s := range slices.Backward(t.stages) {
			s.forget()
			s.release()
		}
		t.settle(true)
	}
}
