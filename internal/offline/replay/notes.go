package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/internal/explain"
	"weir/internal/offline/cost"
	"weir/processor"
)

// Notices returns the likely mistakes, in the configuration or in the fields to plot.
func (s *Summary) Notices() []string {
	var notices []string
	for i := range s.Pipelines {
		p := &s.Pipelines[i]
		for _, notice := range p.Notices {
			notices = append(notices, p.Name+": "+explain.Printable(strings.TrimSpace(notice.Text+" "+notice.Hint)))
		}
	}
	return append(notices, s.plotNotices()...)
}

// plotNotices tells of each field to plot that no pipeline found. It is silent if no
// message reached a step, since the field is then not to blame.
func (s *Summary) plotNotices() (notices []string) {
	var numbers []string
	messages, failed, missingIn := 0, false, map[string]int{}
	for i := range s.Pipelines {
		p := &s.Pipelines[i]
		messages, failed, numbers = messages+p.Cost.Messages, failed || p.ErrorCount() > 0, append(numbers, p.Cost.Numbers...)
		for _, name := range p.Cost.Missing {
			missingIn[name]++
		}
	}
	which := "no message"
	if failed || messages < s.Lines {
		which = "no message that reached a pipeline's steps"
	}
	for _, field := range s.plot {
		if messages > 0 && missingIn[field.String()] == len(s.Pipelines) {
			notices = append(notices, fmt.Sprintf("--plot: %s has a number in %s. %s", which, field, offer(numbers)))
		}
	}
	return notices
}

// offer lists the fields that could be measured.
func offer(numbers []string) string {
	if len(numbers) == 0 {
		return "Nor does any other field hold one."
	}
	names := slices.Compact(slices.Sorted(slices.Values(numbers)))
	for i, name := range names {
		names[i] = Label(name)
	}
	return "There are numbers in " + strings.Join(names, ", ") + "."
}

// Notes returns what neither the tables nor the notices explain.
func (s *Summary) Notes() []string {
	notes := slices.Clone(s.CaptureNotes)
	if s.Lines == 0 {
		return append(notes, "The capture holds no message.")
	}
	for i := range s.Pipelines {
		p := &s.Pipelines[i]
		for _, note := range append(p.errorNotes(), p.limitNotes()...) {
			notes = append(notes, p.Name+": "+note)
		}
	}
	if !s.heardOutputBroker && slices.ContainsFunc(s.Pipelines, func(p Pipeline) bool { return p.Direction == processor.Down && p.Received == 0 }) {
		notes = append(notes, `No line of the capture has "broker": "output_broker", which is where down pipelines take from.`)
	}
	if s.Budget != nil {
		notes = append(notes, s.Budget.notes()...)
	}
	if s.untaken.total > 0 {
		notes = append(notes, s.untakenNote())
	}
	if s.Retained > 0 {
		notes = append(notes, s.retainedNote())
	}
	if s.UnknownControls > 0 {
		notes = append(notes, fmt.Sprintf("Control messages that said neither open nor closed: %d.", s.UnknownControls))
	}
	return notes
}

func (s *Summary) retainedNote() string {
	which := "Retained replays, which count"
	if slices.ContainsFunc(s.Pipelines, func(p Pipeline) bool { return p.Spec.KeepsRetain }) {
		which = "Retained messages, which count as live under retain: keep, and else"
	}
	return fmt.Sprintf("%s only for gates and under retained: process: %d.", which, s.Retained)
}

func (s *Summary) untakenNote() string {
	var parts []string
	rest := s.untaken.total
	for _, busy := range s.untaken.busiest() {
		part := fmt.Sprintf("%d on %s", busy.Messages, Label(busy.Topic))
		if busy.Broker != "" {
			part += " from " + busy.Broker
		}
		parts = append(parts, part)
		rest -= busy.Messages
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	note := fmt.Sprintf("No pipeline took %s: %s.", count(s.untaken.total, "message"), strings.Join(parts, ", "))
	if s.untaken.approximate {
		note += " With so many topics, the count of each may be too low."
	}
	return note
}

func (p *Pipeline) errorNotes() (notes []string) {
	for _, cause := range slices.Sorted(maps.Keys(p.firstErrors)) {
		notes = append(notes, fmt.Sprintf("%d × %s, first %s.", p.Errors[cause], cause, p.firstErrors[cause]))
	}
	return notes
}

// limitNotes tells where the figures are incomplete.
func (p *Pipeline) limitNotes() (notes []string) {
	if early := p.OverGroups + p.OverHeld; early > 0 {
		notes = append(notes, fmt.Sprintf("%d groups were released early, at limits.groups or limits.held.", early))
	}
	if glitches := p.Cost.Glitches.Count; glitches > 0 {
		notes = append(notes, fmt.Sprintf("the errors leave out %s that drop or despike blocked.", count(glitches, "message")))
	}
	if p.Cost.TooManyGroups {
		notes = append(notes, fmt.Sprintf("only its first %d groups were measured.", cost.MaxGroups))
	}
	if p.Cost.TooManyFields {
		notes = append(notes, fmt.Sprintf("only its first %d numbers were measured; name others with --plot.", cost.MaxFields))
	}
	for _, field := range p.Cost.Fields {
		if lost := field.Readings - field.Compared; lost > 0 {
			notes = append(notes, fmt.Sprintf("the errors of %s leave out %s, in groups where none survived.", Label(field.Name), count(lost, "reading")))
		}
	}
	return notes
}

// WhyUnmeasured says why a pipeline has no figures for any field, or returns "" if it has some.
func (p *Pipeline) WhyUnmeasured() string {
	switch {
	case len(p.Cost.Fields) > 0:
		return ""
	case p.Received == 0:
		return "It took no message."
	case p.Cost.Messages == 0 && p.Cost.Glitches.Count > 0:
		return "No message that it took counted as a reading."
	case p.Cost.Messages == 0:
		return "Every message that it took was an error, and reached no step."
	default:
		return fmt.Sprintf("No message that reached its steps has a number in %s. %s", strings.Join(p.Cost.Missing, " or "), offer(p.Cost.Numbers))
	}
}
