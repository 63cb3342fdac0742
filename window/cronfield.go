package window

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// field describes one position of a cron expression.
type field struct {
	name      string
	low, high int
	names     []string // of the values from low on
	noWrap    bool
	hint      string
}

var (
	monthNames = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
	dayNames   = strings.Fields("SUN MON TUE WED THU FRI SAT")

	secondField      = field{name: "second", high: 59}
	minuteField      = field{name: "minute", high: 59}
	hourField        = field{name: "hour", high: 23}
	monthDayField    = field{name: "day of month", low: 1, high: 31, hint: ", or alone L, L-3, LW or 15W"}
	monthField       = field{name: "month", low: 1, high: 12, names: monthNames, hint: " or JAN to DEC"}
	weekdayField     = field{name: "day of week", low: 1, high: 7, names: dayNames, hint: " (1 is Sunday) or SUN to SAT"}
	unixWeekdayField = field{name: "day of week", high: 7, names: dayNames, hint: " (0 is Sunday) or SUN to SAT"}
	yearField        = field{name: "year", low: 1970, high: 2199, noWrap: true}
)

// values returns what a list of values, ranges and steps stands for, ascending.
func (f field) values(text string) ([]int, error) {
	var all []int
	for item := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		first, last, err := f.span(span, stepped)
		if err != nil {
			return nil, err
		}
		step := 1
		if stepped {
			var ok bool
			step, ok = digits(stepText)
			if !ok || step < 1 || step > f.high {
				return nil, fmt.Errorf("the step %q of the %s is not from 1 to %d", stepText, f.name, f.high)
			}
		}
		for v := first; v <= last; v += step {
			all = append(all, f.low+(v-f.low)%f.size())
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (f field) size() int { return f.high - f.low + 1 }

// span returns a last value above f.high for a range that wraps around.
func (f field) span(text string, stepped bool) (first, last int, err error) {
	if text == "*" || (text == "" && stepped) {
		return f.low, f.high, nil
	}
	firstText, lastText, isRange := strings.Cut(text, "-")
	if first, err = f.value(firstText); err != nil {
		return 0, 0, err
	}
	switch {
	case isRange:
		last, err = f.value(lastText)
	case stepped:
		last = f.high
	default:
		last = first
	}
	if err == nil && last < first {
		if f.noWrap {
			return 0, 0, fmt.Errorf("the %s range %s ends before it starts", f.name, text)
		}
		last += f.size()
	}
	return first, last, err
}

func (f field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i, nil
	}
	if v, ok := digits(text); ok && v >= f.low && v <= f.high {
		return v, nil
	}
	return 0, fmt.Errorf("the %s %q is not from %d to %d%s", f.name, text, f.low, f.high, f.hint)
}

func digits(text string) (int, bool) {
	v, err := strconv.ParseUint(text, 10, 16)
	return int(v), err == nil
}
