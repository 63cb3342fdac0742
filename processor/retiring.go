package processor

import (
	"slices"

	"weir/message"
	"weir/message/ref"
	"weir/message/topic"
)

// A changed or removed pipeline retires: it releases what it holds, through its old steps to its old topics.
// That output, and what is still on its way from before, may be meant for another pipeline that retires too.
// That one is then fed: it stays, and takes those topics, until the output has come back from the broker.

// retirement is the state of a retiring pipeline. It is not stored, since a start finds it anew.
type retirement struct {
	// successor takes the pipeline's place, or is nil.
	successor *pipeline
	// passAlarms is as from alarmsTo. It is due again for a group that has had a message after the arrival since.
	passAlarms func(group)
	since      uint64
	feeders    []*pipeline
	// fedOn has the filters that cover the feeders' output.
	fedOn []string
	// overdue says that it must release what it holds even while it is fed. Taken counts the bytes since it last did.
	overdue bool
	taken   int
	output  outputState
	// unsettled has the keys of the groups whose screens held readings at the edit.
	unsettled map[string]bool
}

// outputState says where a retiring pipeline's output is.
type outputState uint8

const (
	// mayGrow means that there may be more of it, awaited that all has been released, and returned that all has come back.
	mayGrow outputState = iota
	awaited
	returned
)

// staysLocal reports whether a retiring pipeline's successor publishes to the same topics on broker, as
// after an edit that adds an output_broker and keeps the pipeline from using it.
func (p *pipeline) staysLocal() bool {
	next := p.retirement.successor
	return next != nil && next.spec.Direction == Local && slices.EqualFunc(p.spec.To, next.spec.To, func(a, b ref.Template) bool { return a.Same(b) })
}

// findFeeders leaves out what the successor takes anyway. Only output on broker is waited for: output_broker may be away for days.
func (p *pipeline) findFeeders(retiring []*pipeline) {
	r := p.retirement
	for _, other := range retiring {
		for _, reach := range other.reaches(message.Broker) {
			feeds := func(from string) bool {
				return topic.Overlap(topic.Plain(from), reach) && !r.successor.takesAllOf(&p.spec, from)
			}
			if other != p && p.spec.Direction != Down && slices.ContainsFunc(p.spec.From, feeds) {
				r.feeders, r.fedOn = append(r.feeders, other), append(r.fedOn, reach)
			}
		}
	}
}

// takesAllOf reports whether p, which may be nil, takes all that another pipeline does by one of its filters.
func (p *pipeline) takesAllOf(other *Spec, from string) bool {
	covers := func(own string) bool { return topic.Covers(topic.Plain(own), topic.Plain(from)) }
	return p != nil && p.spec.Direction != Down && slices.Equal(p.spec.Except, other.Except) && slices.EqualFunc(p.spec.Above, other.Above, Claim.equal) &&
		slices.ContainsFunc(p.spec.From, covers)
}

func (r *retirement) isFed() bool {
	return slices.ContainsFunc(r.feeders, func(feeder *pipeline) bool { return feeder.retirement.output != returned })
}

// takes reports whether a message that is data for the retiring pipeline is still meant for it.
func (r *retirement) takes(name string) bool {
	return r.isFed() && topic.MatchAny(r.fedOn, name) && (r.successor == nil || !r.successor.spec.Takes(name))
}

// noteTaken keeps what a fed pipeline holds within a piece, so that it can make way at once.
func (r *retirement) noteTaken(e *Engine, m *message.Message) {
	r.taken += m.Size() + workPerMessage
	r.overdue, e.busy = r.overdue || r.taken > e.options.Piece, true
}

// makeWay comes before the successor takes a message, which must not overtake older ones.
func (p *pipeline) makeWay() {
	e := p.engine
	if p.isEmpty() || p.waitsAtGate() {
		return
	}
	piece := e.options.Piece
	e.options.Piece, p.retirement.overdue = 0, true
	p.releaseIfDue()
	e.options.Piece = piece
}

// waitsAtGate reports whether a retiring pipeline is closed on a position that its successor has yet to make sure of.
func (p *pipeline) waitsAtGate() bool {
	successor := p.retirement.successor
	return successor != nil && successor.input() == p.input() && slices.ContainsFunc(p.gates, func(gate *stage) bool {
		return gate.Switch.Waits() && successor.gateOn(gate.traits.Control) != nil
	})
}

func (p *pipeline) isEmpty() bool { return p.groups.groups.Len()+p.seen.groups.Len() == 0 }

// releaseIfDue goes from the least recently used group to the most.
func (p *pipeline) releaseIfDue() {
	e, r := p.engine, p.retirement
	if !e.releasingAll && (r == nil || p.waitsAtGate() || (r.isFed() && !r.overdue)) {
		return
	}
	for _, t := range p.tables() {
		for t.groups.Len() > 0 && !e.exhausted() {
			g := t.leastUsed.next(lastUse, t.alone)
			if r != nil && r.passAlarms != nil && t == p.groups && (lastUse(g) > r.since || r.unsettled[g.key()]) {
				g.releaseHandingOver(r.passAlarms)
			} else {
				g.release(everyStage)
			}
		}
	}
	if r != nil && p.isEmpty() {
		r.overdue, r.taken = false, 0
	}
}

func (g group) screensHold() bool {
	return slices.ContainsFunc(g.stages[:g.screens], func(s *stage) bool { return g.in(s).Holds() > 0 })
}

// releaseHandingOver passes the group's alarms on between the screens, whose readings can change them, and the other stages.
func (g group) releaseHandingOver(passAlarms func(group)) {
	mark := len(g.engine.effects)
	g.releaseStages(g.stages[:g.screens], everyStage)
	if !g.leaves {
		passAlarms(g)
		g.releaseStages(g.stages[g.screens:], everyStage)
	}
	g.settle(g.engine.publishedSince(mark))
}

func (p *pipeline) isFinished() bool { return p.isEmpty() && !p.retirement.isFed() }

// dismissRetired removes the pipelines that have nothing left to do. One that may feed another stays until
// its output is back, so that a further edit or a restart still finds what it feeds.
func (e *Engine) dismissRetired() {
	for _, p := range e.retiring() {
		if p.isFinished() && (p.retirement.output == returned || !p.mayFeed[message.Broker]) {
			p.retired = true
			e.journal.noteRetired(p)
		}
	}
	before := len(e.running)
	e.running = slices.DeleteFunc(e.running, func(p *pipeline) bool { return p.retired })
	if len(e.running) < before {
		e.route()
	}
}

func (e *Engine) retiring() []*pipeline { return e.running[:len(e.running)-len(e.pipelines)] }

// IsRetiring reports whether any pipeline is still retiring.
func (e *Engine) IsRetiring() bool { return len(e.retiring()) > 0 }

// FedFilters returns the filters, on broker, of the retiring pipelines that are fed. Their messages must still come.
func (e *Engine) FedFilters() (filters []string) {
	for _, p := range e.retiring() {
		if p.retirement.isFed() {
			filters = append(filters, p.spec.From...)
		}
	}
	return filters
}

// AwaitReturns reports whether a retiring pipeline waits for nothing but output that has been published so far.
// The caller then calls Returned, once all of that has come back. It may not be Busy.
func (e *Engine) AwaitReturns() bool {
	retiring := e.retiring()
	next := slices.IndexFunc(retiring, (*pipeline).isFinished)
	if next < 0 && !slices.ContainsFunc(retiring, (*pipeline).waitsAtGate) { // by their filters, each may feed another
		next = slices.IndexFunc(retiring, func(p *pipeline) bool { return p.retirement.output != returned })
	}
	for i, p := range retiring {
		if i == next || p.isFinished() {
			p.retirement.output = awaited
		}
	}
	return next >= 0
}

// Returned ends the wait that AwaitReturns began. After a Configure it does nothing.
func (e *Engine) Returned() {
	for _, p := range e.retiring() {
		if p.retirement.output == awaited {
			p.retirement.output = returned
		}
	}
	e.busy = true
}
