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
	// Burst is zero in place of 1.
	Burst int32 `json:"burst,omitempty"`
}

const (
	leading  = "leading"
	trailing = "trailing"
	both     = "both"
	queue    = "queue"
)

func readThrottle(n form.Node) throttle {
	const largestBurst = 100_000
	m := n.Mapping("interval", "rate", "mode", "burst")
	m.ExactlyOne("interval", "rate")
	s := throttle{
		Interval: max(m.Get("interval").Duration(), form.Parsed(m.Get("rate"), form.ParseRate)),
		Mode:     m.Get("mode").Word(leading, trailing, both, queue),
	}
	if burst := m.Get("burst"); burst.Present() && !s.isBucket() {
		burst.Fail("burst is for the modes leading and queue; remove it, or change the mode")
	} else if size := burst.Integer(1, largestBurst, 1); size > 1 {
		s.Burst = int32(size)
	}
	return s
}

func (s *throttle) isBucket() bool { return s.Mode == leading || s.Mode == queue }

func (s throttle) Describe() string {
	if s.Burst > 0 {
		rest := map[string]string{leading: "blocks", queue: "queues"}[s.Mode]
		return fmt.Sprintf("passes up to %d messages at once, then one in %s, and %s the rest", s.Burst, form.FormatDuration(s.Interval), rest)
	}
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

func (s throttle) Start() Step {
	switch {
	case s.Burst > 0:
		return start[tokens](bucket{&s, s.Burst})
	case s.isBucket():
		return start[none](oneToken{bucket{&s, 1}})
	}
	return start[none](&s)
}

// take and expire are for the modes trailing and both.
func (s *throttle) take(t Turn, _ *none, m Item) Fate {
	switch {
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
