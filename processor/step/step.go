// Package step holds the kinds of step, each in one file with its keys, its
// description, its behaviour and its state. kinds.go lists them.
//
// A step sees one group at a time, through a Turn. The engine keeps the messages
// that it holds and its one timer, and saves, restores and limits those.
package step

import (
	"weir/message/condition"
	"weir/message/ref"
	"weir/window"
)

// Spec is a step as configured. It never changes, and its JSON form is stored: names
// stay, and a new field is omitted when zero and then means what its absence did.
type Spec interface {
	// Describe says in plain words what the step does.
	Describe() string
	Traits() Traits
	// Start returns the step at work, with no groups yet.
	Start() Step
}

// Traits are what the rest of Weir must know of a step.
type Traits struct {
	// ByGroup says that a message's fate depends on the others in its group.
	ByGroup bool
	// FollowsTime says that under time: the step goes by the messages' own times.
	FollowsTime bool
	// CountsSilence says that its timer stands still while Weir cannot hear. Each group's is postponed afterwards.
	CountsSilence bool
	// ByListening spares a step that CountsSilence those writes, by a clock that stands still. Its stored times are on that clock.
	ByListening bool
	// Screens says that it decides what is a reading at all, and so runs ahead of urgent.
	Screens bool
	// GatesByCondition marks a step that users mistake for one that Screens.
	GatesByCondition bool
	// DrawsLines says that it thins for a consumer that joins readings with lines.
	DrawsLines bool
	// Counts says that one message too many changes all that it selects from then on.
	Counts bool
	// Schedule is set if its deadlines follow the calendar.
	Schedule *window.Schedule
	// Control is a topic that sets the step, and is no data.
	Control string
	// ComparesWithOutput says that it blocks what the consumer has had already. It holds no message.
	ComparesWithOutput bool
	// ResetOn has filters on which a message makes it forget all groups, and is no data.
	ResetOn []string
	// Awaits holds the filters whose messages it joins.
	Awaits []string
	// Copies is how many messages it makes of one, if that is more than one.
	Copies int
	// Numbers are the fields that it compares by amount, and Route says that they
	// are a latitude and a longitude.
	Numbers []ref.Reference
	Route   bool
	// Ignored are the fields that it leaves out.
	Ignored []ref.Reference
	Needs   []Need
}

// Need is what a step expects to find in some message. Weir tells when none has it.
type Need struct {
	// Fields holds alternatives.
	Fields []ref.Reference
	Want   Want
}

// Want says what meets a Need.
type Want uint8

// The wants.
const (
	// AnyValue is met where the field is there.
	AnyValue Want = iota
	// RightSpelling is AnyValue for a field that may well never come. It is only
	// missed where a field with almost that name does.
	RightSpelling
	// ANumber is met where the field holds one, and ANumberWithin also by a member of it.
	ANumber
	ANumberWithin
)

// NeedEach returns a need for each of the fields.
func NeedEach(want Want, fields ...ref.Reference) []Need {
	needs := make([]Need, len(fields))
	for i := range fields {
		needs[i] = Need{fields[i : i+1], want}
	}
	return needs
}

func conditionNeeds(c *condition.Condition) (needs []Need) {
	if c == nil {
		return nil
	}
	for _, use := range c.Uses() {
		switch {
		case use.MayLack:
		case use.Number:
			needs = append(needs, NeedEach(ANumber, use.Field)...)
		default:
			needs = append(needs, NeedEach(AnyValue, use.Field)...)
		}
	}
	return needs
}
