package processor

import (
	"weir/config"
	"weir/message"
	"weir/message/condition"
)

func (p *pipeline) newGate(spec *config.Gate) (step, error) {
	if spec.Topic == "" {
		when, err := condition.Parse(spec.When)
		return conditionGate{when: when}, err
	}
	gate := &controlGate{topic: spec.Topic, startsClosed: spec.StartsClosed}
	p.gates = append(p.gates, gate)
	return gate, nil
}

type conditionGate struct {
	untimed
	when *condition.Condition
}

func (g conditionGate) take(c cursor, m item) {
	if new(condition.Machine).Evaluate(g.when, nil, &m.Message) == condition.True {
		c.pass(m)
	} else {
		c.block(m, "the condition does not hold")
	}
}

// position is what a control topic has said. The values are stored.
type position uint8

const (
	unheard position = iota
	opened
	closed
)

// gateState belongs to the pipeline, not to a group.
type gateState struct{ current, lastRetained position }

type controlGate struct {
	untimed
	topic        string
	startsClosed bool
	gateState
}

func (g *controlGate) take(c cursor, m item) {
	if g.current == closed || (g.current == unheard && g.startsClosed) {
		c.block(m, "the gate is closed")
	} else {
		c.pass(m)
	}
}

// control applies in to the gates that listen to its topic, and reports whether any does.
func (p *pipeline) control(in *message.Incoming) (isControl bool) {
	for _, gate := range p.gates {
		if gate.topic != in.Topic {
			continue
		}
		isControl = true
		open, known := config.ParseGateWord(in.Payload)
		if !known {
			p.report(UnknownControl, &in.Message)
			break
		}
		before, said := gate.gateState, closed
		if open {
			said = opened
		}
		if !in.Retained {
			gate.current = said
		} else if said != gate.lastRetained {
			gate.gateState = gateState{said, said}
		}
		if gate.gateState != before {
			p.engine.noteGates(p)
		}
	}
	return isControl
}
