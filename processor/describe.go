package processor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/message/form"
	"weir/window"
)

// Describe says in plain words what the pipeline does, one sentence a line, with
// each cron window's next closes after now. It takes the direction as resolved.
func (s *Spec) Describe(direction Direction, now time.Time) []string {
	source := "Takes messages from " + form.JoinWords(s.From, "and")
	if s.ProcessRetained {
		source += ", retained ones too"
	}
	if len(s.Except) > 0 {
		source += ", except those on " + form.JoinWords(s.Except, "and")
	}
	lines := []string{fmt.Sprintf("Direction: %s, from %s to %s.", direction, direction.Source(), direction.Destination(PublishOutput)), source + "."}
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
	lines = append(lines, s.describeSteps(0, s.Screens(), now)...)
	if s.Urgent != nil {
		lines = append(lines, "A message is urgent, and never thinned, "+s.Urgent.Describe()+".")
	}
	return slices.Concat(lines, s.describeSteps(s.Screens(), len(s.Steps), now), s.describeScale(), []string{s.describeOutput()}, s.describeExpiry(), s.describeOtherOutputs(direction))
}

func (s *Spec) describeSteps(from, to int, now time.Time) (lines []string) {
	for i := from; i < to; i++ {
		definition := s.Steps[i]
		lines = append(lines, fmt.Sprintf("Step %d, %s: %s.", i+1, definition.Kind, definition.Describe()))
		if schedule := definition.Traits().Schedule; schedule != nil {
			lines = append(lines, describeCloses(schedule, now))
		}
	}
	return lines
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

func (s *Spec) describeScale() []string {
	switch widest := s.Widest(); {
	case s.MaxScale == 0:
		return nil
	case s.MaxScale == 1:
		return []string{"Cannot scale to fit the budget, since its max_scale is 1."}
	case len(widest) == 0:
		return []string{"Cannot scale to fit the budget, since no step has a tolerance to widen."}
	default:
		return []string{fmt.Sprintf("To fit the budget, widens up to %v times, to %s.", s.MaxScale, strings.Join(widest, "; "))}
	}
}

func (s *Spec) describeOutput() string {
	topics := strings.Join(form.Texts(s.To), ", then ")
	if topics == "{topic}" {
		topics = "the same topic"
	}
	output := fmt.Sprintf("Publishes to %s at QoS %d", topics, s.QoS)
	if s.KeepsQoS {
		output += " (at QoS 0 if the message came at QoS 0)"
	}
	if s.Retain {
		output += ", retained"
	}
	if s.KeepsRetain {
		output += ", retained if the sender retained it"
	}
	return output + "."
}

func (s *Spec) describeExpiry() (lines []string) {
	if s.Direction != Down {
		if s.Expire > 0 {
			lines = append(lines, "Drops output that has waited "+form.FormatDuration(s.Expire)+" in the outbox.")
		}
		return lines
	}
	late := "has waited " + form.FormatDuration(cmp.Or(s.Expire, commandLifetime))
	if s.Expire == 0 && s.QoS > 0 {
		late = "came at QoS 0 and " + late
	}
	lines = append(lines, "Drops a command that "+late+", or whose own MQTT 5 expiry has passed.")
	if s.QoS == 0 && !s.ProcessRetained {
		lines = append(lines, "Takes no command that was sent while Weir was away.")
	}
	return lines
}

func (s *Spec) describeOtherOutputs(direction Direction) (lines []string) {
	where := ""
	if side := direction.Destination(PublishSide); side != direction.Destination(PublishOutput) {
		where = " on " + side.String()
	}
	if len(s.UrgentTo) > 0 {
		lines = append(lines, "Also sends urgent messages to "+listed(s.UrgentTo)+", ahead of any backlog.")
	}
	if s.Urgent != nil && s.Urgent.HasTimed() {
		lines = append(lines, "Sends a copy of the latest message there when "+strings.Join(s.Urgent.DescribeTimed(), ", or when ")+".")
	}
	if len(s.ClearTo) > 0 {
		lines = append(lines, "Sends the all-clear, which ends a group's last alarm, to "+listed(s.ClearTo)+".")
	}
	if len(s.BlockedTo) > 0 {
		lines = append(lines, "Sends blocked messages to "+listed(s.BlockedTo)+where+".")
	}
	if len(s.ErrorsTo) > 0 {
		lines = append(lines, "Sends unreadable messages to "+listed(s.ErrorsTo)+where+".")
	}
	if s.PassErrors {
		lines = append(lines, "Passes unreadable messages on without thinning.")
	}
	return lines
}
