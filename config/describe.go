package config

import (
	"fmt"
	"strings"
	"time"

	"weir/message/form"
)

// Describe says in plain words what the pipeline does, one sentence a line, with
// each cron window's next closes after now.
func (p *Pipeline) Describe(now time.Time) []string {
	source := "Takes messages from " + form.JoinWords(p.From, "and")
	if len(p.Except) > 0 {
		source += ", except " + form.JoinWords(p.Except, "and")
	}
	if p.ProcessRetained {
		source += ", retained ones too"
	}
	lines := []string{source + "."}
	if len(p.Steps) > 0 || len(p.GroupBy) > 0 {
		lines = append(lines, p.describeGroups())
	}
	if p.Urgent != nil {
		lines = append(lines, p.Urgent.describe())
	}
	for i, step := range p.Steps {
		name, spec := step.spec()
		lines = append(lines, fmt.Sprintf("Step %d, %s: %s.", i+1, name, spec.describe()))
		if step.Window != nil && step.Window.Cron != "" {
			lines = append(lines, step.Window.describeCloses(now))
		}
	}
	return append(lines, p.describeOutputs()...)
}

func (p *Pipeline) describeGroups() string {
	if len(p.GroupBy) == 0 {
		return "Treats them all as one group."
	}
	keys := make([]string, len(p.GroupBy))
	for i, key := range p.GroupBy {
		if keys[i] = key.Field; key.Optional {
			keys[i] += " (if present)"
		}
	}
	return "Groups them by " + form.JoinWords(keys, "and") + "."
}

func (u *Urgent) describe() string {
	var reasons []string
	if u.When != "" {
		reasons = append(reasons, u.When)
	}
	if u.Crosses != "" {
		reasons = append(reasons, u.Crosses+" turns true or false")
	}
	if len(u.Changed) > 0 {
		reasons = append(reasons, form.JoinWords(form.Texts(u.Changed), "or")+" changes")
	}
	return "A message is urgent, and never thinned, when " + strings.Join(reasons, ", or when ") + "."
}

func (w Window) describeCloses(now time.Time) string {
	var closes []string
	if schedule, err := w.Schedule(); err == nil {
		for at := schedule.Next(now); !at.IsZero() && len(closes) < 3; at = schedule.Next(at) {
			closes = append(closes, at.Format("Mon 2006-01-02 15:04:05 MST"))
		}
	}
	if len(closes) == 0 {
		return "The schedule has no further time."
	}
	return "Next closes: " + strings.Join(closes, ", ") + "."
}

func (p *Pipeline) describeOutputs() []string {
	output := fmt.Sprintf("Publishes to %s at QoS %d", strings.Join(form.Texts(p.To), ", then "), p.QoS)
	if p.Retain {
		output += ", retained"
	}
	lines := []string{output + "."}
	if len(p.BlockedTo) > 0 {
		lines = append(lines, "Sends blocked messages to "+form.JoinWords(form.Texts(p.BlockedTo), "and")+".")
	}
	if len(p.ErrorsTo) > 0 {
		lines = append(lines, "Sends unreadable messages to "+form.JoinWords(form.Texts(p.ErrorsTo), "and")+".")
	}
	if p.PassErrors {
		lines = append(lines, "Passes unreadable messages on without thinning.")
	}
	return lines
}
