package budget

import (
	"encoding/binary"
	"time"

	"weir/message/clock"
)

// ledger is the part of an account that outlasts the process.
type ledger struct {
	Counts Unit
	// Start and End are the period's, in Unix nanoseconds. Opened is later than Start in a period that has only a share of the budget.
	Start, Opened, End int64
	// Due is when the period ends if nobody sets the clock.
	Due clock.Steady
	// Spent is all of the period's spending, and SpentAtEnd what it was when the clock ran past End ahead of Due, or else -1.
	Spent, SpentAtEnd int64
	// Failed is what failed connections have cost in it, LastFailure what the latest did, and LastLogin what the latest login did.
	Failed, LastFailure, LastLogin int64
	Highest                        float64
	Demand                         demand
}

// Saved is a ledger as it is stored. The zero value has none.
type Saved = [128]byte

func (l *ledger) save() (saved Saved) {
	_, _ = binary.Encode(saved[:], binary.LittleEndian, l) // it fits
	return saved
}

func restore(saved Saved) (l ledger) {
	_, _ = binary.Decode(saved[:], binary.LittleEndian, &l) // it is long enough
	return l
}

// length is that of the period, from when it was opened.
func (l *ledger) length() time.Duration { return time.Duration(l.End - l.Opened) }

// share returns the part of the budget that the period has.
func (l *ledger) share() float64 {
	const least = 0.01
	return max(least, float64(l.End-l.Opened)/float64(l.End-l.Start))
}

// place sets the period's dates to those that hold now, from no earlier than since.
func (l *ledger) place(c *Calendar, now clock.Instant, since int64) {
	start, end := c.PeriodAt(now.Wall())
	l.Start, l.End, l.Due, l.SpentAtEnd = start.UnixNano(), end.UnixNano(), now.When(end), -1
	l.Opened = min(max(l.Start, since), now.Wall().UnixNano())
}

func (l *ledger) follows(c *Calendar) bool {
	start, end := c.PeriodAt(time.Unix(0, l.Start))
	return start.UnixNano() == l.Start && end.UnixNano() == l.End
}

// followClock notes when the date has run past the period. What is spent from then on also counts in the next.
func (l *ledger) followClock(now clock.Instant) {
	wall := now.Wall().UnixNano()
	if wall < l.End {
		l.SpentAtEnd = -1
	} else if l.SpentAtEnd < 0 {
		l.SpentAtEnd = l.Spent
	}
	l.Due = min(l.Due, now.Steady.Add(l.length()))
}

// isOver is true only once the date has left the period and its time has run, since a clock that was set may be right or wrong.
func (l *ledger) isOver(now clock.Instant) bool { return now.Steady >= l.endsAt(now) }

// endsAt returns when the period is over, if nobody sets the clock.
func (l *ledger) endsAt(now clock.Instant) clock.Steady {
	if max(now.Steady, l.Due) < now.When(time.Unix(0, l.Start)) {
		return l.Due
	}
	return max(l.Due, now.When(time.Unix(0, l.End)))
}

// next returns the ledger of the period that follows.
func (l *ledger) next(c *Calendar, now clock.Instant) ledger {
	next := ledger{Counts: l.Counts, LastLogin: l.LastLogin, Demand: l.Demand}
	if l.SpentAtEnd < 0 { // the clock was set back, and nobody knows what was spent since this date's period began
		next.place(c, now, now.Wall().UnixNano())
	} else {
		next.place(c, now, 0)
		next.Spent = l.Spent - l.SpentAtEnd
	}
	return next
}
