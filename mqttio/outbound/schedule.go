package outbound

import (
	"cmp"
	"slices"
	"time"

	"weir/message/clock"
)

const (
	// restAfterClose leaves a connection to the other topics, and to input, before it is put at risk again.
	restAfterClose = 8 * time.Second
	// knownFor is how long a parked topic's failure makes others of its kind no news.
	knownFor = 2 * time.Minute
	// While a topic is hopeless, its size is looked at this often.
	sizeCheck = time.Second
)

// schedule wakes the parked topics of all lanes. Those for which a try may cost the connection go
// one at a time; all others are tried as soon as they are due.
type schedule struct {
	next clock.Steady
	// costlyTry is the one of those that is being tried, and costlyFrom the earliest time for the next.
	costlyTry   *parkedTopic
	costlyFrom  clock.Steady
	lastFailure [failureKinds]clock.Steady
}

func (c *schedule) knows(now clock.Steady, kind failureKind) bool {
	return now.Sub(c.lastFailure[kind]) < knownFor
}

func (c *schedule) noteClose(now clock.Steady) { c.costlyFrom = now.Add(restAfterClose) }

// risksClose reports whether a topic is being tried that the broker has closed the connection on.
func (c *schedule) risksClose() bool { return c.costlyTry != nil && c.costlyTry.failure.kind == closed }

func (c *schedule) noteRest(now clock.Steady, t *parkedTopic) {
	if t == c.costlyTry { // it has already had its wait for an answer
		c.costlyFrom = max(c.costlyFrom, now.Add(restAfterClose-firstPatience))
	}
	c.endTry(t)
	c.lastFailure[t.failure.kind], c.next = now, min(c.next, t.due)
	if t.hopeless {
		c.next = min(c.next, now.Add(sizeCheck))
	}
}

func (c *schedule) endTry(t *parkedTopic) {
	if c.costlyTry == t {
		c.costlyTry, c.next = nil, 0
	}
}

// review does what is due, and returns when to review again. It looks at every parked topic, and so rests longer the more there are.
func (c *schedule) review(now clock.Steady, s *Sender) clock.Steady {
	const restForEach = 50 * time.Microsecond
	if now < c.next {
		return c.next
	}
	c.next = clock.Never
	var due, costly, hopeless []*parkedTopic
	for _, l := range s.lanes {
		soonest := now.Add(minRest + time.Duration(len(l.topics))*restForEach)
		for _, t := range l.topics {
			if t.hopeless {
				hopeless, c.next = append(hopeless, t), min(c.next, max(soonest, now.Add(sizeCheck)))
			}
			switch {
			case t.state != resting:
			case t.failure.kind == closed, t.failure.kind == ignored && s.flight.isTight():
				costly = append(costly, t)
			case t.due <= now:
				due = append(due, t)
			default:
				c.next = min(c.next, max(soonest, t.due))
			}
		}
	}
	s.setAsideHopeless(now, hopeless)
	due = append(due, c.chooseNext(now, costly)...)
	// From the newest, each goes to the end of its lane's ready list.
	slices.SortFunc(due, func(a, b *parkedTopic) int { return cmp.Or(cmp.Compare(b.next, a.next), cmp.Compare(a.name, b.name)) })
	for _, t := range due {
		t.state = trying
		t.lane.unparkIfEmpty(t)
		t.lane.offer(t)
	}
	return c.next
}

// chooseNext returns the one that may be tried now, if there is one.
func (c *schedule) chooseNext(now clock.Steady, costly []*parkedTopic) []*parkedTopic {
	if c.costlyTry != nil || len(costly) == 0 {
		return nil
	}
	t := slices.MinFunc(costly, func(a, b *parkedTopic) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.name, b.name)) })
	if at := max(t.due, c.costlyFrom); now < at {
		c.next = min(c.next, at)
		return nil
	}
	c.costlyTry = t
	return []*parkedTopic{t}
}
