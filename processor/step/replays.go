package step

import (
	"weir/message/ref"
	"weir/message/wire"
)

// Replays tells a new retained message from the broker's replay of a known one, for
// retained: process. It runs beside a pipeline's steps, with a group for each topic,
// and only answers: Blocked for a known replay, and else Passed.
//
// A replay is new unless it equals the topic's last replay or its last live message.
// The second matters because a live message that the broker retains looks like any
// other, and comes again after a reconnect.
type Replays struct{ untimed[seen] }

// Describe implements Spec.
func (Replays) Describe() string { return "takes each retained message once" }

// Traits implements Spec.
func (Replays) Traits() Traits { return Traits{} }

// Start implements Spec.
func (s Replays) Start() Step { return start[seen](s) }

type seen struct{ replayed, live memory }

func (s *seen) code(c *wire.Codec) {
	s.replayed.code(c)
	s.live.code(c)
}

func (*seen) size() int     { return 0 }
func (s *seen) empty() bool { return *s == seen{} }

func (Replays) take(t Turn, s *seen, m Item) Fate {
	payload := memory{ref.DigestOf(m.Payload), known}
	s.replayed.confirm(t, m.Payload, payload)
	s.live.confirm(t, m.Payload, payload)
	before := *s
	if m.Replay {
		s.replayed = payload
	} else {
		s.live = payload
	}
	if *s != before {
		t.Changed()
	}
	if m.Replay && (payload == before.replayed || payload == before.live) {
		return Blocked
	}
	return Passed
}
