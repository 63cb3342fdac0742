package processor

import (
	"encoding/json"
	"fmt"

	"weir/config"
	"weir/message"
	"weir/message/ref"
	"weir/message/topic"
)

// pipeline is a config.Pipeline at work.
type pipeline struct {
	engine *Engine
	id     uint64
	spec   config.Pipeline
	// definition is spec as JSON. Pipelines with equal definitions are the same.
	definition string

	keys   keyer
	groups *table
	// seen remembers payloads by topic, to tell new retained messages from replays.
	seen  *table
	gates []*controlGate
	// mayFeed says that some output topic may be one that a pipeline takes.
	mayFeed    bool
	safeLength int
	retired    bool

	counters Counters
	held     int
	key      []byte
}

func (e *Engine) newPipeline(id uint64, spec config.Pipeline) (*pipeline, error) {
	definition, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	p := &pipeline{engine: e, id: id, spec: spec, definition: string(definition), safeLength: safeLength(&spec)}
	stages, err := p.newStages()
	if err == nil {
		p.keys, err = newKeyer(spec.GroupBy)
	}
	if err != nil {
		return nil, fmt.Errorf("pipeline %q: %w", spec.Name, err)
	}
	p.groups = newTable(2*id, p, stages)
	p.seen = newTable(2*id+1, p, []stage{{step: rememberOnly{}}})
	return p, nil
}

func (p *pipeline) newStages() ([]stage, error) {
	var stages []stage
	if p.spec.Urgent != nil {
		marker, err := newUrgency(p.spec.Urgent)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{step: marker})
	}
	for i, spec := range p.spec.Steps {
		s, err := p.newStage(spec)
		if err != nil {
			return nil, err
		}
		s.place = Place{Kind: spec.Kind(), Number: i + 1}
		stages = append(stages, s)
	}
	return stages, nil
}

func (p *pipeline) tables() []*table { return []*table{p.groups, p.seen} }

// receive takes a message that matches the pipeline's from or one of its gates.
func (p *pipeline) receive(in *message.Incoming) {
	if p.control(in) || topic.MatchAny(p.spec.Except, in.Topic) || p.isStaleReplay(in) {
		return
	}
	e := p.engine
	p.counters.Received++
	p.counters.BytesIn += uint64(len(in.Payload))
	e.sequence++
	m := item{Message: in.Message, arrival: e.sequence}
	if fault := p.admit(in); fault.Failed() {
		p.fail(&m, Place{}, fault)
		return
	}
	g := p.groups.find(p.key)
	p.trace(Received, g, &m)
	p.groups.run(g, p.key, m, in.QoS > 0 || in.Retained)
}

// admit checks what is needed on arrival, and leaves the group's key in p.key.
func (p *pipeline) admit(in *message.Incoming) (fault ref.Fault) {
	if in.Oversize || int64(len(in.Payload)) > p.engine.limits.Payload {
		return ref.Fault{Subject: "the payload", Cause: oversize}
	}
	if p.key, fault = p.keys.append(p.key[:0], &in.Message); fault.Failed() {
		return fault
	}
	return p.checkOutputs(&in.Message)
}

// trace reports m if tracing is on, and returns nil otherwise.
func (p *pipeline) trace(kind Kind, g *group, m *item) *Effect {
	if !p.engine.options.Trace {
		return nil
	}
	key := g.key
	if !g.filed {
		key = string(p.key)
	}
	effect := p.report(kind, &m.Message)
	effect.Group, effect.Arrival = p.keys.label(key), m.arrival
	return effect
}

func (p *pipeline) pass(g *group, m *item) {
	p.counters.Passed++
	p.counters.BytesOut += uint64(len(m.Payload))
	p.trace(Passed, g, m)
	p.publish(PublishOutput, p.spec.To, &m.Message)
}

func (p *pipeline) block(g *group, m *item, step Place, reason string) {
	p.counters.Blocked++
	if effect := p.trace(Blocked, g, m); effect != nil {
		effect.Step, effect.Reason = step, reason
	}
	p.publish(PublishSide, p.spec.BlockedTo, &m.Message)
}

func (p *pipeline) fail(failed *item, step Place, fault ref.Fault) {
	m := &failed.Message
	p.counters.countError(fault.Cause.Label)
	effect := p.report(Failed, m)
	effect.Step, effect.Fault, effect.Arrival = step, fault, failed.arrival
	if fault.Cause == oversize {
		return
	}
	p.publishIfPossible(PublishSide, p.spec.ErrorsTo, m)
	if p.spec.PassErrors && p.publishIfPossible(PublishOutput, p.spec.To, m) {
		p.counters.PassedErrors++
		p.counters.BytesOut += uint64(len(m.Payload))
	}
}
