package subscription

import (
	"weir/message/clock"
	"weir/message/topic"
)

// unconfirmed holds the filters of a resumed session until a live message or a new grant shows that they stand.
type unconfirmed struct {
	open    map[string]bool
	filters []string
	index   topic.Index
	matches []int
	// lastInput is when the latest message came that the broker had to queue.
	lastInput clock.Steady
}

func newUnconfirmed(now clock.Steady, filters []string) unconfirmed {
	u := unconfirmed{open: setOf(filters), filters: filters, lastInput: now}
	for i, filter := range filters {
		u.index.Add(topic.Plain(filter), i)
	}
	return u
}

func (u *unconfirmed) confirm(filter string) { delete(u.open, filter) }

func (u *unconfirmed) see(name string) {
	u.matches = u.index.Lookup(name, u.matches)
	for _, i := range u.matches {
		u.confirm(u.filters[i])
	}
}
