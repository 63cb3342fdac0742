package clock

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for _, c := range []struct {
		text string
		unit time.Duration
		want string
	}{
		{"2026-01-05T08:30:00Z", 0, "2026-01-05T08:30:00Z"},
		{"2026-01-05t08:30:00.25z", 0, "2026-01-05T08:30:00.25Z"},
		{"2026-01-05 08:30:00", 0, "2026-01-05T07:30:00Z"},
		{" 2026-01-05 08:30\r\n", 0, "2026-01-05T07:30:00Z"},
		{"2026-01-05T08:30-02:00", 0, "2026-01-05T10:30:00Z"},
		{"2026-01-05 08:30:00 +0200", 0, "2026-01-05T06:30:00Z"},
		{"2026-01-05 08:30:00.5+02", 0, "2026-01-05T06:30:00.5Z"},
		{"2026-01-05 08:30:00 UTC", 0, "2026-01-05T08:30:00Z"},
		{"2026-01-05", 0, "2026-01-04T23:00:00Z"},
		{"2026/01/05 08:30:00", 0, "2026-01-05T07:30:00Z"},
		{"1767571200", 0, "2026-01-05T00:00:00Z"},
		{"1767571200.123456789", 0, "2026-01-05T00:00:00.123456789Z"},
		{"1767571200123", 0, "2026-01-05T00:00:00.123Z"},
		{"1767571200123456.5", 0, "2026-01-05T00:00:00.1234565Z"},
		{"1767571200123456789", 0, "2026-01-05T00:00:00.123456789Z"},
		{"1.7675712E12", 0, "2026-01-05T00:00:00Z"},
		{"1500", time.Millisecond, "1970-01-01T00:00:01.5Z"},
		{"1767571200123", time.Second, ""},
		{"-1", 0, ""}, {"", 0, ""}, {"never", 0, ""}, {"1e999", 0, ""}, {"1.2.3", 0, ""}, {"12:30", 0, ""},
		{"20260105120000", 0, ""}, {"21/01/2026 08:30", 0, ""},
		{"2026-13-05T08:30:00Z", 0, ""}, {"9999-01-05T08:30:00Z", 0, ""}, {"2026-01-05T8", 0, ""},
	} {
		got, ok := ParseTime(c.text, zone, c.unit)
		if ok != (c.want != "") || (ok && got.UTC().Format(time.RFC3339Nano) != c.want) {
			t.Errorf("%q is %v (%v), want %q", c.text, got, ok, c.want)
		}
	}
}

func TestDatesThatSettleThemselves(t *testing.T) {
	zone := time.FixedZone("IST", 3600)
	want := time.Date(2026, 1, 5, 20, 30, 0, 0, zone)
	for _, text := range []string{
		"2026/1/5 20:30", "2026.01.05. 20.30.00", "2026-01-05_20-30-00", "2026年1月5日 20:30", "20260105T193000Z", "20260105 20:30",
		"2026-01-05 08:30:00 PM", "2026-01-05 8:30 p.m.", "2026-01-05 8:30\u202Fpm", "2026-01-05\u00A08:30 p", "20:30 2026-01-05",
		"5 Jan 2026 20:30", "05-JAN-26 08.30.00.000000 PM", "05JAN2026:20:30:00", "2026-Jan-05 20:30", "5. Januar 2026, 20:30", "5 janv. 2026 20:30",
		"Jan 5, 2026 @ 20:30:00.000", "Monday, January 5th, 2026 at 8:30 PM", "Mon, 05 Jan 2026 19:30:00 GMT", "05/Jan/2026:14:30:00 -0500",
		"Mon Jan  5 20:30:00 2026", "Mon Jan 5 19:30:00 UTC 2026", "Mon Jan 05 2026 21:30:00 GMT+0200 (Eastern European Standard Time)",
		"2026-01-05 19:30 utc", "2026-01-05 19:30 (UTC)", "2026-01-05 15:30 GMT-4", "2026-01-05 14:30:00 EST", "2026-01-05 20:30 IST",
		"2026-01-06 01:00:00 +0530 IST", "2026-01-05T21:30:00Z+0200", "2026-01-05T21:30+02:00[Europe/Kyiv]",
	} {
		for _, order := range []DateOrder{NoOrder, DayFirst, MonthFirst} {
			if got, ok := ParseDate(text, zone, order); !ok || !got.Equal(want) {
				t.Errorf("%q in order %d is %v (%v)", text, order, got, ok)
			}
		}
	}
}

func TestDatesInAnOrder(t *testing.T) {
	for _, c := range []struct {
		text  string
		order DateOrder
		want  string
	}{
		{"05/01/2026", DayFirst, "2026-01-05 00:00:00"},
		{"05/01/2026", MonthFirst, "2026-05-01 00:00:00"},
		{"05/01/26 12:10 AM", YearFirst, "2005-01-26 00:10:00"},
		{"5.1.99 12 PM", DayFirst, "1999-01-05 12:00:00"},
		{"29-02-2028 24:00", DayFirst, "2028-03-01 00:00:00"},
		{"2026010513", YearFirst, "2026-01-05 13:00:00"},
		{"05/01/2026", YearFirst, ""}, {"20260105", DayFirst, ""}, {"21/01/2026", MonthFirst, ""}, {"29/02/2026", DayFirst, ""},
		{"1.2.26", DayFirst, ""}, {"10.1.20.15", DayFirst, ""}, {"1,2,26", DayFirst, ""}, {"20260105-12", YearFirst, ""},
		{"5 Jan 12:00", DayFirst, ""}, {"5 jui 2026", DayFirst, ""}, {"05.01.2026 10:00-11:00", DayFirst, ""},
		{"2026-01-05 10:00 - 11:00", NoOrder, ""}, {"2026-01-05 13:00 AM", NoOrder, ""}, {"2026-01-05 24:01", NoOrder, ""},
		{"2026-01-05 12:00 CST", NoOrder, ""}, {"2026-01-05 12:00+25", NoOrder, ""},
	} {
		got, ok := ParseDate(c.text, time.UTC, c.order)
		if ok != (c.want != "") || (ok && got.Format(time.DateTime) != c.want) {
			t.Errorf("%q in order %d is %v (%v), want %q", c.text, c.order, got, ok, c.want)
		}
	}
}

// FuzzParseDate checks that RFC 3339 is read as the standard library reads it, and that
// whatever is read survives being written so.
func FuzzParseDate(f *testing.F) {
	for _, text := range []string{"2026-01-05T08:30:00.25+01:00", "Mon Jan 5 8:30:00 PM EST 2026", "5.1.26 24:00", "20260105T1200Z"} {
		f.Add(text, uint8(DayFirst))
	}
	f.Fuzz(func(t *testing.T, text string, order uint8) {
		got, ok := ParseDate(text, time.UTC, DateOrder(order%4))
		want, err := time.Parse(time.RFC3339Nano, text)
		if err == nil && want.Format(time.RFC3339Nano) == text && want.Year() > 1970 && want.Year() < 2199 && !got.Equal(want) {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
		if again, _ := ParseTime(got.Format(time.RFC3339Nano), nil, 0); ok && !again.Equal(got) {
			t.Errorf("%q is %v, and then %v", text, got, again)
		}
	})
}

func BenchmarkParseTime(b *testing.B) {
	for _, text := range []string{"2026-01-05T08:30:00.25Z", "2026-01-05T08:30:00+01:00", "2026-01-05 08:30:00", "1767571200123", "online"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				ParseTime(text, time.UTC, 0)
			}
		})
	}
}
