package processor

import (
	"slices"

	"weir/message"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/topic"
	"weir/processor/step"
)

// publish takes a message that has passed checkTopics for the same templates.
// Topics are filled in twice so that a held message need not keep them.
func (p *pipeline) publish(kind Kind, templates []ref.Template, m *step.Item) {
	e := p.engine
	for i := range templates {
		e.scratch, _ = templates[i].Topic(e.scratch, &e.fields, &m.Message)
		effect := p.report(kind, &m.Message)
		effect.Suspicion = m.Suspicion
		e.spend(len(m.Payload))
		effect.Topic, effect.QoS = string(e.scratch), p.qosOf(m)
		effect.Retain, effect.Expiry = kind == PublishOutput && (p.spec.Retain || m.Retain), p.expiryOf(kind, m)
		if p.spec.Direction == Down && effect.QoS == 0 {
			// After a power cut, a step must not release it again.
			effect.Once, effect.NeedsSync = true, len(p.spec.Steps) > 0
		}
	}
}

// publishIfPossible publishes to those topics that can be filled in, and reports
// whether there was one.
func (p *pipeline) publishIfPossible(kind Kind, templates []ref.Template, m *step.Item) (published bool) {
	for i := range templates {
		if one := templates[i : i+1]; !p.checkTopics(kind, one, &m.Message).Failed() {
			p.publish(kind, one, m)
			published = true
		}
	}
	return published
}

// checkOutputs says why m, whose key is the engine's, cannot go to all of to and blocked_to.
func (p *pipeline) checkOutputs(m *message.Message) ref.Fault {
	if len(p.engine.key)+len(m.Topic) < p.safeLength && !p.mayFeedAny() {
		return ref.Fault{}
	}
	if fault := p.checkTopics(PublishOutput, p.spec.To, m); fault.Failed() {
		return fault
	}
	return p.checkTopics(PublishSide, p.spec.BlockedTo, m)
}

// safeLength spares most pipelines reading a field twice. If their output topics hold
// only text, the topic and parts of the key, it returns the length of key and topic
// below which those cannot fail. Otherwise it returns zero.
func safeLength(spec *Spec) int {
	const maxEscaped = len("%2F")
	safe := topic.MaxLength
	for _, template := range slices.Concat(spec.To, spec.BlockedTo) {
		names := form.Texts(template.References())
		fixed := len(template.Sketch(func(*ref.Reference) string { return "" }))
		unknown := func(name string) bool {
			isRequired := func(k Key) bool { return k.Field != nil && !k.Optional && k.Field.String() == name }
			return name != "topic" && !slices.ContainsFunc(spec.GroupBy, isRequired)
		}
		if fixed == 0 || slices.ContainsFunc(names, unknown) {
			return 0
		}
		safe = min(safe, (topic.MaxLength-fixed)/max(1, maxEscaped*len(names)))
	}
	return safe
}

// checkTopics says why m cannot be published to all of the templates.
func (p *pipeline) checkTopics(kind Kind, templates []ref.Template, m *message.Message) (fault ref.Fault) {
	e := p.engine
	for i := range templates {
		e.scratch, fault = templates[i].Topic(e.scratch, &e.fields, m)
		if fault.Failed() {
			return fault
		}
		for _, side := range message.Sides {
			if p.mayFeed[side] && e.topology.Reaches(p.spec.Direction, kind, side) &&
				e.comesBack([]*pipeline{p}, side, message.Message{Topic: string(e.scratch), Payload: m.Payload}) {
				return ref.Fault{Subject: templates[i].String(), Cause: loop}
			}
		}
	}
	return fault
}

func (p *pipeline) mayFeedAny() bool {
	return p.mayFeed[message.Broker] || p.mayFeed[message.OutputBroker]
}

// comesBack follows m, which the last pipeline of path has published where a side's pipelines take from, and
// reports whether it can reach the first. Payloads never change, so its way is known in advance.
func (e *Engine) comesBack(path []*pipeline, side message.Side, m message.Message) bool {
	for _, i := range e.inputs[side].index.Lookup(m.Topic, nil) {
		next := e.routes[i].pipeline
		switch {
		case next.retirement != nil, next.leavesOut(m.Topic):
			continue
		case next == path[0]:
			return true
		case !next.mayFeedAny() || slices.Contains(path, next):
			continue
		}
		for _, onward := range message.Sides {
			for _, template := range next.outputsTo(onward) {
				name, fault := template.Topic(nil, nil, &m)
				if !fault.Failed() && e.comesBack(append(path, next), onward, message.Message{Topic: string(name), Payload: m.Payload}) {
					return true
				}
			}
		}
	}
	return false
}

// leavesOut reports whether a topic that is routed to the pipeline is no data for it.
func (p *pipeline) leavesOut(name string) bool {
	return topic.MatchAny(p.spec.Except, name) || p.gateOn(name) != nil ||
		slices.ContainsFunc(p.resettable, func(s *stage) bool { return topic.MatchAny(s.traits.ResetOn, name) })
}

// outputsTo returns the templates that publish where a side's pipelines take from.
func (p *pipeline) outputsTo(side message.Side) (templates []ref.Template) {
	if p.engine.topology.Reaches(p.spec.Direction, PublishSide, side) {
		templates = slices.Concat(p.spec.BlockedTo, p.spec.ErrorsTo)
	}
	if p.engine.topology.Reaches(p.spec.Direction, PublishOutput, side) {
		templates = slices.Concat(templates, p.spec.To, p.spec.UrgentTopics())
	}
	return templates
}
