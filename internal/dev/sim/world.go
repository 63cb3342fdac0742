// Package sim hunts for ways in which Weir loses a message. It runs the real loop, engine, store and
// delivery rules on one goroutine, between model brokers, with a virtual clock and a simulated disk.
//
// A seed picks a scenario: the configuration, the traffic, the brokers' habits and the faults. The
// faults then stop, everything must drain, and checks.go compares what came out with what went in.
// One seed always gives the same run.
package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// world is virtual time, and all that is to happen in it.
type world struct {
	now    time.Duration
	random *rand.Rand
	events eventQueue
	// scheduled orders the events that share an instant.
	scheduled uint64
	// trace is nil unless the run is to be read.
	trace *strings.Builder
}

type event struct {
	at    time.Duration
	order uint64
	do    func()
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || (q[i].at == q[j].at && q[i].order < q[j].order)
}

func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func newWorld(seed uint64) *world { return &world{random: rand.New(rand.NewPCG(seed, 1))} }

func (w *world) at(at time.Duration, do func()) {
	w.scheduled++
	heap.Push(&w.events, &event{max(at, w.now), w.scheduled, do})
}

func (w *world) after(wait time.Duration, do func()) { w.at(w.now+wait, do) }

// runUntil lets time pass. An event may call it too, as Weir does while it waits for the disk.
func (w *world) runUntil(end time.Duration) {
	for len(w.events) > 0 && w.events[0].at <= end {
		next := heap.Pop(&w.events).(*event)
		w.now = max(w.now, next.at)
		next.do()
	}
	w.now = max(w.now, end)
}

// await reports whether done became true in time. It looks less often as time goes on.
func (w *world) await(patience time.Duration, done func() bool) bool {
	for start := w.now; !done(); w.runUntil(min(start+patience, w.now+10*time.Millisecond+(w.now-start)/8)) {
		if w.now >= start+patience {
			return false
		}
	}
	return true
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%11.6f  %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// violation is a broken rule. It ends the run, as a panic.
type violation string

func (w *world) failf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.logf("VIOLATION: %s", text)
	panic(violation(text))
}

// dice makes a run's choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most) + 1)) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
