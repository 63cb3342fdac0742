package store

import (
	"fmt"
	"io"
	"slices"
)

// reportLoss tells of all that the log and the outboxes lack, and reports whether that is nothing but a torn end.
func (l *loader) reportLoss(log *replay) (whole bool) {
	var lost int64
	for _, o := range l.outboxes {
		lost += o.findHoles() + int64(max(0, l.parked[o.lane]-o.parked.messages))
		o.savedTail = o.tail
	}
	path := l.disk.Path(logName)
	if log.torn > 0 {
		l.report(Damage{File: path, Bytes: log.torn, Torn: true, loss: "they lie past its last known sync, as an unfinished write does"},
			tornName, io.NewSectionReader(log.file, log.committed, log.torn))
	}
	switch {
	case log.damaged > 0:
		// A message whose effects are lost must not pass for a copy.
		for _, evidence := range l.evidence {
			evidence.Forget()
		}
		l.report(Damage{File: path, Bytes: log.damaged, Messages: int(lost), loss: describeLoss(lost, log.unsureEnd)},
			copyName(logName, l.names), io.NewSectionReader(log.file, 0, log.size))
	case lost > 0:
		l.damage = append(l.damage, Damage{File: l.disk.Path(""), Messages: int(lost), loss: "outbox files are missing from it, and " + waitingMessages(lost) + " lost"})
	}
	return log.damaged == 0 && lost == 0
}

func describeLoss(messages int64, unsureEnd bool) string {
	const held = "held messages and remembered values that only those bytes recorded"
	switch {
	case unsureEnd:
		return "unless a crash cut its last write short, all that they recorded is lost, which may include acknowledged messages"
	case messages == 0:
		return "the outbox is whole, but any " + held + " are lost"
	}
	return waitingMessages(messages) + " lost, and so are any " + held
}

// report posts the damage, once content is kept under a name.
func (s *Store) report(d Damage, name string, content *io.SectionReader) {
	if content.Size() > 0 {
		d.copyFailure = writeWhole(s.disk, name, content)
		if d.copyFailure == nil {
			d.Copy = s.disk.Path(name)
		}
	}
	s.damage = append(s.damage, d)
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
// many of them are news.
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
		found(span{o.recent[i].Number, o.recent[i].Number + 1})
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
	o.holes = slices.DeleteFunc(o.holes, func(hole span) bool { return hole.end <= o.head })
	for _, hole := range o.holes {
		out := s.begin(recordHole)
		out.Uint(uint64(o.lane))
		out.Uint(hole.first)
		out.Uint(hole.end)
		log.append(out.Bytes)
	}
}
