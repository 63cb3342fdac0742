package daemon

import (
	"time"

	"weir/message/clock"
	"weir/mqttio/outbound"
)

// A crash hides what was published last: what was in the outbox, and what is made anew from resent input.
// That is at most maxRepeats messages. It is over once the outbox is empty and input has flowed for repeatsLast.
const (
	maxRepeats  = 4 * outbound.MaxInFlight
	repeatsLast = 10 * time.Second
)

// repeats says which of the first output after a start may have been published before it.
type repeats struct {
	left         int
	flowingSince clock.Steady
}

func newRepeats(possible bool) repeats {
	if !possible {
		return repeats{}
	}
	return repeats{left: maxRepeats, flowingSince: clock.Never}
}

// next counts a message, and reports whether it may be a repeat.
func (r *repeats) next() bool {
	if r.over() {
		return false
	}
	r.left--
	return true
}

func (r *repeats) over() bool { return r.left == 0 }

func (r *repeats) update(now clock.Steady, inputFlows, drained bool) {
	r.flowingSince = min(r.flowingSince, now)
	if !inputFlows {
		r.flowingSince = clock.Never
	}
	if drained && now.Sub(r.flowingSince) >= repeatsLast {
		r.left = 0
	}
}
