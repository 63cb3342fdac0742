package capture

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/message/clock"
)

// TimeFormat says how to read the times that could be read in several ways. Under the
// empty one, those are read as a pipeline reads them. It is a flag's value.
type TimeFormat string

const (
	dayFirst    TimeFormat = "dmy"
	monthFirst  TimeFormat = "mdy"
	yearFirst   TimeFormat = "ymd"
	unixNumber  TimeFormat = "unix"
	spreadsheet TimeFormat = "spreadsheet"
)

var (
	dateFormats   = []TimeFormat{dayFirst, monthFirst, yearFirst}
	numberFormats = []TimeFormat{unixNumber, yearFirst, spreadsheet}

	// A spreadsheet shows a long number so, and saves no more digits than it shows.
	roundedPattern = regexp.MustCompile(`^\d[.,]\d{1,5}E\+\d\d$`)
)

// The days from 2000 to 2099 as spreadsheets count them, and their number for 1 January 1970.
const firstSheetDay, lastSheetDay, unixSheetDay = 36526, 73051, 25569

// Set takes a format's name, in any letter case.
func (f *TimeFormat) Set(name string) error {
	*f = TimeFormat(strings.ToLower(name))
	if !slices.Contains(dateFormats, *f) && !slices.Contains(numberFormats, *f) {
		return errors.New("write dmy, mdy, ymd, unix or spreadsheet")
	}
	return nil
}

func (f *TimeFormat) String() string { return string(*f) }

// Type names the value in a command's help.
func (f *TimeFormat) Type() string { return "FORMAT" }

// parse returns a time in zone if text has no offset, and else in UTC.
func (f TimeFormat) parse(text string, zone *time.Location) (time.Time, bool) {
	isNumber := isNumeral(text)
	switch {
	case f == yearFirst:
		return clock.ParseDate(text, zone, clock.YearFirst)
	case isNumber && f == spreadsheet:
		return parseSheetDay(text, zone)
	case isNumber:
		return clock.ParseTime(strings.Replace(text, ",", ".", 1), zone, 0)
	case f == dayFirst:
		return clock.ParseDate(text, zone, clock.DayFirst)
	case f == monthFirst:
		return clock.ParseDate(text, zone, clock.MonthFirst)
	case strings.Contains(text, "E+") && roundedPattern.MatchString(text):
		return time.Time{}, false
	default:
		return clock.ParseTime(text, zone, 0)
	}
}

// isNumeral tells digits with at most one point or comma.
func isNumeral(text string) bool {
	marks := 0
	for i := range len(text) {
		if text[i] == '.' || text[i] == ',' {
			marks++
		} else if text[i]-'0' > 9 {
			return false
		}
	}
	return marks <= 1 && len(text) > marks
}

// parseSheetDay rounds to the second, since a day's fraction is not exact.
func parseSheetDay(text string, zone *time.Location) (time.Time, bool) {
	days, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if days < firstSheetDay || days >= lastSheetDay {
		return time.Time{}, false
	}
	whole, fraction := math.Modf(days)
	return time.Date(1970, time.January, 1+int(whole)-unixSheetDay, 0, 0, int(math.Round(fraction*86400)), 0, zone), true
}

// formatsFor returns the formats that read text, if it depends on one, and else nil.
func formatsFor(text string) []TimeFormat {
	if !isNumeral(text) {
		if _, settled := unixNumber.parse(text, time.UTC); settled {
			return nil
		}
		return formatsThatRead(text, dateFormats)
	}
	// Only a date of this century is a likely meaning of a number.
	formats := slices.DeleteFunc(formatsThatRead(text, numberFormats), func(f TimeFormat) bool {
		return f == yearFirst && !strings.HasPrefix(text, "20")
	})
	if slices.Equal(formats, []TimeFormat{unixNumber}) {
		return nil
	}
	return formats
}

func formatsThatRead(text string, formats []TimeFormat) (fitting []TimeFormat) {
	for _, f := range formats {
		if _, ok := f.parse(text, time.UTC); ok {
			fitting = append(fitting, f)
		}
	}
	return fitting
}

// likelyTime reads text in the first format that fits. It is for finding times, before the format is settled.
func likelyTime(text string, zone *time.Location) (time.Time, bool) {
	for _, f := range []TimeFormat{unixNumber, dayFirst, monthFirst, yearFirst} {
		if at, ok := f.parse(text, zone); ok {
			return at, true
		}
	}
	return time.Time{}, false
}
