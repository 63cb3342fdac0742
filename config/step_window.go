package config

import (
	"fmt"
	"time"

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

// cronUse is a schedule and the warning to give once it has no further time.
type cronUse struct {
	schedule *window.Schedule
	ended    Problem
}

func readWindow(n node) Window {
	m := n.mapping("time", "length", "cron", "select", "field", "timeout", "timezone")
	m.exactlyOne("time", "length", "cron")
	m.onlyWith("timeout", "length")
	m.onlyWith("timezone", "cron")
	w := Window{
		Time:    m.get("time").duration(),
		Length:  m.get("length").integer(1, 1e9, 0),
		Timeout: m.get("timeout").duration(),
	}
	if cron := m.get("cron"); cron.present() {
		w.Zone = m.get("timezone").zone()
		w.readCron(cron)
	}
	for _, role := range parsedEach(m.get("select").someItems(), selection.Parse) {
		w.Select |= role
	}
	if !m.get("select").present() {
		w.Select = selection.Last
	}
	if w.Select.NeedsValue() {
		w.Field = new(parsed(m.require("field", "temperature"), parseField))
	} else if field := m.get("field"); field.present() && w.Select != 0 {
		field.fail("field has no effect unless select has min or max; remove it, or did you mean group_by?")
	}
	return w
}

func (w *Window) readCron(n node) {
	var ok bool
	if w.Cron, ok = n.text(); !ok {
		return
	}
	schedule, err := w.Schedule()
	if err != nil {
		n.fail("%q: %v", w.Cron, err)
		return
	}
	ended := n.problem(fmt.Sprintf("%q has no further time, so every message that reaches this window is an error", w.Cron))
	n.parser.crons = append(n.parser.crons, cronUse{schedule, ended})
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
		kept = "the " + joinWords(w.Select.List(), "and") + " message"
		if w.Field != nil {
			kept += " (by " + w.Field.String() + ")"
		}
	}
	switch {
	case w.Time > 0:
		return fmt.Sprintf("keeps %s of each %s window and releases it at the close", kept, FormatDuration(w.Time))
	case w.Timeout > 0:
		return fmt.Sprintf("keeps %s of every %d, closing a partial window after %s", kept, w.Length, FormatDuration(w.Timeout))
	case w.Length > 0:
		return fmt.Sprintf("keeps %s of every %d", kept, w.Length)
	}
	return fmt.Sprintf("keeps %s of each window, closing on the schedule %q in %s", kept, w.Cron, describeZone(w.Zone))
}
