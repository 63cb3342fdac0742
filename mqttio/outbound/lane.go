package outbound

import (
	"slices"
	"strings"
	"time"

	"weir/message"
	"weir/message/clock"
)

// retryAfter is the wait after each failure of the same message. After one more, its topic is parked.
var retryAfter = [...]time.Duration{100 * time.Millisecond, time.Second}

// lane publishes one queue. When the broker does not take the first message, the lane slows down and tries
// again. If that does not help, it parks that message's topic, and goes on with the others.
type lane struct {
	sender *Sender
	queue  Queue

	// front is the messages from the queue's head on, and next the number after them.
	front []*attempt
	bytes int
	next  uint64
	// failures counts those of the first message, which is sent again at resume.
	failures int
	resume   clock.Steady

	parking
	// parkedFirst alternates, so that neither kind of message starves the other under a slow pace.
	parkedFirst bool
}

func newLane(now clock.Steady, sender *Sender, queue Queue) *lane {
	l := &lane{sender: sender, queue: queue, parking: parking{topics: map[string]*parkedTopic{}}}
	for _, name := range queue.ParkedTopics() {
		l.addTopic(now, name)
	}
	return l
}

// collect takes what the broker has dealt with out of the queue.
func (l *lane) collect(now clock.Steady) {
	for goOn := true; goOn && len(l.front) > 0; {
		goOn = l.collectFirst(now)
	}
	l.collectParked(now)
}

func (l *lane) collectFirst(now clock.Steady) (goOn bool) {
	a := l.front[0]
	switch t := l.topics[a.Topic]; {
	case a.state == sent:
		return false
	case t != nil: // even if it got through: it is sent again after the earlier ones, so that the topic ends on its newest
		l.park(t, a)
	case a.state == unsent:
		return false
	case a.state == taken:
		a.settle(now)
	default:
		return l.handleFailure(now, a)
	}
	l.dropFirst(1)
	return true
}

// dropExpired does that to the messages at the head, a bounded number at a time. Others are dropped when their turn comes.
func (l *lane) dropExpired(now clock.Steady) {
	const most = 4 * MaxInFlight
	for range most {
		if len(l.front) == 0 && !l.extendFront() {
			return
		}
		a := l.front[0]
		if a.state == sent || a.state == taken {
			return
		}
		if now < a.ExpiresAt() {
			l.sender.wakeBy(a.ExpiresAt())
			return
		}
		l.queue.Drop(now, &a.Queued)
		l.dropFirst(1)
	}
	l.sender.wakeBy(now)
}

func (l *lane) dropFirst(n int) {
	for _, a := range l.front[:n] {
		l.bytes -= a.Size()
	}
	clear(l.front[:n])
	l.front, l.failures = l.front[n:], 0
}

func (l *lane) handleFailure(now clock.Steady, a *attempt) (goOn bool) {
	s := l.sender
	if a.failure.final() && l.rejectFront() {
		return true
	}
	// Once a topic is parked, others that fail in the same way need not hold the rest up again.
	if (l.failures >= len(retryAfter) || s.schedule.knows(now, a.failure.kind)) && len(l.topics) < maxParkedTopics {
		if l.failures > 0 {
			s.pace.speedUp()
		}
		l.rest(now, l.addTopic(now, strings.Clone(a.Topic)), a)
		return true
	}
	if slices.ContainsFunc(l.front, isSent) {
		return false // their answers tell which must be sent again
	}
	if a.failure.kind != closed { // that may have been a mere cut
		s.pace.slowDown(now)
		s.report(Retried, a.failure.String(), a.Queued)
	}
	l.resume = now.Add(retryAfter[min(l.failures, len(retryAfter)-1)])
	l.failures++
	l.rewind()
	return false
}

// rejectFront sets aside the first message, and those right behind it that have failed alike.
func (l *lane) rejectFront() bool {
	var messages []message.Queued
	for _, a := range l.front {
		if a.state != failed || a.failure != l.front[0].failure || l.topics[a.Topic] != nil {
			break
		}
		messages = append(messages, a.Queued)
	}
	if !l.sender.reject(l.queue, l.front[0].failure.String(), messages...) {
		return false
	}
	l.dropFirst(len(messages))
	return true
}

// rewind has all sent again that was not taken, and what got through behind that on the same topic.
// Nothing may be under way.
func (l *lane) rewind() {
	behind := map[string]bool{}
	for _, a := range l.front {
		if a.state != taken || behind[a.Topic] {
			behind[a.Topic] = true
			a.reset()
		}
	}
}

// fill uses even one free place. A broker that uses Nagle's algorithm, as Mosquitto does by
// default, holds its other acknowledgements back for 40 ms unless it hears from Weir.
func (l *lane) fill(now clock.Steady) {
	s := l.sender
	if len(l.front)+len(l.ready) == 0 { // dropExpired has just found the queue empty
		return
	}
	fresh, _ := s.flight.count(l, false)
	parked, parkedBytes := s.flight.count(l, true)
	position := 0
	sendFresh := func() bool {
		fresh++
		return fresh <= s.pace.window && l.sendFresh(now, &position)
	}
	sendParked := func() bool {
		if parked >= s.pace.window || parkedBytes >= maxBytesInFlight {
			return false
		}
		size, ok := l.sendParked(now)
		parked, parkedBytes = parked+1, parkedBytes+size
		return ok
	}
	for moreFresh, moreParked := true, true; s.maySend() && (moreFresh || moreParked); {
		if moreParked && (l.parkedFirst || !moreFresh) {
			moreParked = sendParked()
			if moreParked {
				l.parkedFirst = false
			}
		} else {
			moreFresh = sendFresh()
			l.parkedFirst = l.parkedFirst || moreFresh
		}
	}
	if len(l.front) > 0 && !isSent(l.front[0]) && l.topics[l.front[0].Topic] != nil {
		s.wakeBy(now)
	}
}

// sendFresh sends the first message that is due, from a position in the front on.
func (l *lane) sendFresh(now clock.Steady, position *int) bool {
	if now < l.resume {
		l.sender.wakeBy(l.resume)
		return false
	}
	for ; *position < len(l.front) || l.extendFront(); *position++ {
		switch a := l.front[*position]; {
		case a.state == sent || a.state == taken || l.topics[a.Topic] != nil:
		case a.state == unsent:
			return l.sender.send(now, a)
		case !a.failure.final():
			return false
		}
	}
	return false
}

func (l *lane) extendFront() bool {
	if len(l.front) >= MaxInFlight || l.bytes >= maxBytesInFlight {
		return false
	}
	m, found := l.queue.Next(l.next)
	if found {
		l.front = append(l.front, &attempt{Queued: m, lane: l})
		l.next, l.bytes = m.Number+1, l.bytes+m.Size()
	}
	return found
}
