package config

import (
	"fmt"
	"time"

	"weir/message/form"
	"weir/message/ref"
	"weir/selection"
	"weir/window"
)

// Window has exactly one of Time, Length and Cron.
type Window struct {
	Time    time.Duration   `json:"time,omitempty"`
	Length  int64           `json:"length,omitempty"`
	Timeout time.Duration   `json:"timeout,omitempty"`
	Cron    string          `json:"cron,omitempty"`
	Zone    string          `json:"timezone,omitempty"`
	Select  selection.Roles `json:"select"`
	Field   *ref.Reference  `json:"field,omitempty"`
}

func readWindow(n form.Node) Window {
	m := n.Mapping("time", "length", "cron", "select", "field", "timeout", "timezone")
	m.ExactlyOne("time", "length", "cron")
	m.OnlyWith("timeout", "length")
	m.OnlyWith("timezone", "cron")
	w := Window{
		Time:    m.Get("time").Duration(),
		Length:  m.Get("length").Integer(1, 1e9, 0),
		Timeout: m.Get("timeout").Duration(),
	}
	if cron := m.Get("cron"); cron.Present() {
		w.Zone = m.Get("timezone").Zone()
		w.readCron(cron)
	}
	for _, role := range form.ParsedEach(m.Get("select").SomeItems(), selection.Parse) {
		w.Select |= role
	}
	if !m.Get("select").Present() {
		w.Select = selection.Last
	}
	if w.Select.NeedsValue() {
		w.Field = new(form.Parsed(m.Require("field", "temperature"), parseField))
	} else if field := m.Get("field"); field.Present() && w.Select != 0 {
		field.Fail("field has no effect unless select has min or max; remove it, or did you mean group_by?")
	}
	return w
}

func (w *Window) readCron(n form.Node) {
	var ok bool
	if w.Cron, ok = n.Text(); !ok {
		return
	}
	schedule, err := w.Schedule()
	if err != nil {
		n.Fail("%q: %v", w.Cron, err)
		return
	}
	n.WarnIf(func(now time.Time) bool { return schedule.Next(now).IsZero() }, fmt.Sprintf("%q has no further time, so every message that reaches this window is an error", w.Cron))
}

// Schedule returns a cron window's schedule.
func (w Window) Schedule() (*window.Schedule, error) {
	zone, err := time.LoadLocation(w.Zone)
	if err != nil {
		return nil, err
	}
	return window.ParseCron(w.Cron, zone)
}

func (w Window) describe() string {
	kept := "every message"
	if !w.Select.Has(selection.All) {
		kept = "the " + form.JoinWords(w.Select.List(), "and") + " message"
		if w.Field != nil {
			kept += " (by " + w.Field.String() + ")"
		}
	}
	switch {
	case w.Time > 0:
		return fmt.Sprintf("keeps %s of each %s window and releases it at the close", kept, form.FormatDuration(w.Time))
	case w.Timeout > 0:
		return fmt.Sprintf("keeps %s of every %d, closing a partial window after %s", kept, w.Length, form.FormatDuration(w.Timeout))
	case w.Length > 0:
		return fmt.Sprintf("keeps %s of every %d", kept, w.Length)
	}
	return fmt.Sprintf("keeps %s of each window, closing on the schedule %q in %s", kept, w.Cron, form.DescribeZone(w.Zone))
}
