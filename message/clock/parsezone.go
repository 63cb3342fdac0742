package clock

import (
	"strings"
	"time"
)

// abbreviations holds the hours east of UTC of those with one common meaning. CST, IST
// and BST have several.
var abbreviations = map[string]int{
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
	"JST": 9, "KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// ParseOffset reads UTC, GMT-4, +01:00, or an abbreviation with one meaning, as seconds east of UTC.
func ParseOffset(text string) (seconds int, ok bool) {
	s := dateScanner{rest: text}
	if !s.zone() || s.rest != "" {
		return 0, false
	}
	if s.hasOffset {
		return s.offset, true
	}
	return s.abbreviatedOffset(nil)
}

// zone reads a name, an offset, or both. Mosquitto 2.0 writes Z+0100, and means the offset.
func (s *dateScanner) zone() bool {
	if s.rest == "Z" {
		s.rest, s.hasOffset = "", true
		return true
	}
	if s.rest != "" && s.rest[0] != '+' && s.rest[0] != '-' {
		s.skip(" (")
		switch name := strings.ToUpper(s.word()); name {
		case "Z", "UTC", "GMT":
			s.hasOffset = true
		default:
			s.abbreviation = name
		}
		s.skip(" )")
	}
	if s.rest == "" || s.rest[0] != '+' && s.rest[0] != '-' {
		return s.hasOffset || s.abbreviation != ""
	}
	return s.abbreviation == "" && s.signedOffset()
}

// signedOffset reads +1, +01, +0100 or +01:00, and a name after it, which adds nothing.
func (s *dateScanner) signedOffset() bool {
	isWest := s.rest[0] == '-'
	s.rest = s.rest[1:]
	digits := s.digits()
	hours, minutes := number(digits)/100, number(digits)%100
	if len(digits) != len("0100") {
		hours, minutes = number(digits), max(0, s.afterSeparator(':'))
	}
	s.hasOffset, s.offset = true, 3600*hours+60*minutes
	if isWest {
		s.offset = -s.offset
	}
	if s.rest != "" {
		s.skip(" ")
		if name := s.word(); strings.EqualFold(name, "AM") || strings.EqualFold(name, "PM") {
			return false
		}
		if strings.HasPrefix(s.rest, "(") && strings.HasSuffix(s.rest, ")") || strings.HasPrefix(s.rest, "[") && strings.HasSuffix(s.rest, "]") {
			s.rest = ""
		}
	}
	return hours >= 0 && hours < 24 && minutes < 60 && len(digits) != 3
}

// in returns the time that was scanned.
func (s *dateScanner) in(zone *time.Location) (time.Time, bool) {
	if s.abbreviation != "" {
		s.offset, s.hasOffset = s.abbreviatedOffset(zone)
	}
	if s.hasOffset {
		return s.wallTime(time.UTC).Add(-time.Duration(s.offset) * time.Second), true
	}
	if zone == nil || s.abbreviation != "" {
		return time.Time{}, false
	}
	return s.wallTime(zone), true
}

// abbreviatedOffset prefers the meaning that the abbreviation has in zone, in winter or in summer.
func (s *dateScanner) abbreviatedOffset(zone *time.Location) (int, bool) {
	if zone != nil {
		for _, month := range []time.Month{time.January, time.July} {
			if name, offset := time.Date(s.year, month, 1, 0, 0, 0, 0, zone).Zone(); name == s.abbreviation {
				return offset, true
			}
		}
	}
	hours, known := abbreviations[s.abbreviation]
	return hours * 3600, known
}

func (s *dateScanner) wallTime(zone *time.Location) time.Time {
	return time.Date(s.year, time.Month(s.month), s.day, s.hour, s.minute, s.second, s.nanosecond, zone)
}
