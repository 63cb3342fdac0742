package processor

import "slices"

// One event can make any amount of work: a window closes on a million messages, repeat multiplies them, or a
// reload releases every group. So under Options.Piece the engine stops after a piece, and is Busy until
// FireNext has done the rest. Until then no timer goes off, and its caller adds no message.

// workPerMessage is what handling a message or a group counts towards a piece, beside its bytes.
const workPerMessage = 256

// Busy reports whether earlier events have left work for FireNext.
func (e *Engine) Busy() bool { return e.busy }

func (e *Engine) spend(bytes int) { e.spent += bytes + workPerMessage }

func (e *Engine) spendOverhead() { e.spend(0) }

func (e *Engine) exhausted() bool { return e.options.Piece > 0 && e.spent >= e.options.Piece }

// afterEvent follows a message or a timer in a table.
func (e *Engine) afterEvent(t *table) {
	if !e.busy {
		e.enforceLimits(t)
	}
	e.busy = e.busy || e.exhausted()
}

// work does the rest of a piece. Each kind of work goes on only once those before it have none left.
func (e *Engine) work() {
	for len(e.leaving) > 0 && !e.exhausted() {
		g, found := e.leaving[0].find()
		e.leaving = e.leaving[1:]
		if found {
			g.passLeaving()
		}
	}
	for _, p := range e.running {
		for _, gate := range p.gates {
			gate.decideWaiting()
		}
		p.releaseIfDue()
	}
	e.busy = false
	for _, t := range e.tables() {
		e.afterEvent(t)
	}
	e.busy = e.busy || e.exhausted()
	if !e.busy {
		e.releasingAll = false
		e.dismissRetired()
	}
}

// passLeaving goes on from the group's last step, so that nothing piles up on the way.
func (g group) passLeaving() {
	mark := len(g.engine.effects)
	for _, s := range slices.Backward(g.stages) {
		g.in(s).passLeaving()
	}
	g.leaves = g.anyTurn(turn.isLeaving)
	g.settle(g.engine.publishedSince(mark))
}

func (s turn) isLeaving() bool { return s.slot().held.leaving() > 0 }

func (s turn) clearExit() {
	if held := &s.slot().held; held.rest != nil {
		*held.exit() = exit{}
	}
}

// letLeave marks the first n messages that the step holds as passed.
func (s turn) letLeave(n int, why string) {
	exit := s.slot().held.exit()
	exit.messages, exit.why = exit.messages+n, why
	s.Changed()
	s.passLeaving()
	s.table.leaves = s.table.leaves || s.isLeaving()
}

func (s turn) passLeaving() {
	for s.isLeaving() && !s.engine.exhausted() {
		held := &s.slot().held
		exit, m := held.exit(), held.at(0).unpack()
		m.Why = exit.why
		exit.copies++
		if s.traits.Copies > 0 && exit.copies < m.Copies {
			s.Copied()
			s.Changed()
		} else {
			exit.messages, exit.copies = exit.messages-1, 0
			s.takeOut(0)
		}
		s.handOn(&m)
	}
}
