package step

import (
	"fmt"
	"strings"
	"time"

	"weir/message/form"
)

// hours passes messages from minute First to minute Last of the day, both whole.
type hours struct {
	untimed[none]
	First int `json:"start"`
	Last  int `json:"end"`
	// Days has bit 1<<time.Weekday set for each allowed day.
	Days uint8     `json:"days"`
	Zone form.Zone `json:"timezone"`
}

const everyDay = 1<<7 - 1

func readHours(n form.Node) hours {
	m := n.Mapping("start", "end", "days", "timezone")
	h := hours{First: 9 * 60, Last: 17 * 60, Days: everyDay, Zone: m.Get("timezone").Zone()}
	if start := m.Get("start"); start.Present() {
		h.First = form.Parsed(start, parseTimeOfDay)
	}
	if end := m.Get("end"); end.Present() {
		h.Last = form.Parsed(end, parseTimeOfDay)
	}
	if days := m.Get("days"); days.Present() {
		h.Days = 0
		for _, set := range form.ParsedEach(days.SomeItems(), parseDays) {
			h.Days |= set
		}
	}
	return h
}

func parseTimeOfDay(text string) (int, error) {
	t, err := time.Parse("15:04", strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%q is no time of day; write hours and minutes from 00:00 to 23:59", text)
	}
	return t.Hour()*60 + t.Minute(), nil
}

// parseDays reads days and ranges of days, separated by commas.
func parseDays(text string) (uint8, error) {
	var days uint8
	for item := range strings.SplitSeq(text, ",") {
		firstName, lastName, isRange := strings.Cut(item, "-")
		if !isRange {
			lastName = firstName
		}
		first, firstKnown := parseWeekday(firstName)
		last, lastKnown := parseWeekday(lastName)
		if !firstKnown || !lastKnown {
			return 0, fmt.Errorf("%q is no day; write Mon, Tue, Wed, Thu, Fri, Sat or Sun, or a range such as Mon-Fri", strings.TrimSpace(item))
		}
		for offset := range (last-first+7)%7 + 1 {
			days |= 1 << ((first + offset) % 7)
		}
	}
	return days, nil
}

func parseWeekday(name string) (time.Weekday, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	for weekday := range time.Weekday(7) {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(weekday.String()), name) {
			return weekday, true
		}
	}
	return 0, false
}

func (h hours) Describe() string {
	days := "every day"
	if h.Days != everyDay {
		var names []string
		for i := range time.Weekday(7) {
			if weekday := (time.Monday + i) % 7; h.Days&(1<<weekday) != 0 {
				names = append(names, weekday.String()[:3])
			}
		}
		days = "on " + form.JoinWords(names, "and")
	}
	return fmt.Sprintf("passes messages from %02d:%02d through %02d:%02d %s, in %s",
		h.First/60, h.First%60, h.Last/60, h.Last%60, days, h.Zone.Describe())
}

func (hours) Traits() Traits { return Traits{FollowsTime: true} }

func (h hours) Start() Step { return start[none](&h) }

func (h *hours) take(t Turn, _ *none, m Item) Fate {
	local := t.Now().Wall().In(h.Zone.Location)
	hour, minute, _ := local.Clock()
	minute += 60 * hour
	within := minute >= h.First && minute <= h.Last
	if h.Last < h.First {
		within = minute >= h.First || minute <= h.Last
	}
	switch {
	case h.Days&(1<<local.Weekday()) == 0:
		return t.Block(m, "not one of the days")
	case !within:
		return t.Block(m, "outside the hours")
	}
	return t.Pass(m, "")
}
