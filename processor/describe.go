package processor

import (
	"fmt"
	"strings"
	"time"

	"weir/message/form"
	"weir/window"
)

// Describe says in plain words what the pipeline does, one sentence a line, with
// each cron window's next closes after now.
func (s *Spec) Describe(now time.Time) []string {
	source := "Takes messages from " + form.JoinWords(s.From, "and")
	if len(s.Except) > 0 {
		source += ", except " + form.JoinWords(s.Except, "and")
	}
	if s.ProcessRetained {
		source += ", retained ones too"
	}
	lines := []string{source + "."}
	if len(s.Above) > 0 {
		lines = append(lines, "As a fallback, leaves alone what the pipelines above take.")
	}
	switch {
	case len(s.Steps) == 0 && s.Urgent == nil:
	case len(s.GroupBy) == 0:
		lines = append(lines, "Treats them all as one group.")
	default:
		lines = append(lines, "Groups them by "+listed(s.GroupBy)+".")
	}
	if s.Time != nil {
		lines = append(lines, s.Time.describe())
	}
	if s.Urgent != nil {
		lines = append(lines, "A message is urgent, and never thinned, "+s.Urgent.Describe()+".")
	}
	for i, definition := range s.Steps {
		lines = append(lines, fmt.Sprintf("Step %d, %s: %s.", i+1, definition.Kind, definition.Describe()))
		if schedule := definition.Traits().Schedule; schedule != nil {
			lines = append(lines, describeCloses(schedule, now))
		}
	}
	return append(lines, s.describeOutputs()...)
}

func listed[T fmt.Stringer](values []T) string { return form.JoinWords(form.Texts(values), "and") }

func (t *DeviceTime) describe() string {
	text := "Goes by the time in " + t.Field.String()
	if t.Unit > 0 {
		text += ", counted in " + strings.TrimPrefix(t.Unit.String(), "1")
	}
	return text + ", and waits " + form.FormatDuration(t.Wait) + " longer for a device that falls silent."
}

func describeCloses(schedule *window.Schedule, now time.Time) string {
	var closes []string
	for at := schedule.Next(now); !at.IsZero() && len(closes) < 3; at = schedule.Next(at) {
		closes = append(closes, at.Format("Mon 2006-01-02 15:04:05 MST"))
	}
	if len(closes) == 0 {
		return "The schedule has no further time."
	}
	return "Next closes: " + strings.Join(closes, ", ") + "."
}

func (s *Spec) describeOutputs() []string {
	output := fmt.Sprintf("Publishes to %s at QoS %d", strings.Join(form.Texts(s.To), ", then "), s.QoS)
	if s.KeepsQoS {
		output += ", or at QoS 0 what came so"
	}
	if s.Retain {
		output += ", retained"
	}
	if s.KeepsRetain {
		output += ", with the sender's retain flag"
	}
	lines := []string{output + "."}
	switch {
	case s.Expire > 0:
		lines = append(lines, "Drops output that has waited "+form.FormatDuration(s.Expire)+".")
	case s.Direction == Down && s.QoS == 0:
		lines = append(lines, "Drops a command that has waited "+form.FormatDuration(commandLifetime)+", and has the broker keep none while Weir is away.")
	case s.Direction == Down:
		lines = append(lines, "Drops a command that came at QoS 0 once it has waited "+form.FormatDuration(commandLifetime)+".")
	}
	if len(s.UrgentTo) > 0 {
		lines = append(lines, "Also sends urgent messages to "+listed(s.UrgentTo)+", ahead of any backlog.")
	}
	if len(s.BlockedTo) > 0 {
		lines = append(lines, "Sends blocked messages to "+listed(s.BlockedTo)+".")
	}
	if len(s.ErrorsTo) > 0 {
		lines = append(lines, "Sends unreadable messages to "+listed(s.ErrorsTo)+".")
	}
	if s.PassErrors {
		lines = append(lines, "Passes unreadable messages on without thinning.")
	}
	return lines
}
