package processor

import (
	"cmp"
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/topic"
)

// Configure puts a plan in force. An unchanged pipeline keeps its state, and a changed or removed one retires.
// It does the first piece of that work.
func (e *Engine) Configure(now clock.Instant, plan Plan) {
	e.Skip(now)
	e.endRestoration()
	old, byDefinition := e.running, map[string]*pipeline{}
	for _, p := range old {
		byDefinition[p.definition] = p
	}
	var added []*pipeline
	e.pipelines, e.limits, e.topology = make([]*pipeline, len(plan.Pipelines)), plan.Limits, plan.Topology
	e.zone = cmp.Or(plan.Zone, time.UTC)
	for i, spec := range plan.Pipelines {
		definition := spec.Definition()
		p := byDefinition[definition]
		if p == nil {
			p = e.newPipeline(spec, definition)
			added = append(added, p)
		}
		delete(byDefinition, definition)
		e.pipelines[i], p.retirement, p.predecessors = p, nil, nil
		p.spec.MaxScale = spec.MaxScale
	}
	retiring := slices.DeleteFunc(slices.Clone(old), func(p *pipeline) bool { return byDefinition[p.definition] == nil })
	e.retire(retiring)
	for _, p := range added {
		if namesake := e.byName[p.spec.Name]; namesake != nil {
			p.counters = namesake.counters
		}
		p.inheritGates(slices.Concat(old, p.predecessors))
		e.journal.noteDefined(p)
	}
	for _, p := range retiring {
		p.passSettledAlarms()
	}
	e.running = slices.Concat(retiring, e.pipelines)
	e.route()
	for _, side := range message.Sides {
		e.journal.noteListening(e, side) // a new step may count silence
	}
	e.scheduleNotices()
	e.spent = 0
	e.work()
}

// retire finds each pipeline's successor: that of the same name or else, as after a new name, one with the same from.
func (e *Engine) retire(retiring []*pipeline) {
	for _, p := range retiring {
		p.retirement, p.predecessors = &retirement{overdue: true, since: e.sequence, unsettled: map[string]bool{}}, nil
		at := slices.IndexFunc(e.pipelines, func(next *pipeline) bool { return next.spec.Name == p.spec.Name })
		if at < 0 {
			at = slices.IndexFunc(e.pipelines, func(next *pipeline) bool {
				return slices.Equal(next.spec.From, p.spec.From) && e.byName[next.spec.Name] == nil
			})
		}
		if at >= 0 {
			next := e.pipelines[at]
			p.retirement.successor, p.retirement.passAlarms = next, p.alarmsTo(next)
			next.predecessors = append(next.predecessors, p)
		}
	}
	for _, p := range retiring {
		p.findFeeders(retiring)
	}
}

// ReleaseAll releases all that is held, as at a limit. It does the first piece of that work.
func (e *Engine) ReleaseAll(now clock.Instant) {
	e.Advance(now)
	e.releasingAll, e.spent = true, 0
	e.work()
}

// route is one filter of one pipeline.
type route struct {
	pipeline *pipeline
	// filter is its position among the pipeline's.
	filter int
}

func (e *Engine) route() {
	e.routes, e.byName = nil, map[string]*pipeline{}
	for side := range e.inputs {
		e.inputs[side].index = topic.Index{}
	}
	for _, p := range e.running {
		e.byName[p.spec.Name] = p
		p.predecessors = slices.DeleteFunc(p.predecessors, func(old *pipeline) bool { return old.retired })
		for i, filter := range p.spec.Filters() {
			p.input().index.Add(topic.Plain(filter), len(e.routes))
			e.routes = append(e.routes, route{p, i})
		}
	}
	for _, p := range e.running {
		for _, side := range message.Sides {
			p.mayFeed[side] = slices.ContainsFunc(p.reaches(side), func(reach string) bool { return len(e.inputs[side].index.Overlapping(reach)) > 0 })
		}
	}
}

// reaches returns filters that cover all that the pipeline can publish where a side's pipelines take from.
func (p *pipeline) reaches(side message.Side) (filters []string) {
	for _, output := range p.outputsTo(side) {
		for _, from := range p.spec.From {
			filters = append(filters, output.Reach(topic.Plain(from)))
		}
	}
	return filters
}
