package window

import (
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a Quartz cron expression in a time zone.
//
// robfig/cron steps through readings of a wall clock that has no daylight saving.
// Schedule adds the days and years that only Quartz can express, then maps the
// readings onto the zone.
type Schedule struct {
	text      string
	readings  cron.Schedule
	day       dayFilter // nil if readings settles the day
	years     []int     // ascending
	everyHour bool
	zone      *time.Location
}

var _ cron.Schedule = (*Schedule)(nil)

// In returns the same schedule in another zone.
func (s *Schedule) In(zone *time.Location) *Schedule {
	moved := *s
	moved.zone = zone
	return &moved
}

// String returns the expression as it was written.
func (s *Schedule) String() string { return s.text }

// MarshalText implements encoding.TextMarshaler. It leaves the zone out.
func (s *Schedule) MarshalText() ([]byte, error) { return []byte(s.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler, for a schedule in UTC.
func (s *Schedule) UnmarshalText(text []byte) error {
	parsed, err := ParseCron(string(text), time.UTC)
	if err == nil {
		*s = *parsed
	}
	return err
}

// Next returns the first time strictly after the given one, or the zero time if
// there is none.
//
// A time skipped by daylight saving fires once, at the jump. A repeated time fires
// on both passes if the schedule covers all 24 hours, and otherwise on the first.
func (s *Schedule) Next(after time.Time) time.Time {
	from := after.Truncate(time.Second).Add(time.Second).In(s.zone)
	// Each turn looks at one stretch of time with a constant UTC offset.
	for {
		start, end := from.ZoneBounds()
		offset := offsetAt(from)
		earliest := from.UTC().Add(offset)
		if !start.IsZero() {
			readingBeforeJump := start.UTC().Add(offsetAt(start.Add(-time.Second)))
			skipped := from.Equal(start) && readingBeforeJump.Before(earliest)
			repeated := !s.everyHour && readingBeforeJump.After(earliest)
			if skipped || repeated {
				earliest = readingBeforeJump
			}
		}
		reading := s.firstReadingFrom(earliest)
		at := reading.Add(-offset).In(s.zone)
		switch {
		case reading.IsZero() && (end.IsZero() || end.Sub(from) > 24*time.Hour):
			return time.Time{}
		case reading.IsZero(): // the clock may yet go back over the schedule's last times
		case at.Before(from):
			return from
		case end.IsZero() || at.Before(end):
			return at
		}
		if !end.After(from) {
			// Past its table of transitions, Go ends a leap year's last stretch a day early.
			end = from.Add(24 * time.Hour)
			if !reading.IsZero() && at.Before(end) {
				return at
			}
		}
		from = end
	}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// firstReadingFrom returns the first matching clock reading at or after from,
// both written as UTC, or the zero time.
func (s *Schedule) firstReadingFrom(from time.Time) time.Time {
	for {
		i, allowed := slices.BinarySearch(s.years, from.Year())
		if i == len(s.years) {
			return time.Time{}
		}
		if !allowed {
			from = date(s.years[i], time.January, 1)
		}
		reading := s.readings.Next(from.Add(-time.Second))
		switch {
		case reading.IsZero(): // robfig/cron gives up after five years
			from = date(from.Year()+4, time.January, 1)
		case reading.Year() != from.Year():
			from = reading
		case s.day != nil && !s.day(reading):
			from = date(reading.Year(), reading.Month(), reading.Day()+1)
		default:
			return reading
		}
	}
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
