// Package processor runs pipelines: it matches messages, groups them, takes them
// through their steps and says what to publish.
//
// It is a pure state machine. It starts no goroutine, reads no clock and does no
// I/O: time is an argument, and effects come back to the caller.
package processor

import (
	"slices"
	"time"
	"unsafe"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/message/topic"
	"weir/message/wire"
	"weir/window"
)

// Options are fixed for an engine's life.
type Options struct {
	// Durable makes the engine track its changes for Save, which must then be called.
	Durable bool
	// Live says that input has no end. Notices then wait for enough of it, and are
	// reported as effects; otherwise Stats judges by whatever has come.
	Live bool
	// Trace adds an effect for each message's fate. Brief leaves the values that were
	// compared out of their reasons, which is much cheaper.
	Trace, Brief bool
	// Piece is about how many bytes of messages one call may handle, after which the engine is Busy. Zero sets no limit.
	Piece int
	// Expected lets Restore read the groups of these pipelines if their stored definitions are lost.
	Expected []Spec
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
	options  Options
	limits   Limits
	topology Topology
	scale    float64
	zone     *time.Location

	// pipelines are those of the plan. Running has the retiring ones, and then those.
	pipelines, running []*pipeline
	byName             map[string]*pipeline
	inputs             [len(message.Sides)]input
	routes             []route

	// busy is as in Busy, and spent counts the present piece's work.
	busy, releasingAll bool
	spent              int
	// leaving lists the groups with passed messages that are still to leave.
	leaving []rankedGroup

	now    clock.Instant
	timers timerQueue
	// wallTimers counts the timers of cron windows.
	wallTimers int
	// noticeDue is when a pipeline's notices next change by time alone. Their time stands still from unsubscribed on, unless that is Never.
	noticeDue, unsubscribed clock.Steady
	// sequence orders arrivals and timers that share an instant.
	sequence uint64

	heldBytes  int64
	groupCount int
	oldest     evictionQueue

	effects []Effect
	// shown is how many effects the caller was last given.
	shown       int
	journal     journal
	restoration *restoration

	// These are buffers, reused from one message to the next.
	fields       ref.Reader
	packer       packer
	codec        wire.Codec
	matches      []int
	key, scratch []byte
}

// input is what the engine knows of one broker's messages.
type input struct {
	// index gives positions in the engine's routes.
	index topic.Index
	// deaf says that none has come through since deafSince; storedDeaf is what was last saved.
	deaf, storedDeaf bool
	deafSince        clock.Steady
	// missed is the time in which none came before that, and shift what the timers that go by listening have had added.
	missed, shift clock.Steady
}

// New returns an engine with no pipelines.
func New(options Options) *Engine {
	return &Engine{options: options, zone: time.UTC, noticeDue: clock.Never, unsubscribed: clock.Never, journal: journal{on: options.Durable}}
}

// SetTrace turns Options.Trace on or off.
func (e *Engine) SetTrace(on bool) { e.options.Trace = on }

// SetScale has each pipeline's tolerances widen by that factor from now on, up to its MaxScale.
func (e *Engine) SetScale(scale float64) { e.scale = scale }

// Add advances to now, then gives the message to each pipeline that takes it. The
// engine copies what it keeps of the message.
func (e *Engine) Add(now clock.Instant, in message.Incoming) {
	e.Advance(now)
	e.matches, e.spent = e.inputs[in.From].index.Lookup(in.Topic, e.matches), 0
	taken, whyNot := false, "it matches no pipeline's from"
	var last *pipeline
	for _, i := range e.matches {
		r := &e.routes[i]
		if r.pipeline != last {
			last, whyNot = r.pipeline, r.pipeline.receive(&in)
		}
		taken = taken || whyNot == ""
		// A fallback's filter is right, even while it leaves all messages to others.
		if whyNot == "" || whyNot == takenAbove {
			last.expectations.hear(r.filter)
		}
	}
	if e.busy && !e.exhausted() {
		e.work()
	}
	if e.options.Trace && !taken && in.Cue == message.NoCue {
		direction := [...]Direction{message.Broker: Default, message.OutputBroker: Down}[in.From]
		e.effects = append(e.effects, Effect{Kind: Untaken, At: e.now, Direction: direction, Outgoing: message.Outgoing{Message: in.Message}, Reason: whyNot})
	}
}

// Takes reports whether the publication would come back to one of a side's pipelines.
func (e *Engine) Takes(publication *Effect, side message.Side) bool {
	return e.topology.Reaches(publication.Direction, publication.Kind, side) && e.Hears(side, publication.Topic)
}

// Hears reports whether a topic matches a filter of one of a side's pipelines.
func (e *Engine) Hears(side message.Side, name string) bool {
	e.matches = e.inputs[side].index.Lookup(name, e.matches)
	return len(e.matches) > 0
}

// Holds reports whether any step holds a message.
func (e *Engine) Holds() bool {
	return slices.ContainsFunc(e.running, func(p *pipeline) bool { return p.held > 0 })
}

// Advance does all that is due by now, each thing at its own deadline.
func (e *Engine) Advance(now clock.Instant) {
	for e.FireNext(now) {
	}
}

// FireNext is Advance in small pieces: it does a piece of what keeps the engine Busy, or fires the earliest
// timer that is due by now. It reports whether there was either.
func (e *Engine) FireNext(now clock.Instant) bool {
	e.FollowClock(now)
	e.spent = 0
	if e.busy {
		e.work()
		return true
	}
	if !e.timers.dueBy(now.Steady) {
		e.now.Steady = max(e.now.Steady, now.Steady)
		if e.noticeDue == clock.Never || e.noticeDue > now.Steady {
			return false
		}
		e.scheduleNotices()
		return true
	}
	next := e.timers[0]
	e.now.Steady = max(e.now.Steady, next.at)
	mark := len(e.effects)
	g := next.stage.table.at(int(next.row))
	g.in(next.stage).ring()
	for i := mark; i < len(e.effects) && next.stage.clocks != nil && next.stage.traits.DrawsLines; i++ {
		e.effects[i].NeedsSync = true
	}
	g.settle(e.publishedSince(mark))
	e.afterEvent(g.table)
	return true
}

// Skip says that nobody drove the engine until now, as after downtime. What is
// overdue then happens at now, so a queue keeps its pace instead of catching up.
func (e *Engine) Skip(now clock.Instant) {
	e.FollowClock(now)
	e.now.Steady = max(e.now.Steady, now.Steady)
}

// NextDeadline returns when Advance next has work to do.
func (e *Engine) NextDeadline() (at clock.Steady, pending bool) {
	if e.busy {
		return e.now.Steady, true
	}
	at = e.noticeDue
	if len(e.timers) > 0 {
		at = min(at, e.timers[0].at)
	}
	return at, at != clock.Never
}

// Effects returns, in order, what happened since the last call. The slice is valid
// until the engine is next used.
func (e *Engine) Effects() []Effect {
	effects := e.effects
	if len(effects) < e.shown {
		clear(effects[len(effects):min(e.shown, cap(effects))])
	}
	e.effects, e.shown = effects[:0], len(effects)
	// What is kept for reuse must not keep much alive while the engine is idle.
	size := cap(effects) * int(unsafe.Sizeof(Effect{}))
	for i := range effects {
		size += effects[i].Size()
	}
	if size > maxScratch {
		e.effects, e.shown = nil, 0
	}
	e.fields.Reset()
	e.key, e.scratch = reused(e.key), reused(e.scratch)
	return effects
}

// FollowsWallClock reports whether a deadline may move if the system clock is set.
func (e *Engine) FollowsWallClock() bool { return e.wallTimers > 0 }

// FollowClock moves cron deadlines when the wall clock has been set. A window
// closes when the clock reaches its time, or the schedule's next if that is sooner.
func (e *Engine) FollowClock(now clock.Instant) {
	if now.Skew == e.now.Skew && (e.restoration == nil || e.wallTimers == 0) {
		return
	}
	shift := clock.Steady(now.Skew - e.now.Skew)
	e.now = clock.Instant{Steady: max(e.now.Steady, now.Steady), Skew: now.Skew}
	if e.wallTimers == 0 {
		return
	}
	for i := range e.timers {
		t := &e.timers[i]
		if rule := t.stage.calendar; rule != nil {
			t.at -= shift
			if next, kind := rule.Open(now); kind == window.Timed {
				t.at = min(t.at, next)
			}
		}
	}
	e.timers.reorder()
}
