// Package processor runs pipelines: it matches messages, groups them, takes them
// through their steps and says what to publish.
//
// It is a pure state machine. It starts no goroutine, reads no clock and does no
// I/O: time is an argument, and effects come back to the caller.
package processor

import (
	"weir/config"
	"weir/message"
	"weir/message/clock"
	"weir/message/topic"
	"weir/window"
)

// Options are fixed for an engine's life.
type Options struct {
	// Durable makes the engine track its changes for Save, which must then be called.
	Durable bool
	// Trace adds Received, Passed and Blocked effects.
	Trace bool
}

// Engine holds every pipeline and one deadline queue. It is not safe for
// concurrent use. Its caller:
//
//  1. calls Restore with each saved record, if there are any, then Configure;
//  2. calls Add for each message, and Advance when NextDeadline comes;
//  3. takes the Effects, and stores the publications together with what Save
//     writes before it publishes them or acknowledges their input.
//
// Steady time must not go back from one call to the next.
type Engine struct {
	options       Options
	limits        config.Limits
	outputReturns bool

	pipelines []*pipeline
	routes    topic.Index // to indexes of pipelines
	lastID    uint64

	now    clock.Instant
	timers timerQueue
	// wallTimers counts the timers of cron windows.
	wallTimers int
	// sequence orders arrivals and timers that share an instant.
	sequence uint64
	// lastFailed is the message that most recently turned out to be an error.
	lastFailed uint64
	// restoring holds the pipelines by id, from Restore until the engine first learns the time.
	restoring map[uint64]*pipeline

	heldBytes  int64
	groupCount int
	oldest     victims

	effects []Effect
	journal journal

	matches []int
	scratch []byte
}

// New returns an engine with no pipelines.
func New(options Options) *Engine { return &Engine{options: options} }

// Add advances to now, then gives the message to each pipeline that takes it.
func (e *Engine) Add(now clock.Instant, in message.Incoming) {
	e.Advance(now)
	e.matches = e.routes.Lookup(in.Topic, e.matches)
	for _, i := range e.matches {
		e.pipelines[i].receive(&in)
	}
}

// Takes reports whether the publication would come back to one of the pipelines.
func (e *Engine) Takes(publication *Effect) bool {
	if publication.Kind == PublishOutput && !e.outputReturns {
		return false
	}
	e.matches = e.routes.Lookup(publication.Topic, e.matches)
	return len(e.matches) > 0
}

// Advance does all that is due by now, each thing at its own deadline.
func (e *Engine) Advance(now clock.Instant) {
	for e.FireNext(now) {
	}
}

// FireNext is Advance in small pieces: it fires the earliest timer that is due by
// now, and reports whether there was one.
func (e *Engine) FireNext(now clock.Instant) bool {
	e.followWallClock(now)
	if !e.timers.dueBy(now.Steady) {
		e.now.Steady = max(e.now.Steady, now.Steady)
		return false
	}
	next := e.timers[0]
	e.now.Steady = max(e.now.Steady, next.at)
	mark := len(e.effects)
	e.cursor(next.group, next.step).expire()
	e.settle(next.group, e.publishedSince(mark))
	e.enforceLimits(next.group.table)
	return true
}

// Skip says that nobody drove the engine until now, as after downtime. What is
// overdue then happens at now, so a queue keeps its pace instead of catching up.
func (e *Engine) Skip(now clock.Instant) {
	e.followWallClock(now)
	e.now.Steady = max(e.now.Steady, now.Steady)
}

// NextDeadline returns when Advance next has work to do.
func (e *Engine) NextDeadline() (at clock.Steady, pending bool) {
	if len(e.timers) == 0 {
		return 0, false
	}
	return e.timers[0].at, true
}

// Effects returns, in order, what happened since the last call. The slice is valid
// until the engine is next used.
func (e *Engine) Effects() []Effect {
	const maxKept = 1 << 14
	effects := e.effects
	if e.effects = effects[:0]; cap(effects) > maxKept {
		e.effects = nil
	}
	return effects
}

// FollowsWallClock reports whether a deadline may move if the system clock is set.
func (e *Engine) FollowsWallClock() bool { return e.wallTimers > 0 }

// followWallClock moves cron deadlines when the wall clock has been set. A window
// closes when the clock reaches its time, or the schedule's next if that is sooner.
func (e *Engine) followWallClock(now clock.Instant) {
	if now.Skew == e.now.Skew && e.restoring == nil {
		return
	}
	shift := clock.Steady(now.Skew - e.now.Skew)
	e.now, e.restoring = clock.Instant{Steady: max(e.now.Steady, now.Steady), Skew: now.Skew}, nil
	if e.wallTimers == 0 {
		return
	}
	for i := range e.timers {
		t := &e.timers[i]
		if rule := t.group.table.steps[t.step].cron; rule != nil {
			t.at -= shift
			if next, kind := rule.Open(now); kind == window.Timed {
				t.at = min(t.at, next)
			}
		}
	}
	e.timers.reorder()
}
