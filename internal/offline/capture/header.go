package capture

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// header says what the cells of the rows below it mean.
type header struct {
	// row has the names as they are written. Its line is 0 in a table without any.
	row row
	// names are those of the columns, and keys the same made unique.
	names, keys []string
	// isRepeated holds the names that several columns have.
	isRepeated map[string]bool
	separator  rune

	time timeColumns
	zone *time.Location
	// format is the one that the header gives, if any.
	format TimeFormat
	// hasDates says that the times are no plain numbers, and isDaily that they are dates alone.
	hasDates, isDaily bool
	// notes tell how the times are read, where a reader might expect otherwise.
	notes []string

	// series holds the columns that make the topic.
	series []int
	// payload is the column that holds a whole message, or none.
	payload int
}

// newHeader reads the rows above some data. It returns nil if no column holds times.
func newHeader(above, sample []row, separator rune, options *CSVOptions) (*header, error) {
	h := &header{separator: separator, isRepeated: map[string]bool{}}
	used := usedColumns(sample)
	namesAt := findNames(above, sample, options.TimeColumn)
	if namesAt != none {
		h.row, h.names = above[namesAt], slices.Clone(joinNames(above, namesAt, used))
	} else if len(sample) > 0 {
		for column := range sample[0].cells {
			h.names = append(h.names, columnName(nil, column))
		}
	}
	var err error
	h.time, err = (columnSearch{h.names, sample, options.Zone}).find(options.TimeColumn)
	if h.time.main == none {
		return nil, nil
	}
	if err != nil {
		return h, fmt.Errorf("line %d: %w", sample[0].line, err)
	}
	h.nameColumns()
	if len(sample) > 0 {
		h.judgeTimes(sample[0].cells, options.TimeColumn)
	}
	h.series, h.payload = seriesColumns(h.names, above, sample), payloadColumn(h.names, h.time)
	h.format = hintedFormat(hintsIn(above, namesAt, h.time, formatTitlePattern))
	zone, notes, err := hintedZone(hintsIn(above, namesAt, h.time, zoneTitlePattern), options.Zone)
	h.zone, h.notes = zone, append(h.notes, notes...)
	return h, err
}

func (h *header) nameColumns() {
	if at := h.time.main; at < len(h.names) && h.names[at] == "" && !slices.Contains(h.names, "time") {
		h.names[at] = "time"
	}
	h.keys = numbered(h.names)
	for column, name := range h.names {
		if name != "" && name != h.keys[column] {
			h.isRepeated[name] = true
		}
	}
}

// judgeTimes notes numbers that may be no times: under an unknown name, or small ones beside a date.
func (h *header) judgeTimes(cells []string, given string) {
	text, name := h.time.text(cells), h.key(h.time.main)
	isDoubtful := !isTimeHeader(name, given) || !looksLikeTime(text) && slices.ContainsFunc(cells, isDate)
	if given == "" && isNumeral(text) && isDoubtful {
		h.notes = append(h.notes, fmt.Sprintf("The numbers under %.60q are taken for the times; --time-column names another column.", name))
	}
	h.hasDates, h.isDaily = isDate(text), isDateAlone(text)
}

// isStrayNumber tells a number such as a year or a sum among dates, which as a Unix time would be in 1970.
func (h *header) isStrayNumber(text string) bool {
	return h.hasDates && isNumeral(text) && !looksLikeTime(text)
}

func (h *header) key(column int) string { return columnName(h.keys, column) }

// isAgain reports whether a row is this header again, or another with the same name for its time.
func (h *header) isAgain(r row, given string) bool {
	own := cellAt(h.row.names(), h.time.main)
	return r.mayBeHeader() && (slices.Equal(r.cells, h.row.cells) || !r.isComment && slices.ContainsFunc(r.cells, func(cell string) bool {
		return isTimeHeader(cell, given) || own != "" && strings.EqualFold(cell, own)
	}))
}

// checkWidth refuses a row with cells that have no column.
func (h *header) checkWidth(cells []string) error {
	if len(cells) <= len(h.names) || filled(cells[len(h.names):]) == 0 {
		return nil
	}
	if len(h.series) == 1 && strings.EqualFold(h.names[h.series[0]], "entity_id") {
		return nil // Home Assistant adds some entities' attributes to their rows alone
	}
	return fmt.Errorf("it has %d cells under a header of %d; quote values that hold %q, such as decimal commas, or name the other columns",
		len(cells), len(h.names), h.separator)
}

var abbreviatedPattern = regexp.MustCompile(`^(.*\d.*) ([A-Za-z]{3,5})$`)

// whyNoTime explains a row whose time cannot be read.
func (h *header) whyNoTime(cells []string, choice formatChoice) error {
	text, name := h.time.text(cells), h.key(h.time.main)
	abbreviated := abbreviatedPattern.FindStringSubmatch(text)
	switch {
	case text == "" && cellAt(cells, h.time.main) != "":
		name = h.key(h.time.timeOfDay)
		fallthrough
	case text == "":
		return fmt.Errorf("its cell under %.60q is empty; each row needs a time", name)
	case roundedPattern.MatchString(text):
		return fmt.Errorf("the time %.60q was rounded by a spreadsheet; export it with all its digits", text)
	case h.isStrayNumber(text):
		return fmt.Errorf("%.60q under %.60q is a number among dates; remove that row, or write its date", text, name)
	case isTime(text) && choice.format == "":
		return fmt.Errorf("the time %.60q is ambiguous; give --time-format dmy, mdy or ymd", text)
	case isTime(text):
		return fmt.Errorf("the time %.60q does not fit the format %s, which %s sets; write all times in one format", text, choice.format, choice.reason)
	case abbreviated != nil && isDate(abbreviated[1]):
		return fmt.Errorf("the zone in %.60q is unknown or has several meanings; set timezone to a zone that uses it, or write an offset", text)
	default:
		return fmt.Errorf("%.60q under %.60q is no time; write times as 2026-01-05 12:00:00 or as Unix numbers, from 1970 to 2199", text, name)
	}
}

func noTimeColumn(given string) error {
	if given != "" {
		return fmt.Errorf("no header has a column %q, which --time-column names, beside another", given)
	}
	return errors.New("it is not JSON lines, and no column of a table holds times such as 2026-01-05 12:00:00 beside another; " +
		"name one of other numbers with --time-column")
}
