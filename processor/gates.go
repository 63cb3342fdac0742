package processor

import "weir/message"

// This file has what the engine does for gates with a control topic. step.Switch has their rules.

// control applies in to the gates that listen to its topic, and reports whether any does.
func (p *pipeline) control(in *message.Incoming) (isControl bool) {
	live := p.engine.options.Live
	for _, gate := range p.gates {
		if gate.traits.Control != in.Topic {
			continue
		}
		before := *gate.Switch
		understood, decides := gate.Switch.Hear(in, live)
		if !understood {
			if in.Cue == message.NoCue {
				p.report(UnknownControl, &in.Message)
			}
			return true
		}
		if !gate.Switch.StoresLike(&before) {
			p.engine.journal.noteGates(p)
		}
		if decides {
			gate.beginDeciding()
		}
		if p.retirement != nil { // it may have been waiting for this
			p.engine.busy = true
		}
		switch {
		case in.Cue == message.Unknowable && before.Waits():
			p.report(GateGuesses, &in.Message).Reason = "the broker refuses the subscription"
		case in.Cue == message.NoCue && !isControl && !in.MayBeReplay() && live:
			p.report(ControlHeard, &in.Message)
		}
		isControl = true
	}
	return isControl
}

// beginDeciding follows a decision on the messages that wait at a gate.
func (s *stage) beginDeciding() { s.undecided, s.engine.busy = s.table.groups.Len(), true }

// resumeWaiting follows a restart with messages at the gate. If it is open, their release was cut short.
func (s *stage) resumeWaiting() {
	s.Switch.NoteHeld()
	if !s.Switch.Waits() {
		s.Switch.LetThrough()
		s.beginDeciding()
	}
}

// decideWaiting carries a decision out. A group only ever moves to a lower number, so going down misses none.
func (s *stage) decideWaiting() {
	e, t := s.engine, s.table
	s.undecided = min(s.undecided, t.groups.Len())
	for ; s.undecided > 0 && !e.exhausted(); s.undecided = min(s.undecided, t.groups.Len()) {
		g := t.at(s.undecided - 1)
		if g.in(s).Holds() == 0 {
			s.undecided--
			continue
		}
		mark := len(e.effects)
		s.Expire(g.in(s).lend(), g.row, e.now.Steady)
		g.settle(e.publishedSince(mark))
	}
}

// holdingGates yields the gates at which messages may be waiting.
func (e *Engine) holdingGates(yield func(*stage) bool) {
	for _, p := range e.running {
		for _, gate := range p.gates {
			if gate.Switch.Holds() && !yield(gate) {
				return
			}
		}
	}
}

// guessAtGates has each of those go by the position that it has, and reports whether there was one.
func (e *Engine) guessAtGates() (found bool) {
	for gate := range e.holdingGates {
		gate.Switch.Trust()
		gate.beginDeciding()
		gate.table.pipeline.report(GateGuesses, &message.Message{Topic: gate.traits.Control}).Reason = "limits.held is reached"
		found = true
	}
	return found
}

// PassWaiting passes all that waits at a gate, and reports whether there was any.
func (e *Engine) PassWaiting() (found bool) {
	for gate := range e.holdingGates {
		gate.Switch.LetThrough()
		gate.beginDeciding()
		found = true
	}
	return found
}

// inheritGates gives each gate the position of one on the same control topic, if there is one: an edit must not
// reopen a closed gate. A later pipeline's position goes before an earlier one's.
func (p *pipeline) inheritGates(others []*pipeline) {
	for _, other := range others {
		for _, gate := range p.gates {
			if known := other.gateOn(gate.traits.Control); known != nil && other.input() == p.input() {
				gate.Switch.Inherit(known.Switch)
			}
		}
	}
}

func (p *pipeline) gateOn(control string) *stage {
	for _, gate := range p.gates {
		if gate.traits.Control == control {
			return gate
		}
	}
	return nil
}
