// Package explain says what became of a message, in the lines that weir replay
// --explain and weir watch share.
package explain

import (
	"cmp"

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

// Append appends the whole line for an effect that reports a fate.
func Append(line jsonl.Line, effect *processor.Effect) jsonl.Line {
	fate, step, reason := Fate(effect), effect.Step.Kind, effect.Reason
	if fate == Error {
		step, reason = cmp.Or(step, "arrival"), effect.Fault.String()
	}
	line = line.Begin(effect.At.Wall(), effect.Topic).Payload(effect.Payload).Text("pipeline", effect.Pipeline).Text("fate", fate)
	if step != "" {
		line = line.Text("step", step).Number("step_number", effect.Step.Number)
	}
	return line.Text("reason", reason).End()
}
