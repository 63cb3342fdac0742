package budget

import (
	"fmt"
	"strings"
	"time"

	"weir/message/form"
)

const (
	day       = 24 * time.Hour
	minPeriod = 10 * time.Second
)

// Calendar says when periods start. Exactly one of Months, Days and Length is set.
type Calendar struct {
	// Months and Days follow midnight in Zone, whatever daylight saving does.
	Months, Days int
	Length       time.Duration
	Zone         *time.Location
	// Starts, unless zero, has the date on which one period starts.
	Starts time.Time
}

func parseCalendar(text string) (Calendar, error) {
	switch strings.ToLower(text) {
	case "hour":
		return Calendar{Length: time.Hour}, nil
	case "day":
		return Calendar{Days: 1}, nil
	case "week":
		return Calendar{Days: 7}, nil
	case "month":
		return Calendar{Months: 1}, nil
	}
	length, err := form.ParseDuration(text)
	if err != nil || length < minPeriod {
		return Calendar{}, fmt.Errorf("%q is no period; write day, week, month, or a duration from 10s up, such as 1h or 30d", text)
	}
	return Calendar{Length: length}, nil
}

func (c Calendar) String() string {
	switch {
	case c.Months > 0:
		return "a month"
	case c.Days == 7:
		return "a week"
	case c.Days > 0:
		return "a day"
	}
	return "in " + form.FormatDuration(c.Length)
}

// Longest returns how long a period can be, daylight saving aside.
func (c *Calendar) Longest() time.Duration {
	return time.Duration(31*c.Months+c.Days)*day + c.Length
}

// Usual is Longest with months of 30 days.
func (c *Calendar) Usual() time.Duration { return c.Longest() - time.Duration(c.Months)*day }

// PeriodAt returns the period that holds t.
func (c *Calendar) PeriodAt(t time.Time) (start, end time.Time) {
	n := int64(t.Sub(c.startOf(0)) / c.Usual()) // a close guess
	for c.startOf(n).After(t) {
		n--
	}
	for !c.startOf(n + 1).After(t) {
		n++
	}
	return c.startOf(n), c.startOf(n + 1)
}

// first returns the date on which period 0 starts.
func (c *Calendar) first() time.Time {
	if c.Starts.IsZero() {
		return time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC) // a Monday
	}
	return c.Starts
}

func (c *Calendar) startOf(n int64) time.Time {
	year, month, date := c.first().Date()
	switch {
	case c.Length > 0 && c.Starts.IsZero():
		return time.Unix(0, 0).Add(time.Duration(n) * c.Length)
	case c.Length > 0:
		return c.midnight(year, month, date).Add(time.Duration(n) * c.Length)
	case c.Months > 0:
		month += time.Month(n)
		lastDate := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		return c.midnight(year, month, min(date, lastDate))
	}
	return c.midnight(year, month, date+int(n)*c.Days)
}

// midnight returns the first instant of a date. Some zones skip the hour from 00:00.
func (c *Calendar) midnight(year int, month time.Month, date int) time.Time {
	t := time.Date(year, month, date, 0, 0, 0, 0, c.Zone)
	if t.Hour() == 23 {
		return t.Add(time.Hour)
	}
	return t
}
