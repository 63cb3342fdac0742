package processor

import (
	"slices"

	"weir/message/clock"
	"weir/message/ref"
	"weir/message/topic"
)

// Configure puts a plan in force. An unchanged pipeline keeps its state. What a
// changed or removed one holds is released to its old topics.
//
// Since that release can be large, checkpoint is called after each group. It may
// call Effects and Save.
func (e *Engine) Configure(now clock.Instant, plan Plan, checkpoint func()) {
	byName, byDefinition := map[string]*pipeline{}, map[string]*pipeline{}
	for _, p := range e.pipelines {
		byName[p.spec.Name], byDefinition[p.definition] = p, p
	}
	pipelines := make([]*pipeline, len(plan.Pipelines))
	kept := map[*pipeline]bool{}
	for i, spec := range plan.Pipelines {
		definition := spec.Definition()
		if pipelines[i] = byDefinition[definition]; pipelines[i] != nil {
			kept[pipelines[i]] = true
		} else {
			pipelines[i] = e.newPipeline(spec, definition)
		}
	}

	e.Skip(now)
	if e.restoration != nil {
		e.restoration = nil
		for _, t := range e.tables() {
			t.releaseTorn()
		}
	}
	retiring := slices.DeleteFunc(slices.Clone(e.pipelines), func(p *pipeline) bool { return kept[p] })
	for _, old := range retiring {
		old.releaseAll(checkpoint)
	}
	for _, old := range retiring {
		old.retired = true
		e.journal.noteRetired(old)
	}
	for _, p := range pipelines {
		if !kept[p] {
			p.succeed(byName[p.spec.Name])
			e.journal.noteDefined(p)
		}
	}
	e.pipelines, e.limits, e.outputReturns = pipelines, plan.Limits, plan.OutputReturns
	e.route()
	if e.options.Live {
		e.idleDue = now.Steady.Add(enoughTime)
	}
	for _, t := range e.tables() {
		e.enforceLimits(t)
	}
}

// ReleaseAll releases all that is held, as at a limit.
func (e *Engine) ReleaseAll(now clock.Instant) {
	e.Advance(now)
	for _, p := range e.pipelines {
		p.releaseAll(func() {})
	}
}

// releaseAll goes from the least recently used group to the most.
func (p *pipeline) releaseAll(checkpoint func()) {
	for _, t := range p.tables() {
		for _, g := range rank(lastUse, []*table{t}) {
			if g.takeTurn() {
				t.release()
				checkpoint()
			}
		}
	}
}

// succeed takes over the counters of the pipeline that had this name, if any, and
// its gates' positions: an edit elsewhere must not reopen a closed gate.
func (p *pipeline) succeed(old *pipeline) {
	if old == nil {
		return
	}
	p.counters = old.counters
	for _, gate := range p.gates {
		for _, oldGate := range old.gates {
			if gate.traits.Control == oldGate.traits.Control {
				*gate.Switch = *oldGate.Switch
			}
		}
	}
}

func (e *Engine) route() {
	e.routes, e.byName = topic.Index{}, map[string]*pipeline{}
	for i, p := range e.pipelines {
		e.byName[p.spec.Name] = p
		for _, filter := range p.spec.Filters() {
			e.routes.Add(topic.Plain(filter), i)
		}
	}
	for _, p := range e.pipelines {
		p.mayFeed = slices.ContainsFunc(p.returningOutputs(), func(output ref.Template) bool {
			return slices.ContainsFunc(p.spec.From, func(from string) bool { return len(e.routes.Overlapping(output.Reach(topic.Plain(from)))) > 0 })
		})
	}
}
