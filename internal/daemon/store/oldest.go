package store

import "weir/message/clock"

// Oldest returns the number of the oldest waiting message, parked ones included. With none, it is the next to be added.
func (o *Outbox) Oldest() uint64 {
	oldest := o.head
	for _, t := range o.parked.topics {
		oldest = min(oldest, t.numbers[0])
	}
	return oldest
}

// End returns the number of the next message to be added.
func (o *Outbox) End() uint64 { return o.tail }

// WaitingSince returns when the oldest waiting message was added, or Never. It may read a file, once for each such message.
func (o *Outbox) WaitingSince() clock.Steady {
	number := o.Oldest()
	if o.oldest.Number == number && o.oldest.Added != 0 {
		return o.oldest.Added
	}
	// The caches are copied, so that those who publish keep what they have read.
	segments, recent, c := o.segments, o.recent, o.reading
	if number < o.head {
		segments, recent, c = o.parked.segments, o.parked.recent, o.parked.reading
	}
	entries, _ := o.entriesFrom(number, segments, recent, &c)
	if len(entries) == 0 {
		return clock.Never
	}
	o.oldest = entry{Number: number, Added: entries[0].Added}
	return o.oldest.Added
}
