package store

import (
	"slices"
	"time"

	"weir/message"
)

// Only an outbox's publisher uses the methods in this file.

// retryReadAfter spaces out attempts to read a segment.
const retryReadAfter = time.Second

// Ready signals that Peek may have more. The two lanes of a broker share it.
func (o *Outbox) Ready() <-chan struct{} { return o.ready }

// Peek fills into with the messages that follow the first skip, and returns how many.
// It may read a file. If that fails, it returns fewer, and Ready signals a little later.
func (o *Outbox) Peek(skip int, into []message.Outgoing) int {
	for wanted := skip + len(into); len(o.window) < wanted; {
		s, found := o.readRecent(wanted - len(o.window))
		if !found || !o.readSegment(s) {
			break
		}
	}
	if len(o.window) == 0 && o.next > o.waiting().first {
		o.Settle(0) // damage has taken all that was left
	}
	n := max(0, min(len(into), len(o.window)-skip))
	for i := range n {
		into[i] = o.window[skip+i].Outgoing
	}
	return n
}

// readRecent adds up to limit messages to the window, unless a segment comes first.
func (o *Outbox) readRecent(limit int) (first segment, found bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.next = max(o.next, o.head)
	if i := slices.IndexFunc(o.segments, func(s segment) bool { return s.end > o.next }); i >= 0 {
		return o.segments[i], true
	}
	for _, e := range from(o.recent, o.next) {
		if e.number >= o.released {
			break
		}
		if limit--; limit < 0 {
			return segment{}, false
		}
		o.window, o.next = append(o.window, e), e.number+1
	}
	o.next = max(o.next, o.released)
	return segment{}, false
}

// readSegment adds what is left of a segment to the window, and reports whether it could.
func (o *Outbox) readSegment(s segment) bool {
	entries, unreadable, err := s.read(o.store.disk)
	if err != nil {
		o.store.news.postReadFailure(err)
		time.AfterFunc(retryReadAfter, o.signalReady)
		return false
	}
	whole := int64(len(entries)) == s.count() && unreadable == 0
	entries = from(entries, o.next)
	if !whole && !s.damaged {
		o.keepDamaged(s, unreadable, span{max(o.next, s.first), s.end}.count()-int64(len(entries)))
	}
	o.window, o.next = append(o.window, entries...), s.end
	return true
}

// keepDamaged renames a segment's file, which needs no room, so that it outlasts its messages.
func (o *Outbox) keepDamaged(s segment, unreadable, lost int64) {
	disk, kept := o.store.disk, s
	kept.damaged = true
	damage := Damage{File: disk.Path(s.name()), Bytes: unreadable, Messages: int(lost), loss: waitingMessages(lost) + " lost"}
	if damage.copyFailure = disk.Rename(s.name(), kept.name()); damage.copyFailure == nil {
		damage.Copy = disk.Path(kept.name())
		o.mutex.Lock()
		o.segments[slices.Index(o.segments, s)] = kept
		o.mutex.Unlock()
	}
	o.store.news.postDamage(damage)
}

// Settle removes the first n messages, which Peek has given and the broker has acknowledged.
func (o *Outbox) Settle(n int) {
	head := o.next
	if o.window = withoutFirst(o.window, n); len(o.window) > 0 {
		head = o.window[0].number
	}
	o.advance(head)
	o.store.news.notify()
}

// SetAside moves the first n messages, which Peek has given, to the file of rejected ones.
func (o *Outbox) SetAside(n int, reason string) error {
	if err := o.store.rejected.add(o.window[:n], reason); err != nil {
		return err
	}
	for i := range n {
		o.store.news.postRejected(o.window[i].Pipeline)
	}
	o.Settle(n)
	return nil
}
