package processor

import (
	"slices"

	"weir/message"
	"weir/message/topic"
)

// A deadband takes it that the consumer still has what it last passed. This file has the moments when that may not be so.

// reset applies a message to the steps that have its topic under reset_on, and reports whether any has.
func (p *pipeline) reset(in *message.Incoming) (isControl bool) {
	for _, s := range p.resettable {
		if topic.MatchAny(s.traits.ResetOn, in.Topic) {
			isControl = true
			if !in.Retained && in.Cue == message.NoCue {
				s.Reset()
			}
		}
	}
	return isControl
}

// NoteMissed says that Weir may have missed a message under reset_on.
func (e *Engine) NoteMissed() {
	for _, p := range e.running {
		for _, s := range p.resettable {
			s.Reset()
		}
	}
}

// CarryAgain says that a broker may have lost what it retained. The pipelines that keep the retain flag for it forget what
// they have sent there. The result has, for each side, the filters whose retained messages must now be asked for.
func (e *Engine) CarryAgain(destination message.Side) (filters [len(message.Sides)][]string) {
	for _, p := range e.pipelines {
		if !p.spec.KeepsRetain || p.direction().Destination(PublishOutput) != destination {
			continue
		}
		if source := p.spec.Direction.Source(); p.seen.groups.Len() > 0 {
			filters[source] = slices.Concat(filters[source], p.spec.From)
		}
		p.groups.forgetAllOutput()
		p.seen.forgetAllOutput()
	}
	return filters
}

func (t *table) forgetAllOutput() {
	for g := range t.all {
		g.forgetOutput()
	}
}

// forgetOutput has the steps that compare with what they have passed forget the group.
func (g group) forgetOutput() {
	for s := range g.turns {
		if s.traits.ComparesWithOutput {
			s.reset()
		}
	}
	g.settle(true)
}

// NoteExpired takes output that was dropped from its outbox. Its group's deadbands no longer know what the consumer has.
func (e *Engine) NoteExpired(m *message.Outgoing) {
	p := e.byName[m.Pipeline]
	if p == nil {
		return
	}
	p.counters.countError(Expired.Label)
	if m.Expiry == nil {
		return
	}
	// Where the group is a topic, the next replay of what is retained there then counts as new.
	for _, t := range p.tables() {
		if g, found := t.find([]byte(m.Expiry.Group)); found {
			g.forgetOutput()
		}
	}
}
