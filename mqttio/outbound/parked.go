package outbound

import (
	"cmp"
	"slices"
	"time"

	"weir/message/clock"
)

const (
	// maxParkedTopics bounds a lane's memory. Past it, a message that is not taken holds the lane up.
	maxParkedTopics = 100_000
	// A parked topic rests for half the time in which nothing of it was taken, between these.
	minRest, maxRest = 250 * time.Millisecond, 45 * time.Second
)

// parking is a lane's topics that have stepped aside.
type parking struct {
	topics map[string]*parkedTopic
	// ready holds those with a message to send, the oldest message last, so that the disk is read in order.
	// busy holds those with messages under way.
	ready, busy []*parkedTopic
}

type topicState uint8

const (
	// resting waits until it is due.
	resting topicState = iota
	// trying sends one message.
	trying
	// flowing follows a try that worked, and lasts until no message is parked or another fails.
	flowing
	// unparked goes with the others again. It may still be listed as ready.
	unparked
)

type parkedTopic struct {
	name  string
	lane  *lane
	state topicState
	// failure is the latest, after which it rests until due. Offered is as in its first message's attempt.
	failure      failure
	due, offered clock.Steady
	// underWay is what has been sent and not collected. Next is the number by which it is or was last listed
	// as ready, and messages below sentBelow may have been sent before.
	underWay        []*attempt
	next, sentBelow uint64
	isReady         bool

	// untakenSince is when a message of the topic was last taken, or when it was parked. deniedSince is when it
	// then first failed while other topics were taken, and laterFailures counts the later messages that have failed too.
	untakenSince, deniedSince clock.Steady
	laterFailures             int
	// hopeless says that it has been refused for giveUpAfter while others were taken.
	hopeless   bool
	overtaking overtaking
}

func (l *lane) addTopic(now clock.Steady, name string) *parkedTopic {
	t := &parkedTopic{name: name, lane: l, untakenSince: now, offered: now}
	l.topics[name] = t
	return t
}

// park leaves the queue's first message behind its head.
func (l *lane) park(t *parkedTopic, a *attempt) {
	l.queue.Park(&a.Queued)
	if a.again || a.state == taken {
		t.sentBelow = a.Number + 1
	}
	l.offer(t)
}

// rest follows each failure of a parked topic.
func (l *lane) rest(now clock.Steady, t *parkedTopic, failed *attempt) {
	s := l.sender
	s.report(Parked, failed.failure.String(), failed.Queued)
	findingOut := l.noteFailure(now, t)
	t.state, t.failure, t.offered = resting, failed.failure, failed.offered
	t.due = now.Add(min(max(now.Sub(t.untakenSince)/2, minRest), maxRest))
	if findingOut {
		t.due = now.Add(minRest)
	}
	s.schedule.noteRest(now, t)
}

// choose returns the number of the message that the topic sends next.
func (l *lane) choose(t *parkedTopic) (number uint64, found bool) {
	numbers, _ := l.queue.Parked(t.name)
	switch {
	case t.state == resting || t.state == unparked || len(numbers) == 0 || len(t.underWay) >= MaxInFlight:
		return 0, false
	case t.state == flowing && len(t.underWay) > 0:
		at, _ := slices.BinarySearch(numbers, t.underWay[len(t.underWay)-1].Number+1)
		return numbers[min(at, len(numbers)-1)], at < len(numbers) && t.underWay[0].state != failed
	case len(t.underWay) > 0:
		return 0, false
	case t.overtaking.due:
		for _, from := range []uint64{t.overtaking.from, t.overtaking.floor} {
			if at, _ := slices.BinarySearch(numbers, max(from, numbers[0]+1)); at < len(numbers) {
				return numbers[at], true
			}
		}
		t.overtaking.due = false
	}
	return numbers[0], true
}

// offer lists the topic as ready, if it has something to send.
func (l *lane) offer(t *parkedTopic) {
	if t.isReady {
		return
	}
	next, found := l.choose(t)
	if !found {
		return
	}
	t.next, t.isReady = next, true
	if t == l.sender.schedule.costlyTry {
		t.next = 0 // other topics wait for its try
	}
	at, _ := slices.BinarySearchFunc(l.ready, t.next, func(other *parkedTopic, next uint64) int { return cmp.Compare(next, other.next) })
	l.ready = slices.Insert(l.ready, at, t)
}

// sendParked sends the oldest message of the topics that are ready.
func (l *lane) sendParked(now clock.Steady) (size int, ok bool) {
	for len(l.ready) > 0 {
		t := l.ready[len(l.ready)-1]
		number, found := l.choose(t)
		if found {
			m, readable := l.queue.ReadParked(number)
			a := &attempt{Queued: m, lane: l, parked: true, again: number < t.sentBelow, offered: t.offered}
			if !readable || !l.sender.send(now, a) {
				return 0, false
			}
			if len(t.underWay) == 0 {
				l.busy = append(l.busy, t)
			}
			t.underWay, size = append(t.underWay, a), m.Size()
		}
		l.ready, t.isReady = l.ready[:len(l.ready)-1], false
		if found {
			l.offer(t)
			return size, true
		}
		l.unparkIfEmpty(t)
	}
	return 0, false
}

func (l *lane) collectParked(now clock.Steady) {
	l.busy = slices.DeleteFunc(l.busy, func(t *parkedTopic) bool {
		for goOn := true; goOn && len(t.underWay) > 0; {
			goOn = l.collectFirstOf(now, t)
		}
		if len(t.underWay) == 0 {
			l.unparkIfEmpty(t)
		}
		l.offer(t)
		return len(t.underWay) == 0
	})
}

func (l *lane) collectFirstOf(now clock.Steady, t *parkedTopic) (goOn bool) {
	a := t.underWay[0]
	switch {
	case a.state == sent:
		return false
	case a.state == taken && !t.overtaking.due:
		a.settle(now)
		t.noteTaken(now)
		l.moveOn(t, flowing)
		return true
	case a.state == failed && a.failure.final() && !t.overtaking.due && l.sender.reject(l.queue, a.failure.String(), a.Queued):
		l.moveOn(t, flowing)
		return true
	case slices.ContainsFunc(t.underWay, isSent):
		return false
	}
	t.sentBelow = max(t.sentBelow, t.underWay[len(t.underWay)-1].Number+1)
	switch {
	case a.state == unsent: // the connection has ended
	case t.overtaking.due:
		l.afterOvertaking(now, t, a)
	default:
		l.afterFailure(now, t, a)
	}
	t.underWay = nil
	return false
}

// moveOn follows the topic's first message leaving the queue.
func (l *lane) moveOn(t *parkedTopic, state topicState) {
	t.underWay, t.state, t.overtaking, t.offered = t.underWay[1:], state, overtaking{}, 0
	l.sender.schedule.endTry(t)
}

// unparkIfEmpty lets a topic without parked messages go with the others again.
func (l *lane) unparkIfEmpty(t *parkedTopic) {
	if numbers, _ := l.queue.Parked(t.name); len(numbers) > 0 || len(t.underWay) > 0 || l.topics[t.name] != t {
		return
	}
	l.sender.schedule.endTry(t)
	t.state = flowing
	if slices.ContainsFunc(l.front, func(a *attempt) bool { return a.Topic == t.name && isSent(a) }) {
		return
	}
	for _, a := range l.front {
		if a.Topic == t.name {
			a.reset()
		}
	}
	delete(l.topics, t.name)
	t.state = unparked
}
