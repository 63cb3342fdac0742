package window

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"weir/message/clock"
)

type cronCase struct {
	Expr    string
	Zone    string
	After   time.Time
	Next    []time.Time
	Invalid bool
}

// quartzCases holds up to five next times per expression, as Java Quartz 2.3.2
// computes them; the lines marked dst follow Weir's daylight-saving rule.
func quartzCases(t testing.TB) []cronCase {
	t.Helper()
	data, err := os.ReadFile("testdata/quartz.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []cronCase
	for line := range bytes.Lines(data) {
		var c cronCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func mustParse(t *testing.T, expression, zoneName string) *Schedule {
	t.Helper()
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := ParseCron(expression, zone)
	if err != nil {
		t.Fatalf("%q: %v", expression, err)
	}
	return s
}

func TestQuartzCases(t *testing.T) {
	cases := quartzCases(t)
	if len(cases) != 620 {
		t.Fatalf("read %d cases, want 620", len(cases))
	}
	for _, c := range cases {
		if c.Invalid {
			if _, err := ParseCron(c.Expr, time.UTC); err == nil {
				t.Errorf("%q was accepted", c.Expr)
			}
			continue
		}
		s, at := mustParse(t, c.Expr, c.Zone), c.After
		if len(c.Next) < 5 {
			c.Next = append(c.Next, time.Time{})
		}
		for _, want := range c.Next {
			if at = s.Next(at); !at.Equal(want) {
				t.Errorf("%q in %s after %v: got %v, want %v", c.Expr, c.Zone, c.After, at.UTC(), want)
				break
			}
		}
	}
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ expression, zone, after, want string }{
		{"0 12 * * 0", "UTC", "2026-01-05T00:00:00Z", "2026-01-11T12:00:00Z"},
		{"0 12 * * 7", "UTC", "2026-01-05T00:00:00Z", "2026-01-11T12:00:00Z"},
		{"0 12 * * fri-sun", "UTC", "2026-01-10T13:00:00Z", "2026-01-11T12:00:00Z"},
		{"0 0 13 * 5", "UTC", "2026-01-05T00:00:00Z", "2026-01-09T00:00:00Z"},
		{"0 0 */2 * 6", "UTC", "2026-01-05T00:00:00Z", "2026-01-17T00:00:00Z"},
		{"@Hourly", "Asia/Kolkata", "2026-01-05T00:00:00Z", "2026-01-05T00:30:00Z"},
		{"@weekly", "UTC", "2026-01-05T00:00:00Z", "2026-01-11T00:00:00Z"},
		{"* * * * * *", "UTC", "2026-01-05T00:00:00.999Z", "2026-01-05T00:00:01Z"},
		{"0 0 0 29 2 ?", "UTC", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"0 0 12 31 12 ? 2040", "Europe/Berlin", "2026-01-01T00:00:00Z", "2040-12-31T11:00:00Z"},
		{"0 0 12 1 1 ? 2045", "America/New_York", "2044-12-31T06:00:00Z", "2045-01-01T17:00:00Z"},
		{"0 30 * 25 10 ? 2026", "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"},
		{"0 30 2 * * ?", "Europe/Berlin", "2026-10-25T01:10:00Z", "2026-10-26T01:30:00Z"},
		{"0 0 0 * * ?", "America/Santiago", "2026-09-05T12:00:00Z", "2026-09-06T04:00:00Z"},
	} {
		after, _ := time.Parse(time.RFC3339, c.after)
		if got := mustParse(t, c.expression, c.zone).Next(after).UTC().Format(time.RFC3339); got != c.want {
			t.Errorf("%q after %s: got %s, want %s", c.expression, c.after, got, c.want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for expression, want := range map[string]string{
		"0 5 24 * * ?":   `hour "24" is not from 0 to 23`,
		"0 0 0 1 * MON":  "write ? in one",
		"0 12 * * ?":     "seconds first",
		"@every 5m":      "use time",
		"TZ=UTC":         "1 fields",
		"0 0/0 * * * ?":  "step",
		"0 0 0 ? * 0":    "1 is Sunday",
		"0 0 0 L,15 * ?": "alone",
	} {
		if _, err := ParseCron(expression, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", expression, err, want)
		}
	}
}

func TestCronWindowFollowsAClockThatGoesBack(t *testing.T) {
	rule := &Cron{Schedule: mustParse(t, "@hourly", "UTC")}
	now := clock.At(time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC))
	rule.Open(now)
	now.Skew = -(5*time.Hour + 20*time.Minute)
	if at, _ := rule.Open(now); at.Sub(now.Steady) != 50*time.Minute {
		t.Errorf("at 05:10 the window closes in %v, want 50m", at.Sub(now.Steady))
	}
}

func FuzzParseCron(f *testing.F) {
	for _, c := range quartzCases(f)[:60] {
		f.Add(c.Expr, c.After.Unix())
	}
	zone, err := time.LoadLocation("Australia/Lord_Howe")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, expression string, seconds int64) {
		s, err := ParseCron(expression, zone)
		if err != nil {
			return
		}
		after := time.Unix(seconds%7e9, 0)
		next := s.Next(after)
		if next.IsZero() {
			return
		}
		if again := s.Next(next.Add(-time.Second)); !next.After(after) || !again.Equal(next) {
			t.Errorf("after %v comes %v, but a second before that, %v", after, next, again)
		}
	})
}
