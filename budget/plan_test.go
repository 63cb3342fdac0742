package budget

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func mustParse(t *testing.T, text string) Plan {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	p.Zone = time.UTC
	return p
}

func TestPlansAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"50MB/month": "50 MB a month", " 50 mb / Month ": "50 MB a month", "1GB/30d": "1 GB in 30d", "1.5MiB/week": "1.57 MB a week",
		"8000 messages/day": "8000 messages a day", "8000Messages/10s": "8000 messages in 10s", "900B/1H": "900 B in 1h",
		"50MB": "", "50/month": "", "0MB/day": "", "-1MB/day": "", "1MB/9s": "", "1MB/1M": "", "1MB/year": "", "1.5 messages/day": "", "1MB/day/day": "",
	} {
		if p, err := Parse(text); (err == nil) != (want != "") || (err == nil && p.String() != want) {
			t.Errorf("%q gives %v and %v, want %q", text, p, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"50MB/month", "8000 messages/day", "1GB/30d", "1b/10.5s", "99999999999999999999 msgs/3650d"} {
		f.Add(seed, int64(1_767_571_200))
	}
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		p.Zone = time.UTC
		at := time.Unix(seconds%(1<<32), 0)
		if start, end := p.PeriodAt(at); p.Limit < 1 || start.After(at) || !end.After(at) || end.Sub(start) > p.Longest() {
			t.Errorf("%q gives %v, with the period from %v to %v at %v", text, p, start, end, at)
		}
	})
}

func TestWherePeriodsStart(t *testing.T) {
	for _, c := range []struct{ period, zone, starts, at, start, end string }{
		{"month", "UTC", "", "2026-02-10 12:00", "2026-02-01 00:00", "2026-03-01 00:00"},
		{"month", "UTC", "2026-01-17", "2026-02-10 12:00", "2026-01-17 00:00", "2026-02-17 00:00"},
		{"month", "UTC", "2030-01-17", "1970-02-17 00:00", "1970-02-17 00:00", "1970-03-17 00:00"},
		{"month", "UTC", "2026-01-31", "2026-03-05 00:00", "2026-02-28 00:00", "2026-03-31 00:00"},
		{"month", "Asia/Tokyo", "", "2026-03-01 00:00", "2026-03-01 00:00", "2026-04-01 00:00"},
		{"week", "UTC", "", "2026-01-11 23:59", "2026-01-05 00:00", "2026-01-12 00:00"},
		{"week", "UTC", "2026-01-17", "2026-01-11 23:59", "2026-01-10 00:00", "2026-01-17 00:00"},
		{"day", "Europe/Berlin", "", "2026-10-25 23:30", "2026-10-25 00:00", "2026-10-26 00:00"},
		{"day", "America/Santiago", "", "2026-09-05 23:30", "2026-09-05 00:00", "2026-09-06 01:00"},
		{"30d", "UTC", "", "1970-02-01 00:00", "1970-01-31 00:00", "1970-03-02 00:00"},
		{"30d", "Asia/Tokyo", "2026-01-17", "2026-01-16 00:00", "2025-12-18 00:00", "2026-01-17 00:00"},
	} {
		const layout = "2006-01-02 15:04"
		p := mustParse(t, "1MB/"+c.period)
		p.Zone, _ = time.LoadLocation(c.zone)
		p.Starts, _ = time.Parse(time.DateOnly, c.starts)
		at, _ := time.ParseInLocation(layout, c.at, p.Zone)
		if start, end := p.PeriodAt(at); start.In(p.Zone).Format(layout) != c.start || end.In(p.Zone).Format(layout) != c.end {
			t.Errorf("%+v gives %v to %v", c, start, end)
		}
	}
}

func TestTheDefaultKeepAliveIsTheShortestThatIsCheap(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"10GB/month": 30 * time.Second, "50MB/month": 234 * time.Second, "2MB/month": 20 * time.Minute, "10 messages/day": 30 * time.Second,
	} {
		if p := mustParse(t, text); p.KeepAlive(Tariff{TLS: true}) != want {
			t.Errorf("%s gives %v, want %v", text, p.KeepAlive(Tariff{TLS: true}), want)
		}
	}
}
