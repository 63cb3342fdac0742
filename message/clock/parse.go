package clock

import (
	"strconv"
	"strings"
	"time"
)

// The times that can be read lie from 1970 to 2199, well within what a Steady holds.
const latestSecond = 7258118400

// ParseTime reads RFC 3339, also with a space for the T, without seconds, or without
// an offset and then in zone. Or it reads a Unix number in unit; if that is zero,
// the number's size tells which.
func ParseTime(text string, zone *time.Location, unit time.Duration) (time.Time, bool) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if len(text) > len("2006-01-02") && text[4] == '-' && text[7] == '-' {
		t, ok := parseCalendar(text, zone)
		return t, ok && t.Unix() >= 0 && t.Unix() < latestSecond
	}
	return parseUnix(text, unit)
}

func parseCalendar(text string, zone *time.Location) (time.Time, bool) {
	const date, minutes, seconds = len("2006-01-02"), len("2006-01-02T15:04"), len("2006-01-02T15:04:05")
	if text[date] == ' ' || text[date] == 't' {
		text = text[:date] + "T" + text[date+1:]
	}
	if len(text) == minutes || (len(text) > minutes && text[minutes] != ':') {
		text = text[:minutes] + ":00" + text[minutes:]
	}
	if len(text) < seconds {
		return time.Time{}, false
	}
	offset := strings.TrimLeft(text[seconds:], ".,0123456789")
	layout := "2006-01-02T15:04:05"
	switch trimmed := strings.TrimPrefix(offset, " "); len(trimmed) {
	case 0:
	case len("Z"), len("+01:00"):
		layout, text = time.RFC3339, text[:len(text)-len(offset)]+strings.ToUpper(trimmed)
	case len("+0100"):
		layout, text = layout+"Z0700", text[:len(text)-len(offset)]+trimmed
	default:
		layout, text = layout+"Z07", text[:len(text)-len(offset)]+strings.Replace(trimmed, "UTC", "Z", 1)
	}
	t, err := time.ParseInLocation(layout, text, zone)
	return t, err == nil
}

// parseUnix keeps every digit, which a float would not.
func parseUnix(text string, unit time.Duration) (time.Time, bool) {
	whole, fraction, ok := splitDecimal(text)
	if !ok {
		// It may have an exponent.
		float, _ := strconv.ParseFloat(text, 64)
		if whole, fraction, ok = splitDecimal(strconv.FormatFloat(float, 'f', -1, 64)); !ok || float == 0 {
			return time.Time{}, false
		}
	}
	if unit == 0 {
		unit = time.Second
		for rest := whole; rest >= 1e11 && unit > time.Nanosecond; rest /= 1000 {
			unit /= 1000
		}
	}
	if whole >= latestSecond*uint64(time.Second/unit) {
		return time.Time{}, false
	}
	since := time.Duration(whole) * unit
	for i := range len(fraction) {
		unit /= 10
		since += time.Duration(fraction[i]-'0') * unit
	}
	return time.Unix(0, int64(since)).UTC(), true
}

// splitDecimal takes up to 19 digits, and any more after a point.
func splitDecimal(text string) (whole uint64, fraction string, ok bool) {
	const maxDigits = 19
	i := 0
	for ; i < min(len(text), maxDigits) && text[i]-'0' < 10; i++ {
		whole = 10*whole + uint64(text[i]-'0')
	}
	if i == len(text) {
		return whole, "", i > 0
	}
	return whole, text[i+1:], i > 0 && text[i] == '.' && strings.Trim(text[i+1:], "0123456789") == ""
}
