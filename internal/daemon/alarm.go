package daemon

import (
	"math"
	"time"

	"weir/message/clock"
)

// never is the deadline of something that is not due.
const never clock.Steady = math.MaxInt64

// alarm is the daemon's one timer.
type alarm struct {
	*time.Timer
	at clock.Steady
}

func newAlarm() alarm {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return alarm{Timer: timer, at: never}
}

func (a *alarm) set(at clock.Steady, system *clock.System) {
	switch at {
	case a.at:
	case never:
		a.Stop()
	default:
		a.Reset(at.Sub(system.Steady()))
	}
	a.at = at
}

// rang must be called after each receive from C.
func (a *alarm) rang() { a.at = never }

// wakeup gives a value when another goroutine has work for the loop.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}
