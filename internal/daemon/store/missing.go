package store

import (
	"slices"

	"weir/message/clock"
)

// Somebody may remove files, or the whole directory, while the store is open. It would then write on into a file
// without a name. All but the segments is also in memory, and so can be stored anew.

// ReplaceMissing stores anew what has been removed, as far as it can, and TakeDamage then says what is lost.
// If it fails, so does Sync, until it has worked.
func (s *Store) ReplaceMissing(now clock.Instant) error {
	if s.disk == nil {
		return nil
	}
	wasGone, err := s.disk.Reclaim()
	if err != nil {
		s.dropLog(err)
		return err
	}
	names, listErr := s.disk.Names()
	if s.bookmark.file != nil && !s.disk.Holds(bookmarkName, s.bookmark.file) {
		s.bookmark.close()
		_ = s.bookmark.sync() // the log does without it
	}
	slices.Sort(names)
	var lost int64
	anyMissing := false
	for i := 0; i < laneCount && listErr == nil; i++ { // or the next call finds them
		messages, missing := s.outboxes[i].dropMissing(names)
		lost, anyMissing = lost+messages, anyMissing || missing
	}
	if !wasGone && !anyMissing && s.holdsLog() {
		return nil
	}
	s.damage = append(s.damage, Damage{File: s.disk.Path(""), Messages: int(lost), loss: describeRemoval(lost, wasGone)})
	s.dropLog(errSealed)
	return s.rewriteLog(now)
}

func describeRemoval(lost int64, whole bool) string {
	text := "files were removed while Weir was running; it stores anew all that it has in memory, and " + waitingMessages(lost) + " lost"
	if whole {
		text += ", apart from any that were set aside in " + rejectedName
	}
	return text
}

// holdsLog reports whether what is written to the log goes to the file of its name.
func (s *Store) holdsLog() bool { return s.log.file == nil || s.disk.Holds(logName, s.log.file) }

// dropLog has the log take no more, until a compaction has replaced it.
func (s *Store) dropLog(why error) {
	s.compaction.abandon()
	s.log.close()
	s.log.sealed = why
}

// rewriteLog replaces a sealed log in one go.
func (s *Store) rewriteLog(now clock.Instant) (err error) {
	for s.log.sealed != nil && err == nil {
		err = s.compact(now)
	}
	return err
}

// dropMissing gives up the segments that are not among the sorted names, and counts their waiting messages. One that is being read is written again.
func (o *Outbox) dropMissing(names []string) (lost int64, missing bool) {
	before, _ := o.Size()
	for _, s := range slices.Concat(o.parked.segments, o.segments) {
		if _, found := slices.BinarySearch(names, s.name()); found || s.lost {
			continue
		}
		missing, s.damaged = true, false
		if o.rewrite(s, &o.reading) || o.rewrite(s, &o.parked.reading) {
			continue
		}
		if s.end > o.head {
			o.filedMessages, o.filedBytes, o.holes = o.filedMessages-s.count(), o.filedBytes-s.bytes, append(o.holes, s.span)
		}
		s.lost = true
	}
	if missing {
		o.store.readFailure = o.indexParked()
	}
	after, _ := o.Size()
	return int64(before - after), missing
}

func (o *Outbox) rewrite(s *segment, c *cache) bool {
	return c.segment == s && writeWhole(o.store.disk, s.name(), o.store.encodeSegment(o.lane, c.entries)) == nil
}
