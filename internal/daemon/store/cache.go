package store

// cache holds the messages of one segment.
type cache struct {
	segment *segment
	entries []entry
}

// load reports whether the segment could be read into the cache. It is here that damage shows.
func (o *Outbox) load(c *cache, s *segment) bool {
	if c.segment == s {
		return true
	}
	if s.lost {
		*c = cache{segment: s}
		return true
	}
	entries, unreadable, err := s.read(o.store)
	if err != nil {
		o.store.readFailure = err
		return false
	}
	*c = cache{s, entries}
	var bytes int64
	for i := range entries {
		bytes += entries[i].SizeInOutbox()
	}
	if (bytes != s.bytes || unreadable > 0) && !s.damaged {
		ahead := span{min(max(o.head, s.first), s.end), s.end}
		o.keepDamaged(s, unreadable, ahead.count()-int64(len(from(entries, ahead.first))))
	}
	return true
}

// keepDamaged renames a segment's file, which needs no room, so that it outlasts its messages.
func (o *Outbox) keepDamaged(s *segment, unreadable, lost int64) {
	disk, kept := o.store.disk, *s
	kept.damaged = true
	damage := Damage{File: disk.Path(s.name()), Bytes: unreadable, Messages: int(lost), loss: waitingMessages(lost) + " lost"}
	if s.parkedBytes > 0 || s.end <= o.head {
		damage.loss += ", and so are any that those bytes held for topics that the broker does not take"
	}
	damage.copyFailure = disk.Rename(s.name(), kept.name())
	if damage.copyFailure == nil {
		damage.Copy, s.damaged = disk.Path(kept.name()), true
	}
	o.store.damage = append(o.store.damage, damage)
}
