package replay

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"weir/internal/explain"
	"weir/internal/offline/cost"
	"weir/message/form"
)

// Counts returns the headings, then a row for each pipeline. With an output_broker, a last column has the direction.
func (s *Summary) Counts() [][]string {
	rows := [][]string{{"pipeline", "in", "out", "blocked", "errors", "held", "messages saved", "bytes saved", "longest gap", "MQTT bytes a month", "worst delay"}}
	for i := range s.Pipelines {
		p := &s.Pipelines[i]
		gap, bytes, delay := "-", "-", "-"
		if p.Cost.Messages > 0 {
			gap = Roughly(p.Cost.LongestGap)
		}
		if p.Passed > 0 {
			delay = Roughly(p.Cost.WorstDelay)
		}
		if p.UnthinnedBytesAMonth > 0 {
			bytes = form.FormatSize(p.BytesAMonth) + " of " + form.FormatSize(p.UnthinnedBytesAMonth)
		}
		rows = append(rows, []string{
			p.Name, fmt.Sprint(p.Received), fmt.Sprint(p.Out()), fmt.Sprint(p.Blocked), fmt.Sprint(p.ErrorCount()),
			fmt.Sprint(p.Held), p.MessagesSaved(), p.BytesSaved(), gap, bytes, delay,
		})
	}
	if s.twoBrokers {
		rows[0] = append(rows[0], "direction")
		for i := range s.Pipelines {
			rows[i+1] = append(rows[i+1], s.Pipelines[i].Direction.String())
		}
	}
	return rows
}

// Costs returns the headings, then a row for each pipeline and field; or nil if nothing was measured.
func (s *Summary) Costs() [][]string {
	rows := [][]string{{"pipeline", "field", "held: worst error", "RMS", "lines: worst error", "RMS", "worst group"}}
	for i := range s.Pipelines {
		p := &s.Pipelines[i]
		for _, field := range p.Cost.Fields {
			row := []string{p.Name, Label(field.Name)}
			for _, size := range []float64{field.Held.Max, field.Held.RMS, field.Lines.Max, field.Lines.RMS} {
				row = append(row, errorCell(field, size))
			}
			rows = append(rows, append(row, p.worstGroup(field)))
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}

func errorCell(field *cost.Field, size float64) string {
	switch {
	case field.Compared == 0:
		return "-"
	case field.Route:
		return Amount(size) + " m"
	default:
		return Amount(size)
	}
}

func (p *Pipeline) worstGroup(field *cost.Field) string {
	name, worst := "-", 0.0
	for _, s := range field.Series {
		if size := p.Felt(s).Max; size > worst && s.Group.Name != "" {
			name, worst = Label(s.Group.Name), size
		}
	}
	return name
}

// Felt returns a series' error for the consumer that the pipeline's steps are meant for.
func (p *Pipeline) Felt(s *cost.Series) cost.Error {
	if p.Spec.DrawsLines() {
		return s.Lines
	}
	return s.Held
}

// String returns the tables, notes and notices, for a terminal.
func (s *Summary) String() string {
	var text strings.Builder
	writeTable(&text, s.Counts())
	if costs := s.Costs(); costs != nil {
		text.WriteString("\n")
		writeTable(&text, costs)
	}
	if s.Budget != nil && len(s.Budget.Periods) > 0 {
		text.WriteString("\n")
		writeTable(&text, s.Budget.Table())
	}
	lines := s.Notes()
	for _, notice := range s.Notices() {
		lines = append(lines, "notice: "+notice)
	}
	if len(lines) > 0 {
		text.WriteString("\n" + strings.Join(lines, "\n") + "\n")
	}
	return text.String()
}

func writeTable(text *strings.Builder, rows [][]string) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a Builder cannot fail
}

// Label returns a name from a message, cut to fit a line, with what cannot be printed escaped.
func Label(name string) string {
	const maxLength = 120
	return explain.Shortened(name, maxLength)
}

// Amount returns a number with three significant digits, or all of its whole part.
func Amount(value float64) string {
	if size := math.Abs(value); size >= 100 && size < 1e9 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Roughly returns a duration in the largest unit that it has two of.
func Roughly(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}} {
		if d >= 2*unit.size {
			return Amount(float64(d)/float64(unit.size)) + " " + unit.name
		}
	}
	return Amount(d.Seconds()) + " s"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
