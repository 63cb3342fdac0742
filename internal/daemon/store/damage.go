package store

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Damage is a part of the state directory that could not be read. The store goes on without it.
type Damage struct {
	// File is the path of the damaged file, or of the directory if files are missing from it.
	File string
	// Copy is where the file is kept as it was found, if it is.
	Copy string
	// Bytes counts those that are unreadable or missing, as far as that is known.
	Bytes int64
	// Messages counts the waiting messages known to be lost.
	Messages int
	// Torn marks the end of a log that was not known to be synced, as a crash leaves it.
	// Copy then holds only what was cut off.
	Torn bool

	loss        string
	copyFailure error
}

// String says what happened and what was lost.
func (d Damage) String() string {
	var text strings.Builder
	switch {
	case d.Torn:
		fmt.Fprintf(&text, "cut %d bytes that hold no whole commit off the end of %s", d.Bytes, d.File)
	case d.Bytes > 0:
		fmt.Fprintf(&text, "%s is damaged in %d bytes", d.File, d.Bytes)
	default:
		fmt.Fprintf(&text, "%s is damaged", d.File)
	}
	text.WriteString("; " + d.loss)
	if d.Copy != "" {
		text.WriteString("; a copy is kept as " + d.Copy)
	} else if d.copyFailure != nil {
		fmt.Fprintf(&text, "; no copy could be kept (%v)", d.copyFailure)
	}
	return text.String()
}

func waitingMessages(n int64) string {
	switch n {
	case 0:
		return "no waiting message is"
	case 1:
		return "1 waiting message is"
	}
	return fmt.Sprintf("%d waiting messages are", n)
}

// report posts the damage, once content is kept under a name.
func (s *Store) report(d Damage, name string, content *io.SectionReader) {
	if content.Size() > 0 {
		if d.copyFailure = writeWhole(s.disk, name, content); d.copyFailure == nil {
			d.Copy = s.disk.Path(name)
		}
	}
	s.news.postDamage(d)
}

// copyName returns a name for a damaged file's copy that is not among those taken.
func copyName(name string, taken []string) string {
	for n := 1; ; n++ {
		if candidate := fmt.Sprintf("%s.%d%s", name, n, damagedSuffix); !slices.Contains(taken, candidate) {
			return candidate
		}
	}
}

// findHoles lists the numbers that should be waiting and are nowhere, and returns how
// many of them are news. No publisher may be running.
func (o *Outbox) findHoles() (lost int64) {
	known, next := o.holes, o.head
	o.holes = nil
	found := func(present span) {
		if hole := (span{next, present.first}); hole.first < hole.end {
			o.holes = append(o.holes, hole)
			lost += hole.count() - overlap(hole, known)
		}
		next = max(next, present.end)
	}
	for _, s := range o.segments {
		found(s.span)
	}
	for i := range o.recent {
		found(span{o.recent[i].number, o.recent[i].number + 1})
	}
	found(span{o.tail, o.tail})
	return lost
}

func overlap(s span, others []span) (count int64) {
	for _, other := range others {
		count += max(0, span{max(s.first, other.first), min(s.end, other.end)}.count())
	}
	return count
}

// saveHoles keeps the next start from reporting the same loss again.
func (s *Store) saveHoles(log *logFile, o *Outbox) {
	head := o.waiting().first
	o.holes = slices.DeleteFunc(o.holes, func(hole span) bool { return hole.end <= head })
	for _, hole := range o.holes {
		out := s.begin(recordHole)
		out.Uint(uint64(o.lane))
		out.Uint(hole.first)
		out.Uint(hole.end)
		log.append(out.Bytes)
	}
}
