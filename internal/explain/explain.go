// Package explain says what became of a message, in the lines that weir replay
// --explain and weir watch share.
package explain

import (
	"cmp"

	"weir/message"
	"weir/message/jsonl"
	"weir/processor"
)

// The fates of a message.
const (
	Passed  = "passed"
	Held    = "held"
	Blocked = "blocked"
	Error   = "error"
	Untaken = "untaken"
)

// Fate returns the fate that an effect reports, or "" if it reports none.
func Fate(effect *processor.Effect) string {
	switch effect.Kind {
	case processor.Passed:
		return Passed
	case processor.Held:
		return Held
	case processor.Untaken:
		return Untaken
	case processor.Blocked:
		return Blocked
	case processor.Failed:
		return Error
	default:
		return ""
	}
}

// Append appends the whole line for an effect that reports a fate. An untaken message has no
// pipeline, and so no direction: its line names the direction's source, unless that is broker.
func Append(line jsonl.Line, effect *processor.Effect) jsonl.Line {
	fate, step, reason := Fate(effect), effect.Step.Kind, effect.Reason
	if fate == Error {
		step, reason = cmp.Or(step, "arrival"), effect.Fault.String()
	}
	line = line.Begin(effect.At.Wall(), effect.Topic).Payload(effect.Payload).Text("pipeline", effect.Pipeline).Text("fate", fate)
	if step != "" {
		line = line.Text("step", step).Number("step_number", effect.Step.Number)
	}
	line = line.Text("reason", reason)
	if fate != Untaken {
		line = line.Text("direction", effect.Direction.String())
	} else if side := effect.Direction.Source(); side != message.Broker {
		line = line.Text("broker", side.String())
	}
	return line.End()
}
