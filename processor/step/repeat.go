package step

import (
	"fmt"
	"time"

	"weir/message/clock"
	"weir/message/form"
)

// repeat makes Count copies of each message, Pause apart.
//
// It holds each message once, with the number of its copies still to leave. A message
// goes to the back of the queue after each copy, which interleaves copies by time,
// the older message first.
type repeat struct {
	Count int32         `json:"count"`
	Pause time.Duration `json:"pause,omitempty"`
}

func readRepeat(n form.Node) repeat {
	m := n.Mapping("count", "pause")
	return repeat{Count: int32(m.Get("count").Integer(0, 10000, 1)), Pause: form.Parsed(m.Get("pause"), form.ParseDuration)}
}

func (s repeat) Describe() string {
	switch s.Count {
	case 0:
		return "blocks every message"
	case 1:
		return "passes each message once"
	}
	return fmt.Sprintf("sends %d copies of each message, %s apart", s.Count, form.FormatDuration(s.Pause))
}

func (s repeat) Traits() Traits { return Traits{Copies: int(s.Count)} }

func (s repeat) Start() Step { return start[none](s) }

func (s repeat) take(t Turn, _ *none, m Item) Fate {
	if s.Count == 0 {
		return t.Block(m, "the count is 0")
	}
	m.Copies = s.Count
	if t.Holds() > 0 && t.Due(0) <= t.Now().Steady { // a piece of work has ended before these copies
		m.Due = t.Now().Steady
		return t.Hold(countDue(t), m)
	}
	return s.send(t, m)
}

func (s repeat) expire(t Turn, _ *none, _ clock.Steady) {
	for t.Holds() > 0 && t.Due(0) <= t.Now().Steady && !t.Exhausted() {
		s.send(t, t.Unhold(0))
	}
	awaitFirst(t)
}

// send passes the copies of m that are due now.
func (s repeat) send(t Turn, m Item) Fate {
	for {
		fate := t.Pass(m, "")
		m.Copies--
		if m.Copies <= 0 {
			return fate
		}
		t.Copied()
		if s.Pause > 0 {
			holdFor(t, m, s.Pause)
			return fate
		}
		if t.Exhausted() {
			hold(t, m)
			PassHeld(t, "")
			return fate
		}
	}
}
