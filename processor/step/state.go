package step

import (
	"reflect"

	"weir/message/clock"
	"weir/message/wire"
	"weir/processor/paged"
)

// behaviour is what a kind of step does, with a state S for each group.
type behaviour[S any] interface {
	take(t Turn, state *S, m Item) Fate
	// expire is called when the timer, set for due, has run out.
	expire(t Turn, state *S, due clock.Steady)
}

// releaser is a behaviour that does not simply pass what it holds when released early.
type releaser[S any] interface{ release(t Turn, state *S) }

// describer is a behaviour whose state describes the held messages one by one.
type describer[S any] interface{ fits(state *S, held int) bool }

// postponer is a behaviour that CountsSilence.
type postponer[S any] interface {
	postpone(t Turn, state *S, deafSince clock.Steady)
}

// state is a pointer to what a step remembers of one group, beside held messages and
// its timer. The zero value remembers nothing.
type state[S any] interface {
	*S
	// code saves or restores it.
	code(c *wire.Codec)
	// size returns the memory that it takes outside itself.
	size() int
	empty() bool
}

// none is the state of a step that needs none.
type none struct{}

func (*none) code(*wire.Codec) {}
func (*none) size() int        { return 0 }
func (*none) empty() bool      { return true }

// untimed is embedded by behaviours for which a timer's end needs no action.
type untimed[S any] struct{}

func (untimed[S]) expire(Turn, *S, clock.Steady) {}

// Step is a step at work.
type Step struct {
	Groups
	// Switch is set for a step that has a Control topic.
	Switch *Switch
	// Alarms is set for urgent.
	Alarms *Alarms
	// Countdown is set for the step that times an alarm's for or silent.
	Countdown *Countdown
	// Reset is set for a step with ResetOn. It makes that forget all groups.
	Reset func()
}

// Groups is a behaviour and its state for each group. The engine numbers the groups from 0.
type Groups interface {
	Take(t Turn, group int, m Item) Fate
	Expire(t Turn, group int, due clock.Steady)
	// Release passes on what the step holds, as far as it is needed.
	Release(t Turn, group int)
	// Postpone leaves the time since deafSince out of the silence that the step counts.
	Postpone(t Turn, group int, deafSince clock.Steady)

	// Add appends a group, and Remove puts the last group in the place of one.
	Add()
	Remove(group int)
	Forget(group int)
	Remembers(group int) bool
	// Width is the memory that each group takes, and Size what one takes beyond that.
	Width() int
	Size(group int) int
	Code(group int, c *wire.Codec)
	// Fits reports whether a restored state is that of a step which holds so many messages.
	Fits(group, held int) bool
	Inherit(t Turn, group int, old Format1Slot)
}

type groups[S any, P state[S]] struct {
	behaviour[S]
	states paged.List[S]
}

// start returns b at work.
func start[S any, P state[S]](b behaviour[S]) Step { return Step{Groups: &groups[S, P]{behaviour: b}} }

func (g *groups[S, P]) Take(t Turn, group int, m Item) Fate { return g.take(t, g.states.At(group), m) }

func (g *groups[S, P]) Expire(t Turn, group int, due clock.Steady) {
	g.expire(t, g.states.At(group), due)
}

// releasedEarly is why a message passes at a limit, a reload, or a clock that went back.
const releasedEarly = "released early"

func (g *groups[S, P]) Release(t Turn, group int) {
	if r, ok := g.behaviour.(releaser[S]); ok {
		r.release(t, g.states.At(group))
	}
	PassHeld(t, releasedEarly)
}

func (g *groups[S, P]) Postpone(t Turn, group int, deafSince clock.Steady) {
	if p, ok := g.behaviour.(postponer[S]); ok {
		p.postpone(t, g.states.At(group), deafSince)
	}
}

func (g *groups[S, P]) Fits(group, held int) bool {
	d, ok := g.behaviour.(describer[S])
	return !ok || d.fits(g.states.At(group), held)
}

func (g *groups[S, P]) Add()                          { g.states.Grow() }
func (g *groups[S, P]) Remove(group int)              { g.states.Remove(group) }
func (g *groups[S, P]) Forget(group int)              { *g.states.At(group) = *new(S) }
func (g *groups[S, P]) Remembers(group int) bool      { return !P(g.states.At(group)).empty() }
func (g *groups[S, P]) Width() int                    { return int(reflect.TypeFor[S]().Size()) }
func (g *groups[S, P]) Size(group int) int            { return P(g.states.At(group)).size() }
func (g *groups[S, P]) Code(group int, c *wire.Codec) { P(g.states.At(group)).code(c) }
