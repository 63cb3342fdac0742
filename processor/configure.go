package processor

import (
	"slices"

	"weir/message/clock"
	"weir/message/form"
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
	e.pipelines, e.limits, e.outputReturns = make([]*pipeline, len(plan.Pipelines)), plan.Limits, plan.OutputReturns
	for i, spec := range plan.Pipelines {
		definition := spec.Definition()
		if e.pipelines[i] = byDefinition[definition]; e.pipelines[i] == nil {
			e.pipelines[i] = e.newPipeline(spec, definition)
			added = append(added, e.pipelines[i])
		}
		delete(byDefinition, definition)
		e.pipelines[i].retirement, e.pipelines[i].predecessors = nil, nil
	}
	retiring := slices.DeleteFunc(slices.Clone(old), func(p *pipeline) bool { return byDefinition[p.definition] == nil })
	e.retire(retiring)
	for _, p := range added {
		p.inheritGates(old...)
		if len(p.predecessors) > 0 {
			p.succeed(p.predecessors[len(p.predecessors)-1])
		}
		e.journal.noteDefined(p)
	}
	e.running = slices.Concat(retiring, e.pipelines)
	e.route()
	e.scheduleNotices()
	e.spent = 0
	e.work()
}

// retire finds each pipeline's successor: that of the same name or else, as after a new name, one with the same from.
func (e *Engine) retire(retiring []*pipeline) {
	for _, p := range retiring {
		p.retirement, p.predecessors = &retirement{overdue: true}, nil
		at := slices.IndexFunc(e.pipelines, func(next *pipeline) bool { return next.spec.Name == p.spec.Name })
		if at < 0 {
			at = slices.IndexFunc(e.pipelines, func(next *pipeline) bool {
				return slices.Equal(next.spec.From, p.spec.From) && e.byName[next.spec.Name] == nil
			})
		}
		if at >= 0 {
			p.retirement.successor, e.pipelines[at].predecessors = e.pipelines[at], append(e.pipelines[at].predecessors, p)
		}
	}
	for _, p := range retiring {
		p.findFeeders(retiring)
	}
}

// succeed takes over what a consumer would miss: the gates' positions, and which alarms are on. What
// else a group remembers only makes thinning weaker when it is forgotten.
func (p *pipeline) succeed(old *pipeline) {
	if p.spec.Name == old.spec.Name {
		p.counters = old.counters
	}
	p.inheritGates(old)
	from, to := old.groups, p.groups
	if from.alarms() == nil || to.alarms() == nil || !slices.Equal(form.Texts(old.keys), form.Texts(p.keys)) {
		return
	}
	inherit := to.alarms().Succeed(from.alarms())
	for row := range from.groups.Len() {
		if g := from.groups.At(row); from.alarms().Raised(row) {
			to.admit()
			to.file([]byte(g.key))
			to.current().used, to.current().changed = g.used, true
			inherit(to.row, row)
			to.settle(true)
		}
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
	e.index, e.routes, e.byName = topic.Index{}, nil, map[string]*pipeline{}
	for _, p := range e.running {
		e.byName[p.spec.Name] = p
		p.predecessors = slices.DeleteFunc(p.predecessors, func(old *pipeline) bool { return old.retired })
		for i, filter := range p.spec.Filters() {
			e.index.Add(topic.Plain(filter), len(e.routes))
			e.routes = append(e.routes, route{p, i})
		}
	}
	for _, p := range e.running {
		p.mayFeed = slices.ContainsFunc(p.reaches(), func(reach string) bool { return len(e.index.Overlapping(reach)) > 0 })
	}
}

// reaches returns filters that cover all that the pipeline can publish where Weir subscribes.
func (p *pipeline) reaches() (filters []string) {
	for _, output := range p.returningOutputs() {
		for _, from := range p.spec.From {
			filters = append(filters, output.Reach(topic.Plain(from)))
		}
	}
	return filters
}
