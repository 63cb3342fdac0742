package clock

import (
	"strconv"
	"strings"
	"time"
)

// The times that can be read lie from 1970 to 2199, well within what a Steady holds.
const latestSecond = 7258118400

// ParseTime reads a date as ParseDate does without an order. Or it reads a Unix number
// in unit; if that is zero, the number's size tells which.
func ParseTime(text string, zone *time.Location, unit time.Duration) (time.Time, bool) {
	text = trimPadding(text)
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		if t, ok := parseUnix(text, unit); ok {
			return t, true
		}
	}
	return ParseDate(text, zone, NoOrder)
}

func trimPadding(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// parseUnix keeps every digit, which a float would not.
func parseUnix(text string, unit time.Duration) (time.Time, bool) {
	whole, fraction, ok := splitDecimal(text)
	if !ok {
		if text == "" || text[0] > '9' {
			return time.Time{}, false // a word, for which ParseFloat would allocate an error
		}
		// It may have an exponent.
		float, _ := strconv.ParseFloat(text, 64)
		whole, fraction, ok = splitDecimal(strconv.FormatFloat(float, 'f', -1, 64))
		if !ok || float == 0 {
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
	since := time.Duration(whole)*unit + fractionOf(unit, fraction)
	return time.Unix(0, int64(since)).UTC(), true
}

// fractionOf takes the digits after a point, and drops those below a nanosecond.
func fractionOf(unit time.Duration, digits string) (part time.Duration) {
	for i := range len(digits) {
		unit /= 10
		part += time.Duration(digits[i]-'0') * unit
	}
	return part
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
