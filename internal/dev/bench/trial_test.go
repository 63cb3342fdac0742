package main

import (
	"errors"
	"testing"
	"time"
)

// sharedTimerRun is a faultless subject whose timer fires at 10 ms past each second
// but the last, when the load has stopped. Its output takes transit to arrive.
func sharedTimerRun(transit time.Duration) (load, *sent, []arrival) {
	l := load{rate: 100, devices: 10, length: warmUp + 3*time.Second}
	log := &sent{start: time.Unix(0, 0)}
	for n := range l.messages() {
		log.after = append(log.after, time.Duration(n)*10*time.Millisecond)
	}
	var arrivals []arrival
	release := func(newest int, fired time.Time) {
		for n := newest - l.devices + 1; n <= newest; n++ {
			arrivals = append(arrivals, arrival{fired.Add(transit), "sampled/" + l.device(n), l.payload(n)})
		}
	}
	for newest := l.rate + 1; newest < l.messages(); newest += l.rate {
		release(newest, log.at(newest))
	}
	release(l.messages()-1, log.start.Add(l.length+900*time.Millisecond))
	return l, log, arrivals
}

func TestWaitForATimerAfterTheLoadIsNotLateness(t *testing.T) {
	const transit = 7 * time.Millisecond
	l, log, arrivals := sharedTimerRun(transit)
	if lateness, err := l.judge(sharedWindows, log, arrivals); err != nil || lateness != transit {
		t.Errorf("lateness is %v (%v), want %v", lateness, err, transit)
	}
}

func TestFaultyOutputIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func([]arrival) []arrival
		want  error
	}{
		"changed payload": {func(a []arrival) []arrival { a[0].payload += " "; return a }, errWrong},
		"repeated":        {func(a []arrival) []arrival { return append(a, a[len(a)-1]) }, errWrong},
		"final missing":   {func(a []arrival) []arrival { return a[:len(a)-1] }, errBehind},
	} {
		l, log, arrivals := sharedTimerRun(0)
		if _, err := l.judge(sharedWindows, log, c.spoil(arrivals)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
