package processor

import (
	"cmp"
	"slices"
	"time"

	"weir/message"
	"weir/message/ref"
	"weir/message/topic"
	"weir/processor/step"
)

// pipeline is a Spec at work.
type pipeline struct {
	engine     *Engine
	spec       Spec
	definition string
	// id names the pipeline in the saved state. It is a digest of the definition.
	id ref.Digest

	above  claims
	keys   keyer
	groups *table
	// seen remembers payloads by topic, to tell new retained messages from replays.
	seen *table
	// gates are the steps with a control topic, and resettable those with reset_on.
	gates, resettable []*stage
	// mayFeed says, for each side, that some output topic may be one that a pipeline takes from there.
	mayFeed    [len(message.Sides)]bool
	safeLength int

	// retirement is set once the pipeline is no longer in the plan, and retired once it is gone.
	retirement *retirement
	retired    bool
	// predecessors are the retiring pipelines whose place it takes.
	predecessors []*pipeline

	// counters is shared with those of them that have its name.
	counters     *Counters
	held         int
	expectations expectations
}

func (e *Engine) newPipeline(spec Spec, definition string) *pipeline {
	p := &pipeline{engine: e, spec: spec, definition: definition, id: ref.DigestOf(definition), keys: spec.keys(), safeLength: safeLength(&spec), counters: &Counters{}}
	p.above = newClaims(spec.Above)
	p.groups, p.seen = newTable(p, 0), newTable(p, 1)
	p.groups.addSteps(&spec)
	p.seen.addStage(step.Replays{}, step.Replays{}.Start(), Place{})
	p.gates = slices.DeleteFunc(slices.Clone(p.groups.stages), func(s *stage) bool { return s.Switch == nil })
	p.resettable = slices.DeleteFunc(slices.Clone(p.groups.stages), func(s *stage) bool { return s.Reset == nil })
	p.expectations = newExpectations(p)
	return p
}

func (p *pipeline) tables() []*table { return []*table{p.groups, p.seen} }

func (p *pipeline) input() *input { return &p.engine.inputs[p.spec.Direction.Source()] }

func (p *pipeline) direction() Direction {
	if p.retirement != nil && p.spec.Direction == Default && p.staysLocal() {
		return Local
	}
	return p.engine.topology.Resolve(p.spec.Direction)
}

const takenAbove = "a pipeline above takes its topic"

// receive is given a message that matches the pipeline's from or one of its gates.
// If that is no data for the pipeline, it says why.
func (p *pipeline) receive(in *message.Incoming) (whyNot string) {
	switch resets := p.reset(in); {
	case p.control(in) || in.Cue != message.NoCue:
		return "it sets a gate"
	case resets:
		return "it resets a deadband"
	case topic.MatchAny(p.spec.Except, in.Topic):
		return "except leaves it out"
	case p.above.cover(in.Topic):
		return takenAbove
	case p.retirement != nil && !p.retirement.takes(in.Topic):
		return "it matches no pipeline's from"
	case p.mayRunTwice(in):
		return "it seems to be a second copy of a command"
	case p.isStaleReplay(in):
		return "it is the broker's replay of a retained message"
	}
	e := p.engine
	if p.retirement != nil {
		p.retirement.noteTaken(e, &in.Message)
	}
	for _, old := range p.predecessors {
		old.makeWay()
	}
	p.counters.Received++
	p.counters.BytesIn += uint64(len(in.Payload))
	e.sequence++
	m := step.Item{Message: in.Message, Arrival: e.sequence, Suspicion: in.Suspicion}
	m.Retain = p.spec.KeepsRetain && in.WasRetained()
	m.Urgent = m.ClearsTopic() // no later message need come to make up for it
	// A replay comes at the QoS that Weir has asked for it.
	m.CameAtQoS0 = p.spec.Direction == Down && in.QoS == 0 && !in.Retained
	if fault := p.admit(in, &m); fault.Failed() {
		p.fail(&m, Place{}, fault)
		if m.ClearsTopic() { // it passes, but does not say which group the consumer no longer has
			p.groups.forgetAllOutput()
		}
		return ""
	}
	if p.spec.Time != nil {
		var readable bool
		m.Time, readable = p.timeOf(&m.Message)
		m.Untimed = !readable
		m.SameReading = readable && m.Suspicion != message.Unsuspected
	}
	g := p.groups.admit(e.key)
	g.trace(Received, &m, Place{}, "")
	g.run(e.key, &m, in.QoS > 0 || in.Retained)
	return ""
}

// countsAsReplay settles the doubt about a message that may be the broker's replay.
func (p *pipeline) countsAsReplay(in *message.Incoming) bool {
	switch {
	case p.spec.KeepsRetain && !p.engine.options.Live: // each line of a capture is live
		return false
	case p.spec.Direction == Down: // a command must not run again
		return in.MayBeReplay()
	case p.spec.ProcessRetained && !p.spec.KeepsRetain: // it is still taken, unless it is known
		return in.MayBeReplay()
	}
	return in.Retained
}

// isStaleReplay reports whether in is a retained replay that the pipeline leaves alone. Under retained: process, it remembers the message.
func (p *pipeline) isStaleReplay(in *message.Incoming) bool {
	e, isReplay := p.engine, p.countsAsReplay(in)
	wasNotRetained := in.Retention == message.NotKept || (p.spec.KeepsRetain && !in.WasRetained())
	if !p.spec.ProcessRetained || wasNotRetained {
		return isReplay
	}
	e.key = append(e.key[:0], in.Topic...)
	e.sequence++
	// A replay must be stored along with whatever it goes on to publish.
	return p.seen.admit(e.key).run(e.key, &step.Item{Message: in.Message, Arrival: e.sequence, Replay: isReplay}, in.Retained || in.QoS > 0) == step.Blocked
}

// admit checks what is needed on arrival, and leaves the group's key in the engine's key.
func (p *pipeline) admit(in *message.Incoming, m *step.Item) (fault ref.Fault) {
	e := p.engine
	if in.Oversize || int64(len(in.Payload)) > e.limits.Payload {
		return ref.Fault{Subject: "the payload", Cause: oversize}
	}
	if p.spec.Direction == Down && p.isLate(in, m) {
		return ref.Fault{Subject: "the command", Cause: Expired}
	}
	p.expectations.examine(&in.Message)
	e.key, fault = p.keys.append(e.key[:0], &e.fields, &in.Message)
	if fault.Failed() {
		return fault
	}
	return p.checkOutputs(&in.Message)
}

// trace reports what has become of m, if tracing is on.
func (g group) trace(kind Kind, m *step.Item, place Place, reason string) {
	if g.engine.options.Trace {
		g.reportFate(kind, m, place, reason)
	}
}

func (g group) reportFate(kind Kind, m *step.Item, place Place, reason string) {
	p := g.pipeline
	effect := p.report(kind, &m.Message)
	effect.Group, effect.Arrival, effect.Step, effect.Reason = p.keys.label(g.key()), m.Arrival, place, reason
	if p.spec.Time != nil {
		effect.Time = time.Unix(0, int64(m.Time)).UTC()
	}
}

func (g group) pass(m *step.Item) step.Fate {
	p := g.pipeline
	p.counters.Passed++
	p.counters.BytesPassed += uint64(len(m.Payload))
	p.counters.BytesOut += uint64(len(m.Payload))
	g.trace(Passed, m, Place{}, cmp.Or(m.Why, "no step stops it"))
	p.storeSeen(m.Topic)
	mark := len(p.engine.effects)
	p.publish(PublishOutput, p.spec.To, m)
	for i := mark; i < len(p.engine.effects) && p.engine.effects[i].Expiry != nil; i++ {
		p.engine.effects[i].Expiry.Group = g.key()
	}
	return step.Passed
}

// storeSeen has a topic's last payload stored with its output. Otherwise a crash could leave an older one, and a replay of that would look known.
func (p *pipeline) storeSeen(topic string) {
	if p.seen.groups.Len() == 0 || !p.engine.journal.on {
		return
	}
	if seen, found := p.seen.find([]byte(topic)); found {
		seen.settle(true)
	}
}

func (g group) block(m *step.Item, place Place, reason string) step.Fate {
	p := g.pipeline
	p.counters.countBlocked(len(m.Payload))
	g.trace(Blocked, m, place, reason)
	p.publish(PublishSide, p.spec.BlockedTo, m)
	return step.Blocked
}

func (p *pipeline) fail(failed *step.Item, place Place, fault ref.Fault) step.Fate {
	m := &failed.Message
	p.counters.countError(fault.Cause.Label)
	effect := p.report(Failed, m)
	effect.Step, effect.Fault, effect.Arrival = place, fault, failed.Arrival
	if fault.Cause == oversize || fault.Cause == Expired {
		return step.Failed
	}
	p.publishIfPossible(PublishSide, p.spec.ErrorsTo, failed)
	if (p.spec.PassErrors || failed.ClearsTopic()) && p.publishIfPossible(PublishOutput, p.spec.To, failed) {
		p.counters.PassedErrors++
		p.counters.BytesOut += uint64(len(m.Payload))
	}
	return step.Failed
}
