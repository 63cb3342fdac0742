package step

import (
	"sort"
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
	t.PassFirst(countDue(t), "its delay has ended")
	awaitFirst(t)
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

// countDue counts the first messages, whose holdFor is up.
func countDue(t Turn) int {
	return sort.Search(t.Holds(), func(i int) bool { return t.Due(i) > t.Now().Steady })
}

// awaitFirst sets the timer for the end of the first message's holdFor.
func awaitFirst(t Turn) {
	if t.Holds() == 0 {
		t.StopTimer()
	} else {
		t.SetTimer(t.Due(0))
	}
}
