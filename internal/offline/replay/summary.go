package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"weir/internal/offline/capture"
	"weir/processor"
)

// Summary is what a replay did.
type Summary struct {
	Lines, Retained, UnknownControls int
	First, Last                      time.Time
	Pipelines                        []processor.Stats

	firstErrors map[errorKind]string
}

type errorKind struct {
	pipeline string
	cause    string
}

func (s *Summary) note(record *capture.Record) {
	if s.Lines++; s.Lines == 1 {
		s.First = record.At
	}
	if s.Last = record.At; record.Retained {
		s.Retained++
	}
}

func (s *Summary) noteError(effect *processor.Effect) {
	if kind := (errorKind{effect.Pipeline, effect.Fault.Cause.Label}); s.firstErrors[kind] == "" {
		s.firstErrors[kind] = fmt.Sprintf("on %.200q: %s", effect.Topic, effect.Fault)
	}
}

// Table returns the headings, then a row for each pipeline.
func (s *Summary) Table() [][]string {
	rows := [][]string{{"pipeline", "in", "out", "blocked", "errors", "held", "messages saved", "bytes saved"}}
	for _, p := range s.Pipelines {
		rows = append(rows, []string{
			p.Name, fmt.Sprint(p.Received), fmt.Sprint(p.Out()), fmt.Sprint(p.Blocked), fmt.Sprint(p.ErrorCount()),
			fmt.Sprint(p.Held), p.MessagesSaved(), p.BytesSaved(),
		})
	}
	return rows
}

// Notes returns what the table does not explain.
func (s *Summary) Notes() []string {
	if s.Lines == 0 {
		return []string{"The capture holds no message."}
	}
	var notes []string
	for _, p := range s.Pipelines {
		if p.Received == 0 {
			notes = append(notes, p.Name+": took no message; compare its from with the capture's topics.")
		}
		for _, cause := range slices.Sorted(maps.Keys(p.Errors)) {
			if count := p.Errors[cause]; count > 0 {
				kind := errorKind{p.Name, cause}
				notes = append(notes, fmt.Sprintf("%s: %d × %s, first %s.", p.Name, count, kind.cause, s.firstErrors[kind]))
			}
		}
		if early := p.OverGroups + p.OverHeld; early > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d groups were released early, at limits.groups or limits.held.", p.Name, early))
		}
	}
	if s.Retained > 0 {
		notes = append(notes, fmt.Sprintf("Retained replays, which count only for gates and under retained: process: %d.", s.Retained))
	}
	if s.UnknownControls > 0 {
		notes = append(notes, fmt.Sprintf("Control messages that said neither open nor closed: %d.", s.UnknownControls))
	}
	return notes
}

// String returns the table and the notes, for a terminal.
func (s *Summary) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range s.Table() {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a Builder cannot fail
	for _, note := range s.Notes() {
		fmt.Fprintln(&text, note)
	}
	return text.String()
}
