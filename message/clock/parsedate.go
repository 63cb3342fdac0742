package clock

import (
	"strings"
	"time"
)

// DateOrder settles a date that does not show which of its numbers is which, such as
// 05/01/2026, 26-01-05 or 20260105.
type DateOrder uint8

// With NoOrder not even 21/01/2026 is read, so that a source is readable on all days or on none.
const (
	NoOrder DateOrder = iota
	DayFirst
	MonthFirst
	YearFirst
)

// ParseDate reads a date from 1970 to 2199, which may have a month's name, a time of day,
// AM or PM, and an offset or a zone's abbreviation. Without those last it is read in zone,
// or not at all if zone is nil. Only then is zone the result's location; else that is UTC.
func ParseDate(text string, zone *time.Location, order DateOrder) (time.Time, bool) {
	s := dateScanner{rest: trimPadding(text)}
	if !s.scan(order) {
		if strings.ContainsAny(text, "\u00A0\u202F") {
			return ParseDate(plainSpaces.Replace(text), zone, order)
		}
		return time.Time{}, false
	}
	t, ok := s.in(zone)
	return t, ok && t.Unix() >= 0 && t.Unix() < latestSecond
}

var plainSpaces = strings.NewReplacer("\u00A0", " ", "\u202F", " ")

// dateScanner fills its fields from the start of rest. Its methods report whether they could.
type dateScanner struct {
	rest string

	year, month, day                 int
	hour, minute, second, nanosecond int

	hasOffset    bool
	offset       int // seconds east of UTC
	abbreviation string
}

func (s *dateScanner) scan(order DateOrder) bool {
	return (s.isoDateTime() || s.anyDateTime(order)) && (s.rest == "" || s.zone()) && s.rest == "" && s.isValid()
}

// isoDateTime is the fast path, for the form that nearly every device sends.
func (s *dateScanner) isoDateTime() bool {
	t := s.rest
	if len(t) < len(time.DateTime) || t[4] != '-' || t[7] != '-' || t[10] != 'T' && t[10] != ' ' || t[13] != ':' || t[16] != ':' {
		return false
	}
	year, month, day := number(t[0:4]), number(t[5:7]), number(t[8:10])
	hour, minute, second := number(t[11:13]), number(t[14:16]), number(t[17:19])
	if min(year, month, day, hour, minute, second) < 0 {
		return false
	}
	s.year, s.month, s.day, s.hour, s.minute, s.second = year, month, day, hour, minute, second
	s.rest = t[len(time.DateTime):]
	s.fraction()
	if len(s.rest) >= len("PM") && s.rest[0] != '+' && s.rest[0] != '-' {
		s.halfOfDay()
	}
	return true
}

func (s *dateScanner) anyDateTime(order DateOrder) bool {
	if !strings.ContainsAny(s.rest, "0123456789") {
		return false
	}
	if digits := s.peekDigits(); len(digits) >= len("20060102") {
		return (order == YearFirst || len(digits) < len(s.rest)) && s.compactDateTime()
	}
	if s.atTimeOfDay() {
		return s.timeOfDay() && s.skip(", ") != "" && s.date(order)
	}
	if word := s.peekWord(); isWeekday(word) {
		s.rest = strings.TrimLeft(s.rest[len(word):], "., ")
	}
	if s.unixDate() {
		return true
	}
	isISO := len(s.peekDigits()) == len("2006") && strings.HasPrefix(s.rest[len("2006"):], "-")
	if !s.date(order) {
		return false
	}
	s.skip("日")
	if s.skip("Tt_:,.-@ ") == "" || s.rest == "" {
		return s.rest == ""
	}
	s.rest = strings.TrimPrefix(s.rest, "at ")
	start := s.rest
	if !s.timeOfDay() {
		return false
	}
	// Outside ISO 8601, 10:00-11:00 is a span and has no offset.
	isSpan := !isISO && strings.HasPrefix(s.rest, "-") && len(start)-len(s.rest) <= len("15:04")
	return !isSpan
}

// compactDateTime reads 20260105, and after it 12, 1200, 120000, T120000 or 12:00.
func (s *dateScanner) compactDateTime() bool {
	t := s.rest
	s.year, s.month, s.day = number(t[0:4]), number(t[4:6]), number(t[6:8])
	s.rest = t[len("20060102"):]
	isApart := s.skip("Tt_- ") != ""
	if s.atTimeOfDay() {
		return s.timeOfDay()
	}
	digits := s.digits()
	for _, field := range []*int{&s.hour, &s.minute, &s.second} {
		if len(digits) >= 2 {
			*field, digits = number(digits[:2]), digits[2:]
		}
	}
	if isApart {
		s.fraction()
	}
	// A serial number such as 20260105-12 is no time.
	return digits == "" && (!isApart || len(t)-len(s.rest) >= len("20060102T1504"))
}

// unixDate reads Jan 5 12:00:00 UTC 2026, where the year comes last, or else changes nothing.
func (s *dateScanner) unixDate() bool {
	try := *s
	try.month = monthNamed(try.word())
	if try.month == 0 {
		return false
	}
	try.skip(" ")
	try.day = number(try.digits())
	try.skip(" ")
	if !try.atTimeOfDay() || !try.timeOfDay() {
		return false
	}
	year := strings.LastIndexByte(try.rest, ' ')
	try.year, try.rest = number(try.rest[year+1:]), try.rest[:max(year, 0)]
	*s = try
	return true
}

// date reads three parts, of which the first or the second may be a month's name.
func (s *dateScanner) date(order DateOrder) bool {
	var numbers [3]string
	var separators [3]string
	named := -1
	for i := range numbers {
		if i > 0 {
			separators[i] = strings.TrimSpace(s.skip("-/.,年月 "))
		}
		numbers[i] = s.digits()
		if numbers[i] != "" {
			s.skipOrdinal()
			continue
		}
		s.month = monthNamed(s.word())
		if s.month == 0 || named >= 0 || i == 2 {
			return false
		}
		named = i
	}
	first, second, third := numbers[0], numbers[1], numbers[2]
	switch isYearFirst := len(first) == 4 || order == YearFirst && len(third) <= 2; {
	case strings.HasPrefix(s.rest, ":") && len(third) < 4:
		return false // the third number is an hour
	case named == 0:
		return s.setDate(third, s.month, second)
	case named == 1 && isYearFirst:
		return s.setDate(first, s.month, third)
	case named == 1:
		return s.setDate(third, s.month, first)
	case !areDateSeparators(separators[1], separators[2]):
		return false
	case separators[1] == "." && s.rest == "" && len(first)+len(second)+len(third) < len("060102"):
		return false // a version, such as 1.2.26
	case isYearFirst:
		return s.setDate(first, number(second), third)
	case order == DayFirst:
		return s.setDate(third, number(second), first)
	default:
		return order == MonthFirst && s.setDate(third, number(first), second)
	}
}

func areDateSeparators(a, b string) bool {
	return a == b && (a == "-" || a == "/" || a == ".") || a == "年" && b == "月"
}

func (s *dateScanner) skipOrdinal() {
	switch strings.ToLower(s.peekWord()) {
	case "st", "nd", "rd", "th":
		s.word()
	}
}

func (s *dateScanner) setDate(year string, month int, day string) bool {
	s.year, s.month, s.day = number(year), month, number(day)
	if len(year) == 2 {
		s.year = 1970 + (s.year+30)%100
	}
	return len(year) == 2 || len(year) == 4
}

func (s *dateScanner) atTimeOfDay() bool {
	hour := s.peekDigits()
	return hour != "" && strings.HasPrefix(s.rest[len(hour):], ":")
}

// timeOfDay reads 8:30, 08:30:00.25, 08.30.00, 08-30-00, 8:30 PM or 8 PM.
func (s *dateScanner) timeOfDay() bool {
	s.hour = number(s.digits())
	if s.hour < 0 {
		return false
	}
	if s.rest == "" || strings.IndexByte(":.-", s.rest[0]) < 0 {
		return s.halfOfDay()
	}
	separator := s.rest[0]
	s.minute = s.afterSeparator(separator)
	if s.minute < 0 {
		return false
	}
	if second := s.afterSeparator(separator); second >= 0 {
		s.second = second
		s.fraction()
	} else if separator == '-' {
		return false // 10-11 is a span of hours
	}
	s.halfOfDay()
	return true
}

// afterSeparator takes a separator and two digits, or returns -1.
func (s *dateScanner) afterSeparator(separator byte) int {
	if len(s.rest) < 3 || s.rest[0] != separator || number(s.rest[1:3]) < 0 {
		return -1
	}
	n := number(s.rest[1:3])
	s.rest = s.rest[3:]
	return n
}

func (s *dateScanner) fraction() {
	if len(s.rest) < 2 || s.rest[0] != '.' && s.rest[0] != ',' || s.rest[1]-'0' > 9 {
		return
	}
	s.rest = s.rest[1:]
	s.nanosecond = int(fractionOf(time.Second, s.digits()))
}

// halfOfDay takes AM or PM, also as a.m. or a, if the hour allows it.
func (s *dateScanner) halfOfDay() bool {
	rest := strings.TrimLeft(s.rest, " ")
	if rest == "" || rest[0]|0x20 != 'a' && rest[0]|0x20 != 'p' {
		return false
	}
	isPM, after := rest[0]|0x20 == 'p', strings.TrimLeft(rest[1:], ". ")
	if after != "" && after[0]|0x20 != 'm' || s.hour > 12 && !isPM || s.hour > 23 {
		return false
	}
	s.rest, s.hour = strings.TrimLeft(after, "Mm."), s.hour%12
	if isPM {
		s.hour += 12
	}
	return true
}

// isValid allows 24:00, with which meters end a day.
func (s *dateScanner) isValid() bool {
	const shortestMonth = 28
	if s.month < 1 || s.month > 12 || s.day < 1 || s.minute > 59 || s.second > 59 {
		return false
	}
	if s.day > shortestMonth && s.day > time.Date(s.year, time.Month(s.month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return false
	}
	return s.hour < 24 || s.hour == 24 && s.minute+s.second+s.nanosecond == 0
}
