package subscription

import (
	"weir/message/clock"
	"weir/message/topic"
)

// doubts holds the filters of a resumed session until a live message or a new grant shows that they stand.
type doubts struct {
	open    map[string]bool
	filters []string
	index   topic.Index
	matches []int
	// lastInput is when the latest message came that the broker had to queue.
	lastInput clock.Steady
}

func newDoubts(now clock.Steady, filters []string) doubts {
	d := doubts{open: setOf(filters), filters: filters, lastInput: now}
	for i, filter := range filters {
		d.index.Add(topic.Plain(filter), i)
	}
	return d
}

func (d *doubts) dispel(filter string) { delete(d.open, filter) }

func (d *doubts) see(name string) {
	d.matches = d.index.Lookup(name, d.matches)
	for _, i := range d.matches {
		d.dispel(d.filters[i])
	}
}
