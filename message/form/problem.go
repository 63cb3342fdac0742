package form

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Problem is one thing wrong with a configuration.
type Problem struct {
	// Source is the file, or the environment variable that holds the value.
	Source string
	// Line is zero for an environment variable.
	Line int
	Path string
	Text string
}

// String returns FILE:LINE: Path: text.
func (p Problem) String() string {
	where := p.Source
	if p.Line > 0 {
		where = fmt.Sprintf("%s:%d", where, p.Line)
	}
	if p.Path != "" {
		where += ": " + p.Path
	}
	return where + ": " + p.Text
}

// Problems is everything wrong with a configuration, in the order of its lines.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Problems returns what has been found wrong so far.
func (d *Document) Problems() Problems {
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	d.problems = slices.Compact(d.problems)
	return d.problems
}

// Whole reports whether every value was read, and not cut off at the limit on their number.
func (d *Document) Whole() bool { return d.visited < maxNodes }

type warning struct {
	Problem
	applies func(now time.Time) bool
}

// Warnings returns what is allowed but probably not meant, as of now.
func (d *Document) Warnings(now time.Time) (warnings []Problem) {
	for _, w := range d.warnings {
		if w.applies(now) {
			warnings = append(warnings, w.Problem)
		}
	}
	return warnings
}
