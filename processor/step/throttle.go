package step

import (
	"fmt"
	"time"

	"weir/message/clock"
	"weir/message/form"
)

// throttle lets one message an Interval leave. Its timer runs for the present interval.
type throttle struct {
	Interval time.Duration `json:"interval"`
	Mode     string        `json:"mode"`
}

const (
	leading  = "leading"
	trailing = "trailing"
	both     = "both"
	queue    = "queue"
)

func readThrottle(n form.Node) throttle {
	m := n.Mapping("interval", "rate", "mode")
	m.ExactlyOne("interval", "rate")
	return throttle{
		Interval: max(m.Get("interval").Duration(), form.Parsed(m.Get("rate"), form.ParseRate)),
		Mode:     m.Get("mode").Word(leading, trailing, both, queue),
	}
}

func (s throttle) Describe() string {
	return fmt.Sprintf(map[string]string{
		leading:  "passes a message at once, then blocks the rest for %s",
		trailing: "waits %s from a first message, then releases the latest",
		both:     "passes a message at once, then the latest of each %s that follows",
		queue:    "queues every message and releases them at least %s apart",
	}[s.Mode], form.FormatDuration(s.Interval))
}

func (s throttle) Traits() Traits { return Traits{ByGroup: true, FollowsTime: s.Mode != queue} }

func (s throttle) Widened(scale float64) string {
	if s.Mode == queue {
		return ""
	}
	return "an interval of " + form.FormatDuration(stretch(s.Interval, scale))
}

// interval stays as it is for a queue, which would only fall behind.
func (s *throttle) interval(t Turn) time.Duration {
	if s.Mode == queue {
		return s.Interval
	}
	return stretch(s.Interval, t.Scale())
}

func (s throttle) Start() Step { return start[none](&s) }

func (s *throttle) take(t Turn, _ *none, m Item) Fate {
	switch {
	case s.Mode == queue && t.Timing():
		return hold(t, m)
	case s.Mode == trailing && m.Urgent:
		blockHeld(t, overtaken)
		t.StopTimer()
		return t.Pass(m, "")
	case s.Mode == trailing && !t.Timing():
		t.SetTimer(after(t, s.interval(t)))
		return hold(t, m)
	case m.Urgent:
		blockHeld(t, overtaken)
		return s.passAndPause(t, m, "")
	case !t.Timing():
		return s.passAndPause(t, m, "the first of its interval")
	case s.Mode == leading:
		return t.Block(m, "too soon after the last message passed")
	}
	blockHeld(t, replaced)
	return hold(t, m)
}

func (s *throttle) expire(t Turn, _ *none, _ clock.Steady) {
	if s.Mode == trailing {
		PassHeld(t, "the latest of its interval")
	}
	for t.Holds() > 0 && !t.Timing() {
		s.passAndPause(t, t.Unhold(0), "the interval before it has ended")
	}
}

func (s *throttle) passAndPause(t Turn, m Item, why string) Fate {
	fate := t.Pass(m, why)
	if fate != Failed {
		t.SetTimer(after(t, s.interval(t)))
	}
	return fate
}
