package step

import (
	"time"

	"weir/message/clock"
	"weir/message/form"
)

// delay is how much later each message leaves.
type delay time.Duration

func readDelay(n form.Node) delay { return delay(form.Parsed(n, form.ParseDuration)) }

func (s delay) Describe() string {
	return "delays each message by " + form.FormatDuration(time.Duration(s))
}

func (delay) Traits() Traits { return Traits{} }

func (s delay) Start() Step { return start[none](s) }

func (s delay) take(t Turn, _ *none, m Item) Fate {
	if s == 0 {
		return t.Pass(m, "")
	}
	return holdFor(t, m, time.Duration(s))
}

func (delay) expire(t Turn, _ *none, _ clock.Steady) {
	releaseDue(t, func(m Item) Fate { return t.Pass(m, "its delay has ended") })
}

// holdFor queues m for d, which must be the same for all of the step's messages.
func holdFor(t Turn, m Item, d time.Duration) Fate {
	m.Due = after(t, d)
	fate := hold(t, m)
	if !t.Timing() {
		t.SetTimer(t.Due(0))
	}
	return fate
}

// releaseDue hands over each message whose holdFor is up, and waits for the next.
func releaseDue(t Turn, release func(Item) Fate) {
	for t.Holds() > 0 && t.Due(0) <= t.Now().Steady {
		release(t.Unhold(0))
	}
	if t.Holds() == 0 {
		t.StopTimer()
	} else {
		t.SetTimer(t.Due(0))
	}
}
