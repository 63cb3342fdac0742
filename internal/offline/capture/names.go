package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weir/message/ref"
)

// unitPattern matches what loggers write below a column's name: its unit, or its kind of value.
var unitPattern = regexp.MustCompile(`^([\[(].*[\])]|[%°℃].*|[µumkMG]?(W|Wh|Wp|V|VA|var|VAr|A|Ah|Hz|Pa|bar|g|m|s|S|l|L)[²³23]?(/.{1,4})?|` +
	`(?i:[CFK-]|hPa|pp[mb]|dBm?|rpm|lux|min|deg ?[CF]?|volts|avg|smp|tot|analog|counter))$`)

// timeUnitPattern matches what they write below the name of the time. TS is Campbell's.
var timeUnitPattern = regexp.MustCompile(`(?i)^([\[(].*|s|ms|(?-i:TS)|(utc|gmt)[-+ \d:]*|local|.*(yy|jj|hh:mm).*)$`)

// findNames returns which of the rows above the data names its columns, or none. The others
// are titles, units and the like. Of rows that rank the same it takes the last.
func findNames(above, sample []row, given string) int {
	used := usedColumns(sample)
	best, bestRank := none, []int(nil)
	for i, r := range above {
		if rank := rankAsNames(r, used, given); rank != nil && slices.Compare(rank, bestRank) >= 0 {
			best, bestRank = i, rank
		}
	}
	return best
}

// rankAsNames lists the signs that a row names the used columns, the weightiest first. It
// returns nil if the row cannot.
func rankAsNames(r row, used []int, given string) []int {
	cells := r.names()
	distinct, covered := countNames(cells, used)
	namesTime := slices.ContainsFunc(cells, func(cell string) bool { return isTimeHeader(cell, given) })
	isLoneName := filled(cells) == 1 && cells[0] == "" && len(used) == 2 // the time's column needs no name
	fitsExactly := covered == len(used) && filled(cells) == covered
	if !r.mayBeHeader() && !isLoneName || !namesTime && (given != "" || r.isComment && !fitsExactly) {
		return nil
	}
	return []int{
		oneIf(!r.isComment || namesTime),                           // it is no mere comment
		oneIf(namesTime && !r.isComment && 2*covered >= len(used)), // it names the time, and more than Date,May does
		oneIf(covered >= len(used)-1 && distinct > 0),              // it spans the data, but maybe for the time
		oneIf(!isUnits(cells)),
		oneIf(filled(cells) <= len(used)), // it is no wider than the data, as a logger's title may be
		distinct,
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// names returns the cells without a comment's mark.
func (r row) names() []string {
	if !r.isComment {
		return r.cells
	}
	return append([]string{strings.TrimLeft(r.cells[0], "# ")}, r.cells[1:]...)
}

func (r row) mayBeHeader() bool { return filled(r.cells) > 1 && !slices.ContainsFunc(r.cells, isDate) }

func usedColumns(sample []row) (used []int) {
	for _, r := range sample {
		for column, cell := range r.cells {
			if at, seen := slices.BinarySearch(used, column); cell != "" && !seen {
				used = slices.Insert(used, at, column)
			}
		}
	}
	return used
}

// countNames counts the different words above the used columns, and the columns with anything above them.
func countNames(cells []string, used []int) (distinct, covered int) {
	seen := map[string]bool{}
	for _, column := range used {
		name := cellAt(cells, column)
		if _, isNumber := ref.ParseNumber(name); name != "" && !isNumber {
			seen[name] = true
		}
		covered += oneIf(name != "")
	}
	return len(seen), covered
}

// isUnits goes by the first cell, which is mostly the time's, or if that is empty by half of the others.
// Hour,kWh is a row of names.
func isUnits(cells []string) bool {
	if cells[0] != "" {
		return timeUnitPattern.MatchString(cells[0])
	}
	units := 0
	for _, cell := range cells[1:] {
		units += oneIf(unitPattern.MatchString(cell))
	}
	return units > 0 && 2*units >= filled(cells[1:])
}

// joinNames returns the names in above[at]. If they do not tell the columns apart, but do so
// together with another row, as a device's name does above its channels, it joins the two.
func joinNames(above []row, at int, used []int) []string {
	names := above[at].names()
	if len(used) < 3 || areDistinct(names, used[1:]) {
		return names
	}
	for distance := 1; distance < len(above); distance++ {
		for _, other := range []int{at + distance, at - distance} {
			if other < 0 || other >= len(above) || above[other].isComment || !above[other].mayBeHeader() || isUnits(above[other].cells) {
				continue
			}
			if joined := joinRows(above[min(at, other)].names(), above[max(at, other)].names()); areDistinct(joined, used[1:]) {
				joined[0] = cmp.Or(names[0], joined[0])
				return joined
			}
		}
	}
	return names
}

// joinRows takes an empty upper cell for part of a merged one.
func joinRows(upper, lower []string) []string {
	joined, group := make([]string, max(len(upper), len(lower))), ""
	for column := range joined {
		group = cmp.Or(cellAt(upper, column), group)
		if name := cellAt(lower, column); name != "" {
			joined[column] = strings.TrimSpace(group + " " + name)
		} else {
			joined[column] = cellAt(upper, column)
		}
		if column == 0 {
			group = ""
		}
	}
	return joined
}

func areDistinct(names []string, columns []int) bool {
	distinct, _ := countNames(names, columns)
	return distinct == len(columns)
}

func columnName(names []string, column int) string {
	if name := cellAt(names, column); name != "" {
		return name
	}
	return fmt.Sprint("column_", column+1)
}

// numbered makes a, a_2 of a, a.
func numbered(names []string) []string {
	unique, taken := make([]string, len(names)), map[string]bool{}
	for column := range names {
		name := columnName(names, column)
		unique[column] = name
		for n := 2; taken[unique[column]] || unique[column] != cellAt(names, column) && slices.Contains(names, unique[column]); n++ {
			unique[column] = fmt.Sprint(name, "_", n)
		}
		taken[unique[column]] = true
	}
	return unique
}
