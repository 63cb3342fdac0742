package capture

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"weir/message/clock"
)

const none = -1

var (
	timeHeaders      = []string{"time", "timestamp", "_time", "last_changed", "date", "ts"}
	timeOfDayHeaders = []string{"time", "hour", "zeit", "uhrzeit", "heure", "hora", "ora", "tijd", "tid"}

	spanPattern = regexp.MustCompile(`^(\d\d?:\d\d) ?[-–] ?\d\d?:\d\d$`)
)

// timeColumns says where a row's time is.
type timeColumns struct {
	// timeOfDay is none, unless main holds only the date.
	main, timeOfDay int
}

func (c timeColumns) text(cells []string) string {
	if c.timeOfDay == none {
		return cellAt(cells, c.main) + halfOfDay(cellAt(cells, c.main+1))
	}
	if cellAt(cells, c.timeOfDay) == "" {
		return ""
	}
	return cellAt(cells, c.main) + " " + startOfSpan(cells[c.timeOfDay]) + halfOfDay(cellAt(cells, c.timeOfDay+1))
}

// halfOfDay returns what the cell after a time adds to it: an AM or a PM.
func halfOfDay(cell string) string {
	if strings.EqualFold(cell, "AM") || strings.EqualFold(cell, "PM") {
		return " " + cell
	}
	return ""
}

// startOfSpan makes 10:00 of 10:00 - 10:15.
func startOfSpan(cell string) string {
	if !strings.ContainsAny(cell, "-–") {
		return cell
	}
	return spanPattern.ReplaceAllString(cell, "$1")
}

func isTimeOfDay(cell string) bool {
	_, ok := clock.ParseDate("2000-01-01 "+startOfSpan(cell), time.UTC, clock.NoOrder)
	return ok && (strings.Contains(cell, ":") || strings.Count(cell, ".") == 2 || strings.HasSuffix(strings.ToLower(cell), "m"))
}

// isTimeHeader reports whether name is the given one, or without that, a known one.
func isTimeHeader(name, given string) bool {
	if given != "" {
		return strings.EqualFold(name, strings.TrimSpace(given))
	}
	return isAmong(name, timeHeaders)
}

func isAmong(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// withoutRemark makes Time of Time (UTC).
func withoutRemark(name string) string {
	if remark := strings.IndexAny(name, "(["); remark > 0 {
		return strings.TrimSpace(name[:remark])
	}
	return name
}

func isTime(cell string) bool {
	_, ok := likelyTime(cell, time.UTC)
	return ok
}

// isDate tells a time that is no plain number.
func isDate(cell string) bool {
	_, isNumber := clock.ParseTime(cell, nil, 0)
	return isTime(cell) && !isNumeral(cell) && (!isNumber || strings.Contains(cell, ":") || strings.HasSuffix(cell, "Z"))
}

// looksLikeTime tells a time that needs no header to be taken for one: a date, or a number
// that is one of this century.
func looksLikeTime(cell string) bool {
	at, ok := likelyTime(cell, time.UTC)
	return ok && (at.Year() >= 2000 && at.Year() < 2100 || isDate(cell) || slices.Contains(formatsFor(cell), yearFirst))
}

// isDateAlone tells a date that a time of day could follow.
func isDateAlone(cell string) bool {
	_, isISO := clock.ParseDate(cell+" 00:00", time.UTC, clock.YearFirst)
	return looksLikeTime(cell) && (isISO || isDate(cell+" 00:00"))
}

// columnSearch finds the time among the columns of some rows of data.
type columnSearch struct {
	names  []string
	sample []row
	zone   *time.Location
}

// find takes the given header, if it is not empty. The main column is none if nothing suits.
func (s columnSearch) find(given string) (timeColumns, error) {
	if given == "" {
		return s.choose(s.candidates())
	}
	chosen := slices.Index(s.names, given)
	if chosen == none {
		chosen = slices.IndexFunc(s.names, func(name string) bool { return isTimeHeader(name, given) })
	}
	dates := s.columns(isDateAlone)
	if len(dates) == 0 || !s.holds(chosen, isTimeOfDay) {
		return s.choose([]int{chosen})
	}
	date, err := s.oneOf(dates)
	return timeColumns{date, chosen}, err
}

// candidates returns the best of the columns that hold times.
func (s columnSearch) candidates() []int {
	for _, columns := range [][]int{
		s.named(s.columns(isTime), timeHeaders, strings.TrimSpace),
		s.named(s.columns(looksLikeTime), timeHeaders, withoutRemark),
		s.varying(s.columns(isDate)),
		s.varying(s.columns(looksLikeTime)),
	} {
		if len(columns) > 0 {
			return columns
		}
	}
	// The first row then tells what is wrong with its time.
	return []int{slices.IndexFunc(s.names, func(name string) bool { return isAmong(name, timeHeaders) })}
}

// choose takes one or more candidates, and finds a time of day for a date.
func (s columnSearch) choose(candidates []int) (timeColumns, error) {
	best, err := s.oneOf(candidates)
	if err != nil || !s.holds(best, isDateAlone) {
		return timeColumns{best, none}, err
	}
	return s.withTimeOfDay(best)
}

// oneOf prefers a whole time to a date alone, and refuses candidates that give different times.
func (s columnSearch) oneOf(candidates []int) (int, error) {
	best := candidates[max(0, slices.IndexFunc(candidates, func(column int) bool { return !s.holds(column, isDateAlone) }))]
	for _, other := range candidates {
		if other != best && !s.agree(best, other) {
			return best, s.twoTimes(candidates[0], max(best, other))
		}
	}
	return best, nil
}

// withTimeOfDay joins a column to the date by its name, or because the date does not tell the rows apart.
func (s columnSearch) withTimeOfDay(date int) (timeColumns, error) {
	columns := s.columns(isTimeOfDay)
	// A column with the name counts even if it cannot be read, so that its rows are refused and not put at midnight.
	named := s.named(s.columns(func(cell string) bool { return cell != "" && !isTime(cell) }), timeOfDayHeaders, withoutRemark)
	switch {
	case len(named) > 0:
		columns = named
	case !s.repeats(date):
		columns = nil
	}
	switch len(columns) {
	case 0:
		return timeColumns{date, none}, nil
	case 1:
		return timeColumns{date, columns[0]}, nil
	default:
		return timeColumns{date, none}, s.twoTimes(columns[0], columns[1])
	}
}

func (s columnSearch) twoTimes(a, b int) error {
	return fmt.Errorf("both %.60q and %.60q could be the time column; choose one with --time-column", columnName(s.names, a), columnName(s.names, b))
}

// agree reports whether two columns give the same times, or the second only their days.
func (s columnSearch) agree(best, other int) bool {
	return !slices.ContainsFunc(s.sample, func(r row) bool {
		a, okA := likelyTime(cellAt(r.cells, best), s.zone)
		b, okB := likelyTime(cellAt(r.cells, other), s.zone)
		if isDateAlone(cellAt(r.cells, other)) {
			return okA && a.Sub(b).Abs() > 36*time.Hour // a day, in any zone
		}
		return okA && okB && a.Unix() != b.Unix()
	})
}

func (s columnSearch) columns(holds func(cell string) bool) (columns []int) {
	width := 0
	for _, r := range s.sample {
		width = max(width, len(r.cells))
	}
	for column := range width {
		if s.holds(column, holds) {
			columns = append(columns, column)
		}
	}
	return columns
}

// holds reports whether most of a column's cells are of a kind.
func (s columnSearch) holds(column int, isOfKind func(cell string) bool) bool {
	count := 0
	for _, r := range s.sample {
		if isOfKind(cellAt(r.cells, column)) {
			count++
		}
	}
	return 2*count > len(s.sample)
}

// named keeps the columns whose name, once cleaned, is among names.
func (s columnSearch) named(columns []int, names []string, clean func(name string) string) []int {
	return slices.DeleteFunc(columns, func(column int) bool { return !isAmong(clean(cellAt(s.names, column)), names) })
}

// varying leaves out a column that stays the same, such as the day of the export, unless all do.
func (s columnSearch) varying(columns []int) []int {
	varying := slices.DeleteFunc(slices.Clone(columns), func(column int) bool {
		first := cellAt(s.sample[0].cells, column)
		return !isDateAlone(first) && !slices.ContainsFunc(s.sample, func(r row) bool { return cellAt(r.cells, column) != first })
	})
	if len(varying) == 0 {
		return columns
	}
	return varying
}

func (s columnSearch) repeats(column int) bool {
	for i := 1; i < len(s.sample); i++ {
		if cellAt(s.sample[i].cells, column) == cellAt(s.sample[i-1].cells, column) {
			return true
		}
	}
	return false
}
