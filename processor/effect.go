package processor

import (
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
)

// Kind says what an Effect is.
type Kind uint8

// The kinds of effect.
const (
	// PublishOutput asks to publish to one of a pipeline's to topics.
	PublishOutput Kind = iota
	// PublishSide asks to publish to blocked_to or errors_to.
	PublishSide
	// PublishUrgent asks to publish to urgent.to or clear_to: on the broker of to, ahead of any backlog.
	PublishUrgent
	// Failed reports a message that is an error. Fault says why.
	Failed
	// UnknownControl reports a control message that a gate does not understand.
	UnknownControl
	// ControlHeard reports a live control message, under Options.Live. It may have been
	// retained, which only the broker can tell: its answer is a message.Reminder.
	ControlHeard
	// GateGuesses reports that a gate goes by a position that may be out of date. Reason says why.
	GateGuesses
	// Noticed reports a Notice when it first holds, under Options.Live.
	Noticed
	// ReleasedEarly reports a group given up to the limit named in Reason.
	ReleasedEarly
	// Received reports a message entering its group, under Options.Trace.
	Received
	// Confirmed reports a message leaving the steps that decide what is a reading, under Options.Trace and if there are any.
	Confirmed
	// AlarmStarted and AlarmEnded report the alarm that Reason names, under Options.Trace.
	AlarmStarted
	AlarmEnded
	// Passed reports a message leaving the last step, under Options.Trace.
	Passed
	// Blocked reports a message that a step discards, under Options.Trace.
	Blocked
	// Held reports a message that a step keeps for now, under Options.Trace.
	Held
	// Untaken reports a message that is data for no pipeline, under Options.Trace.
	Untaken
)

// Effect is something for the engine's caller to do or to know.
type Effect struct {
	// Outgoing is what to publish or, in a report, the message as it came.
	message.Outgoing
	Kind Kind
	// NeedsSync marks a publication that must not leave before its cause is durable. After a power cut the
	// step might choose another reading, and lines through both could miss their bound.
	NeedsSync bool
	// Direction is the pipeline's under the present plan. Retiring marks one that is no longer
	// in the plan and has the Default, which may have meant another broker when it last was.
	Direction Direction
	Retiring  bool
	At        clock.Instant
	// Step is the step that blocked, holds or could not read the message, if one did.
	Step   Place
	Reason string
	Fault  ref.Fault
	// Group is the group's key in readable form, under Options.Trace.
	Group string
	// Arrival is the same in all reports of one message in one pipeline.
	Arrival uint64
	// Time is the message's own, under Options.Trace, in a pipeline that goes by that.
	Time   time.Time
	Notice *Notice
}

// Place names a step by its kind and its number in the pipeline, from 1.
type Place struct {
	Kind   string
	Number int
}

// Publishes reports whether the effect asks to publish.
func (e *Effect) Publishes() bool { return e.Kind <= PublishUrgent }

// Destination returns the broker to publish on.
func (e *Effect) Destination() message.Side { return e.Direction.Destination(e.Kind) }

func (e *Engine) publishedSince(mark int) bool {
	for i := mark; i < len(e.effects); i++ {
		if e.effects[i].Publishes() {
			return true
		}
	}
	return false
}

// report adds an effect about m and returns it for the caller to complete.
func (p *pipeline) report(kind Kind, m *message.Message) *Effect {
	e := p.engine
	e.effects = append(e.effects, Effect{
		Kind: kind, At: e.now, Direction: p.direction(), Retiring: p.retirement != nil && p.spec.Direction == Default && !p.staysLocal(),
		Outgoing: message.Outgoing{Message: *m, Pipeline: p.spec.Name},
	})
	return &e.effects[len(e.effects)-1]
}
