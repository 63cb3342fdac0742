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
	if strings.Contains(text, "e") || strings.Contains(text, "E") {
		float, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return time.Time{}, false
		}
		text = strconv.FormatFloat(float, 'f', -1, 64)
	}
	wholeText, fraction, _ := strings.Cut(text, ".")
	whole, err := strconv.ParseUint(wholeText, 10, 63)
	if err != nil {
		return time.Time{}, false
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
		if unit /= 10; fraction[i]-'0' > 9 {
			return time.Time{}, false
		}
		since += time.Duration(fraction[i]-'0') * unit
	}
	return time.Unix(0, int64(since)).UTC(), true
}
