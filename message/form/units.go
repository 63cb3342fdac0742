package form

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"weir/message/ref"
)

const (
	day         = 24 * time.Hour
	maxDuration = 3650 * day
)

var (
	durationPattern = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?(.*)$`)
	// An upper-case M alone could be minutes or months.
	monthsPattern = regexp.MustCompile(`^[\d.]+M$`)
	sizePattern   = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]*)$`)

	rateUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": day, "day": day,
	}
	sizeUnits = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}
)

// ParseDuration reads a duration, which needs a unit and may be zero.
func ParseDuration(text string) (time.Duration, error) {
	if n, ok := ref.ParseNumber(text); ok && n.Unit() == "" {
		return 0, fmt.Errorf("%s has no unit; write %[1]sms or %[1]ss (the units are ms, s, m, h and d)", strings.TrimSpace(text))
	}
	if monthsPattern.MatchString(text) {
		return 0, fmt.Errorf("%s could be minutes or months; write %s for minutes, or count days with d", text, strings.ToLower(text))
	}
	malformed := fmt.Errorf("%q is no duration; write one such as 250ms, 10s, 1h30m or 1d, up to 3650d", text)
	parts := durationPattern.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if parts == nil || parts[0] == "" {
		return 0, malformed
	}
	days, _ := time.ParseDuration("0" + parts[1] + "h")
	rest, err := time.ParseDuration("0s" + parts[2])
	if err != nil || (days == 0 && strings.Trim(parts[1], "0.") != "") || days > maxDuration/24 || rest > maxDuration-24*days {
		return 0, malformed
	}
	return 24*days + rest, nil
}

// ParsePositiveDuration reads a duration above zero.
func ParsePositiveDuration(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q is no time at all; write a duration above zero, such as 1s", text)
	}
	return d, err
}

// FormatDuration writes d as a configuration would.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	var text strings.Builder
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d >= unit.size {
			fmt.Fprintf(&text, "%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	if d > 0 {
		text.WriteString(d.String())
	}
	return text.String()
}

// ParseRate returns the interval between messages, rounded up so that the rate
// is never exceeded.
func ParseRate(text string) (time.Duration, error) {
	countText, unitText, _ := strings.Cut(strings.ToLower(text), "/")
	count, isNumber := ref.ParseNumber(countText)
	unit := rateUnits[strings.TrimSpace(unitText)]
	if !isNumber || count.Unit() != "" || unit == 0 || count.Float() <= 0 {
		return 0, fmt.Errorf("%q is no rate; write a number above zero per second, minute, hour or day, such as 5/minute", text)
	}
	if nanoseconds := float64(unit) / count.Float(); nanoseconds < 1 || nanoseconds > float64(maxDuration) {
		return 0, fmt.Errorf("%q is out of range; write a rate from one in 3650 days to 1000000000/second", text)
	}
	exact := new(big.Rat).Quo(big.NewRat(int64(unit), 1), count.Exact())
	interval := time.Duration(new(big.Int).Quo(exact.Num(), exact.Denom()).Int64())
	if !exact.IsInt() {
		interval++
	}
	return interval, nil
}

// ParseSize reads a number of bytes, from one up.
func ParseSize(text string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		if bytes := count * sizeUnits[parts[2]]; bytes >= 1 && bytes < math.MaxInt64 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("%q is no size; write one such as 64KiB or 50MB", text)
}

// FormatSize returns a count of bytes such as 12.3 MB, in the units of 1,000 that links are billed in.
func FormatSize(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for ; bytes >= 999.5 && len(units) > 1; units = units[1:] {
		bytes /= 1000
	}
	return strconv.FormatFloat(bytes, 'g', 3, 64) + " " + units[0]
}

// Size returns a number of bytes from one to high.
func (n Node) Size(high int64) int64 {
	return Parsed(n, func(text string) (int64, error) {
		if bytes, err := ParseSize(text); err == nil && bytes <= high {
			return bytes, nil
		}
		return 0, fmt.Errorf("%q is not accepted; write a size such as 64KiB or 1MiB, from 1B to %dMiB", text, high>>20)
	})
}
