package processor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"weir/config"
	"weir/message/clock"
	"weir/message/wire"
)

// Restore applies one record that Save or Snapshot wrote. Records must come in
// order, and before any other use of the engine.
func (e *Engine) Restore(record []byte) error {
	if e.restoring == nil {
		e.restoring = map[uint64]*pipeline{}
	}
	in := wire.NewDecoder(record)
	for in.More() {
		entry, id := in.Uint(), in.Uint()
		if entry == entryPipeline {
			e.restorePipeline(in, id)
			continue
		}
		tableIndex := uint64(0)
		if entry == entryGroup || entry == entryForgotten {
			id, tableIndex = id/2, id%2
		}
		p := e.restoring[id]
		switch {
		case p == nil:
			in.Fail(wire.ErrMalformed)
		case entry == entryGates:
			for _, gate := range p.gates {
				gate.gateState = gateState{position(in.Uint()), position(in.Uint())}
			}
		case entry == entryRetired:
			e.restoreRetired(p)
		case entry == entryGroup:
			e.restoreGroup(in, p.tables()[tableIndex])
		case entry == entryForgotten:
			if g := p.tables()[tableIndex].byKey[in.Text()]; g != nil {
				e.drop(g)
			}
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return in.Err()
}

// RestoreFormat1 is Restore for a record of state format 1.
func (e *Engine) RestoreFormat1(record []byte) error { return e.Restore(record) }

func (e *Engine) restorePipeline(in *wire.Decoder, id uint64) {
	var spec config.Pipeline
	if err := json.Unmarshal([]byte(in.Text()), &spec); err != nil {
		in.Fail(fmt.Errorf("a stored pipeline: %w", err))
		return
	}
	p, err := e.newPipeline(id, spec)
	if err != nil {
		in.Fail(err)
		return
	}
	e.pipelines, e.restoring[id], e.lastID = append(e.pipelines, p), p, max(e.lastID, id)
}

func (e *Engine) restoreRetired(p *pipeline) {
	for _, t := range p.tables() {
		for _, g := range slices.Collect(maps.Values(t.byKey)) {
			e.drop(g)
		}
	}
	e.pipelines = slices.DeleteFunc(e.pipelines, func(other *pipeline) bool { return other == p })
	delete(e.restoring, p.id)
}

// drop forgets a group without releasing what it holds.
func (e *Engine) drop(g *group) {
	for i := range g.slots {
		e.cursor(g, i).reset()
	}
	e.forget(g)
}

func (e *Engine) restoreGroup(in *wire.Decoder, t *table) {
	key := in.Text()
	g := t.byKey[key]
	if g == nil {
		g = t.newGroup()
		e.file(g, key)
	}
	g.used = e.restoreSequence(in)
	for i := range g.slots {
		c := e.cursor(g, i)
		if in.Bool() {
			// A cron deadline is stored as wall time, which is right for the engine's
			// present skew of zero. The first real instant moves it.
			c.placeTimer(clock.Steady(in.Int()), e.restoreSequence(in))
		} else {
			c.stopTimer()
		}
		c.setMark(in.Int())
		c.setMemo([]byte(in.Text()))
		// There may be fewer than kept while a snapshot has yet to bring the group whole.
		for kept := in.Uint(); uint64(len(c.held)) > kept; {
			c.remove(0)
		}
		for range in.Len() {
			c.hold(item{Message: in.Message(), arrival: e.restoreSequence(in), mark: in.Int(), copies: int32(in.Int()), urgent: in.Bool()})
		}
		c.saved = int32(len(c.held))
	}
	g.saveState = saveState{stored: true}
}

func (e *Engine) restoreSequence(in *wire.Decoder) uint64 {
	place := in.Uint()
	e.sequence = max(e.sequence, place)
	return place
}
