package capture

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"weir/message/clock"
	"weir/message/ref"
)

var (
	timeHeaders   = []string{"time", "timestamp", "_time", "last_changed", "date", "ts"}
	seriesHeaders = []string{"entity_id", "series", "topic", "_field"}

	localDatePattern = regexp.MustCompile(`^\d{1,2}[./-]\d{1,2}[./-]\d{2,4}`)
	timeOfDayPattern = regexp.MustCompile(`^\d\d:\d\d`)
	// A spreadsheet shows a long number so, and saves no more digits than it shows.
	roundedPattern = regexp.MustCompile(`^\d[.,]\d{1,5}E\+\d\d$`)
)

const none = -1

// header says what the cells of the rows below it mean.
type header struct {
	names        []string
	separator    rune
	timeColumn   int
	seriesColumn int
	// dateColumn is the other half of the time, where a table has both date and time.
	dateColumn int
	// ambiguity counts only once a row of data shows that this is no title.
	ambiguity error
}

func columnsNamed(cells, names []string) (columns []int) {
	for i, cell := range cells {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, cell) }) {
			columns = append(columns, i)
		}
	}
	return columns
}

func timeColumns(cells []string, given string) []int {
	if given == "" {
		return columnsNamed(cells, timeHeaders)
	}
	if exact := slices.Index(cells, given); exact >= 0 {
		return []int{exact}
	}
	return columnsNamed(cells, []string{strings.TrimSpace(given)})
}

func isHeader(cells []string, timeColumn string) bool {
	return filled(cells) > 1 && len(timeColumns(cells, timeColumn)) > 0
}

func newHeader(cells []string, separator rune, timeColumn string) *header {
	times, series := timeColumns(cells, timeColumn), columnsNamed(cells, seriesHeaders)
	h := &header{names: cells, separator: separator, timeColumn: times[0], seriesColumn: none, dateColumn: none}
	if len(series) > 0 {
		h.seriesColumn = series[0]
	}
	date, clock := columnsNamed(cells, []string{"date"}), columnsNamed(cells, []string{"time"})
	if len(times) == 2 && len(date) == 1 && len(clock) == 1 {
		h.dateColumn, h.timeColumn = date[0], clock[0]
	} else if len(times) > 1 {
		h.ambiguity = twoTimes(cells[times[0]], cells[times[1]])
	}
	if len(series) > 1 {
		h.ambiguity = fmt.Errorf("both %.60q and %.60q could name the series; rename one of them in the header", cells[series[0]], cells[series[1]])
	}
	seen := map[string]bool{}
	for _, name := range cells {
		if name != "" && seen[name] {
			h.ambiguity = fmt.Errorf("the header has %.60q twice; rename one of them", name)
		}
		seen[name] = true
	}
	return h
}

func twoTimes(a, b string) error {
	return fmt.Errorf("both %.60q and %.60q could be the time column; choose one with --time-column", a, b)
}

func (h *header) name(column int) string {
	if name := cellAt(h.names, column); name != "" {
		return name
	}
	return fmt.Sprint("column_", column+1)
}

func (h *header) timeText(cells []string) string {
	if h.dateColumn == none {
		return cellAt(cells, h.timeColumn)
	}
	return strings.TrimSpace(cellAt(cells, h.dateColumn) + " " + cellAt(cells, h.timeColumn))
}

func (h *header) time(cells []string, zone *time.Location) (time.Time, bool) {
	text := h.timeText(cells)
	switch {
	case len(text) == len(time.DateOnly) && text[4] == '-' && h.dateColumn == none:
		text += " 00:00"
	case roundedPattern.MatchString(text):
		return time.Time{}, false
	case h.separator == ';':
		text = strings.Replace(text, ",", ".", 1)
	}
	return clock.ParseTime(text, zone, 0)
}

// admit says why a row that has a time cannot be understood, or returns nil.
func (h *header) admit(cells []string) error {
	if h.ambiguity != nil {
		return h.ambiguity
	}
	// Home Assistant adds some entities' attributes to their rows alone.
	ragged := strings.EqualFold(cellAt(h.names, h.seriesColumn), "entity_id")
	if len(cells) > len(h.names) && filled(cells[len(h.names):]) > 0 && !ragged {
		return fmt.Errorf("it has %d cells under a header of %d; quote values that hold %q, such as decimal commas, or name the other columns",
			len(cells), len(h.names), h.separator)
	}
	return nil
}

// isCaption reports whether a row without a time is no data: a title, or units above the first row.
func (h *header) isCaption(cells []string, aboveData bool) bool {
	if filled(cells) == 1 && cells[0] != "" {
		_, isNumber := ref.ParseNumber(cells[0])
		return !isNumber
	}
	hasDigit := func(cell string) bool { return strings.ContainsAny(cell, "0123456789") }
	isNumber := func(cell string) bool { _, ok := ref.ParseNumber(cell); return ok }
	return aboveData && !hasDigit(h.timeText(cells)) && !slices.ContainsFunc(cells, isNumber)
}

func (h *header) whyNoTime(cells []string) error {
	const advice = "write times as 2026-01-05 12:00:00 or as Unix numbers, from 1970 to 2199"
	switch text := h.timeText(cells); {
	case h.ambiguity != nil:
		return h.ambiguity
	case text == "":
		return fmt.Errorf("its cell under %.60q is empty; each row needs a time", h.name(h.timeColumn))
	case localDatePattern.MatchString(text):
		return fmt.Errorf("the time %.60q is ambiguous, since day and month could come in either order; %s", text, advice)
	case roundedPattern.MatchString(text):
		return fmt.Errorf("the time %.60q was rounded by a spreadsheet; export it with all its digits", text)
	case h.dateColumn != none && !timeOfDayPattern.MatchString(cellAt(cells, h.timeColumn)):
		return twoTimes(h.name(h.dateColumn), h.name(h.timeColumn))
	default:
		return fmt.Errorf("%.60q under %.60q is no time; %s", text, h.name(h.timeColumn), advice)
	}
}
