package processor

import (
	"cmp"
	"maps"
	"slices"

	"weir/config"
	"weir/message/clock"
	"weir/message/topic"
)

// Spec is a pipeline's definition.
type Spec = config.Pipeline

// Plan is what an engine is to run.
type Plan = config.Plan

// Configure puts cfg's pipelines and limits in force. An unchanged pipeline keeps
// its state. What a changed or removed one holds is released to its old topics.
//
// Since that release can be large, checkpoint is called after each group. It may
// call Effects and Save.
func (e *Engine) Configure(now clock.Instant, cfg Plan, checkpoint func()) {
	previous := map[string]*pipeline{}
	for _, p := range e.pipelines {
		previous[p.spec.Name] = p
	}
	pipelines := make([]*pipeline, len(cfg.Pipelines))
	kept := map[*pipeline]bool{}
	for i, spec := range cfg.Pipelines {
		p, err := e.newPipeline(e.lastID+uint64(i)+1, spec)
		if err != nil {
			panic(err)
		}
		if old := previous[spec.Name]; old != nil && old.definition == p.definition {
			p, kept[old] = old, true
		}
		pipelines[i] = p
	}

	e.lastID += uint64(len(pipelines))
	e.Skip(now)
	for _, old := range e.pipelines {
		if !kept[old] {
			e.releaseAll(old, checkpoint)
		}
	}
	for _, old := range e.pipelines {
		if !kept[old] {
			e.noteRetired(old)
		}
	}
	for _, p := range pipelines {
		if !kept[p] {
			p.succeed(previous[p.spec.Name])
			e.noteDefined(p)
		}
	}
	e.pipelines, e.limits, e.outputReturns = pipelines, cfg.Limits, cfg.OutputReturns
	e.route()
	for _, t := range e.tables() {
		e.enforceLimits(t)
	}
}

// ReleaseAll releases all that is held, as at a limit.
func (e *Engine) ReleaseAll(now clock.Instant) {
	e.Advance(now)
	for _, p := range e.pipelines {
		e.releaseAll(p, func() {})
	}
}

func (e *Engine) releaseAll(p *pipeline, checkpoint func()) {
	for _, t := range p.tables() {
		byLastUse := func(a, b *group) int { return cmp.Compare(a.used, b.used) }
		for _, g := range slices.SortedFunc(maps.Values(t.byKey), byLastUse) {
			e.release(g)
			checkpoint()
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
			if gate.topic == oldGate.topic {
				gate.gateState = oldGate.gateState
			}
		}
	}
}

func (e *Engine) route() {
	e.routes = topic.Index{}
	var filters []string
	for i, p := range e.pipelines {
		for _, filter := range p.spec.Filters() {
			filters = append(filters, topic.Plain(filter))
			e.routes.Add(topic.Plain(filter), i)
		}
	}
	for _, p := range e.pipelines {
		p.mayFeed = p.mayFeedAny(filters)
	}
}
