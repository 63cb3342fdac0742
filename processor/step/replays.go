package step

import (
	"cmp"

	"weir/message/ref"
	"weir/message/wire"
)

// Replays tells a new retained message from the broker's replay of a known one, for
// retained: process. It runs beside a pipeline's steps, with a group for each topic,
// and only answers: Blocked for a known replay, and else Passed.
//
// A replay is new unless it equals the last message that may have been retained. That includes
// live ones, but for those that are known not to be.
type Replays struct{ untimed[seen] }

// Describe implements Spec.
func (Replays) Describe() string { return "takes each retained message once" }

// Traits implements Spec.
func (Replays) Traits() Traits { return Traits{ComparesWithOutput: true} }

// Start implements Spec.
func (s Replays) Start() Step { return start[seen](s) }

type seen struct{ last memory }

// code reads two memories, since format 2 had the last replay and then the last live message.
func (s *seen) code(c *wire.Codec) {
	var replayed memory
	replayed.code(c)
	s.last.code(c)
	s.last = cmp.Or(s.last, replayed)
}

func (*seen) size() int     { return 0 }
func (s *seen) empty() bool { return *s == seen{} }

func (Replays) take(t Turn, s *seen, m Item) Fate {
	payload := memory{ref.DigestOf(m.Payload), known}
	s.last.confirm(t, m.Payload, payload)
	switch {
	case s.last != payload:
		s.last = payload
		t.Changed()
	case m.Replay:
		return Blocked
	}
	return Passed
}
