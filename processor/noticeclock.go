package processor

import (
	"cmp"
	"slices"

	"weir/message/clock"
)

// This file times how long a likely mistake must last before it becomes a notice.

// SetSubscribed says whether messages could come. Only that time counts towards a notice.
func (e *Engine) SetSubscribed(now clock.Steady, subscribed bool) {
	switch {
	case subscribed == (e.unsubscribed == clock.Never):
	case subscribed:
		for _, p := range e.pipelines {
			p.expectations.since += now - max(e.unsubscribed, p.expectations.since)
		}
		e.unsubscribed, e.noticeDue = clock.Never, now
	default:
		e.unsubscribed, e.noticeDue = now, clock.Never
	}
}

// NoteRefused takes a filter that the broker refuses, which explains its silence.
func (e *Engine) NoteRefused(filter string) {
	for _, p := range e.pipelines {
		if at := slices.Index(p.spec.From, filter); at >= 0 {
			p.expectations.hear(at)
		}
	}
}

// scheduleNotices tells those that time has raised, and finds when the next may be.
func (e *Engine) scheduleNotices() {
	e.noticeDue = clock.Never
	for _, p := range e.pipelines {
		d := &p.expectations
		d.since = cmp.Or(d.since, e.now.Steady)
		if !e.options.Live || e.unsubscribed != clock.Never {
			continue
		}
		d.age = e.now.Steady.Sub(d.since)
		d.tell()
		if d.age < enoughSilence {
			e.noticeDue = min(e.noticeDue, d.since.Add(enoughSilence))
		} else if d.age < enoughTime && len(d.unmet) > 0 {
			e.noticeDue = min(e.noticeDue, d.since.Add(enoughTime))
		}
	}
}
