package window

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

type dayFilter func(reading time.Time) bool

// days is what the two day fields allow. A nil list allows every day; given both
// lists, a day in either is allowed. The filter, if any, must agree as well.
type days struct {
	ofMonth []int
	ofWeek  []int // 0 is Sunday
	filter  dayFilter
}

func parseQuartzDays(ofMonth, ofWeek string) (days, error) {
	isOpen := func(text string) bool { return text == "?" || text == "*" }
	switch {
	case ofMonth == "?" && ofWeek == "?":
		return days{}, errors.New("only one of day of month and day of week may be ?; write * in the other")
	case isOpen(ofMonth) && isOpen(ofWeek):
		return days{}, nil
	case isOpen(ofWeek):
		return parseMonthDays(ofMonth)
	case isOpen(ofMonth):
		return parseWeekdays(ofWeek)
	}
	return days{}, errors.New("it sets both day of month and day of week; write ? in one of them")
}

func parseUnixDays(ofMonth, ofWeek string) (days, error) {
	monthDays, err := monthDayField.values(ofMonth)
	if err != nil {
		return days{}, err
	}
	weekdays, err := unixWeekdayField.values(ofWeek)
	if err != nil {
		return days{}, err
	}
	for i := range weekdays {
		weekdays[i] %= 7
	}
	// Unix cron takes either field, unless one of them starts with a star.
	if !strings.HasPrefix(ofMonth, "*") && !strings.HasPrefix(ofWeek, "*") {
		return days{ofMonth: monthDays, ofWeek: weekdays}, nil
	}
	onWeekday := func(t time.Time) bool { return slices.Contains(weekdays, int(t.Weekday())) }
	return days{ofMonth: monthDays, filter: onWeekday}, nil
}

func parseMonthDays(text string) (days, error) {
	if !strings.ContainsAny(text, "LW") {
		values, err := monthDayField.values(text)
		return days{ofMonth: values}, err
	}
	anchor, toWeekday := strings.CutSuffix(text, "W")
	fixed, beforeLast := 0, 0
	if offset, hasOffset := strings.CutPrefix(anchor, "L-"); hasOffset {
		var ok bool
		beforeLast, ok = digits(offset)
		if !ok || beforeLast > 30 {
			return days{}, fmt.Errorf("the offset %q from the last day is not from 0 to 30", offset)
		}
	} else if anchor != "L" {
		var err error
		if fixed, err = monthDayField.value(anchor); err != nil {
			return days{}, err
		}
	}
	return days{filter: func(t time.Time) bool {
		day, last := fixed, lastDay(t)
		if fixed == 0 {
			day = last - beforeLast
		}
		if day < 1 || day > last {
			return false
		}
		if toWeekday {
			day = nearestWeekday(t, day, last)
		}
		return t.Day() == day
	}}, nil
}

// nearestWeekday returns the Monday to Friday nearest to day, within t's month.
func nearestWeekday(t time.Time, day, last int) int {
	switch weekday := date(t.Year(), t.Month(), day).Weekday(); {
	case weekday == time.Saturday && day == 1:
		return day + 2
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == last:
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	}
	return day
}

func parseWeekdays(text string) (days, error) {
	if text == "L" {
		text = "SAT"
	}
	var filter dayFilter
	if day, nthText, hasNth := strings.Cut(text, "#"); hasNth {
		nth, ok := digits(nthText)
		if !ok || nth < 1 || nth > 5 {
			return days{}, fmt.Errorf("%q after # is not from 1 to 5; # stands alone in its field, as in 6#3", nthText)
		}
		text, filter = day, func(t time.Time) bool { return (t.Day()+6)/7 == nth }
	} else if day, isLast := strings.CutSuffix(text, "L"); isLast {
		text, filter = day, func(t time.Time) bool { return t.Day()+7 > lastDay(t) }
	}
	if filter != nil {
		day, err := weekdayField.value(text)
		return days{ofWeek: []int{day - 1}, filter: filter}, err
	}
	values, err := weekdayField.values(text)
	for i := range values {
		values[i]--
	}
	return days{ofWeek: values}, err
}

func lastDay(t time.Time) int { return date(t.Year(), t.Month()+1, 0).Day() }
