package processor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"weir/message/clock"
	"weir/message/ref"
	"weir/message/topic"
	"weir/message/wire"
	"weir/processor/step"
)

// RestoreFormat1 is Restore for a record of state format 1, all of which must be there.
// Only a Snapshot can store the result.
func (e *Engine) RestoreFormat1(record []byte) error {
	in := wire.NewDecoder(record)
	for in.More() {
		entry, id := in.Uint(), ref.Digest(in.Uint())
		if entry == entryPipeline {
			if spec, err := format1Spec(in.Block()); err != nil {
				in.Fail(fmt.Errorf("a stored pipeline: %w", err))
			} else {
				e.restorePipeline(id, spec)
			}
			continue
		}
		var position ref.Digest
		if entry == entryGroup || entry == entryForgotten {
			id, position = id/2, id%2
		}
		switch p := e.restoring().pipelines[id]; {
		case p == nil:
			in.Fail(errUnknownPipeline)
		case entry == entryGates:
			p.restoreGates(in)
		case entry == entryRetired:
			e.restoreRetired(id)
		case entry == entryGroup:
			t := p.tables()[position]
			t.restoreGroup(in, t.format1Key(in.Block()), turn.restoreFormat1)
		case entry == entryForgotten:
			t := p.tables()[position]
			t.restoreForgotten(t.format1Key(in.Block()))
		default:
			in.Fail(wire.ErrMalformed)
		}
	}
	return in.Err()
}

// format1Spec leaves a pipeline without group_by as the one group that it was.
func format1Spec(definition []byte) (Spec, error) {
	var old struct {
		Spec
		Steps  []json.RawMessage   `json:"steps"`
		Urgent *step.Format1Urgent `json:"urgent"`
	}
	err := json.Unmarshal(definition, &old)
	spec := old.Spec
	if old.Urgent != nil && err == nil {
		spec.Urgent, err = old.Urgent.Urgent()
	}
	for _, stored := range old.Steps {
		definition, stepErr := step.Format1Definition(stored)
		spec.Steps, err = append(spec.Steps, definition), cmp.Or(err, stepErr)
	}
	return spec, err
}

// format1Key gives the one group of a pipeline with one topic that topic as its key.
func (t *table) format1Key(key []byte) []byte {
	if spec := &t.pipeline.spec; len(spec.GroupBy) == 0 && spec.hasOneTopic() {
		return []byte(topic.Plain(spec.From[0]))
	}
	return key
}

func (s turn) restoreFormat1(in *wire.Decoder) {
	s.restoreTimer(in, in.Bool())
	old := step.Format1Slot{Mark: in.Int(), Memo: in.Text(), Held: func(i int) step.Item { return s.slot().held.at(i).unpack() }}
	if s.Timing() {
		old.Deadline = s.timer().at
	}
	s.keepLast(int(min(in.Uint(), math.MaxInt32)))
	for range in.Len() {
		m := step.Item{Message: in.Message(), Arrival: s.engine.restoreSequence(in.Uint()), Due: clock.Steady(in.Int()), Copies: int32(in.Int()), Urgent: in.Bool()}
		s.putIn(s.Holds(), s.engine.packer.pack(&m))
	}
	s.forget()
	s.Inherit(s.lend(), s.row, old)
	s.recharge(0)
}
