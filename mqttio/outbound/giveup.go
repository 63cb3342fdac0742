package outbound

import (
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
)

// A refusal may be meant for one message, for a topic, or for everything just now, and they all look
// alike. So a parked message is given up only on the evidence of what the broker takes meanwhile.
//
// Once a topic's first message has been refused for giveUpAfter, its tries alternate with those of later ones:
//
//	later message   first message   conclusion
//	taken           taken           the trouble has passed, and all is sent in order
//	taken           refused         after overtakesToReject rounds, the first is set aside
//	refused         refused         if other topics are taken, this one is hopeless
//
// Hopeless topics are set aside only as far as they fill more than half of the outbox.

const (
	// giveUpAfter is how long a message, or a whole topic, is refused before it may be set aside.
	giveUpAfter = 10 * time.Minute
	// overtakesToReject is how many later messages must be taken while the first is refused.
	overtakesToReject = 3
)

// overtaking finds out whether the broker refuses only a topic's first message, by letting later ones go ahead.
type overtaking struct {
	// refusedSince is when the first message first failed, or zero.
	refusedSince clock.Steady
	// due says that a later message is tried next, from the number from on. Those below floor have had their turn.
	due         bool
	from, floor uint64
	// taken says that the last try was a later message's and worked, and count how often the first has failed after that.
	taken bool
	count int
}

func (t *parkedTopic) noteTaken(now clock.Steady) {
	t.untakenSince, t.deniedSince, t.laterFailures, t.hopeless = now, 0, 0, false
}

// noteFailure records one, and reports whether it is time to find out what the broker objects to, by trying later messages.
func (l *lane) noteFailure(now clock.Steady, t *parkedTopic) (findingOut bool) {
	if t.overtaking.refusedSince == 0 {
		t.overtaking.refusedSince = now
	}
	if t.deniedSince == 0 && l.sender.lastConfirmed > t.untakenSince {
		t.deniedSince = now
	}
	numbers, _ := l.queue.Parked(t.name)
	allDenied := t.laterFailures >= min(overtakesToReject, len(numbers)-1)
	t.hopeless = t.deniedSince != 0 && now.Sub(t.deniedSince) >= giveUpAfter && allDenied
	return !allDenied && now.Sub(t.overtaking.refusedSince) >= giveUpAfter
}

func (l *lane) afterFailure(now clock.Steady, t *parkedTopic, a *attempt) {
	const reason = "; it was refused for 10 minutes, while later messages of its topic were taken"
	s, o := l.sender, &t.overtaking
	if t.state == flowing { // so it is not the topic that the broker objects to
		s.pace.slowDown(now)
	}
	if o.taken {
		o.taken, o.count = false, o.count+1
	}
	if o.count >= overtakesToReject && s.reject(l.queue, a.failure.String()+reason, a.Queued) {
		l.moveOn(t, trying)
		return
	}
	o.due = o.refusedSince != 0 && now.Sub(o.refusedSince) >= giveUpAfter
	l.rest(now, t, a)
}

func (l *lane) afterOvertaking(now clock.Steady, t *parkedTopic, a *attempt) {
	o := &t.overtaking
	o.due, o.from = false, a.Number+1
	if a.state == failed {
		// A copy of the refused message tells nothing new, unless there is nothing else to try.
		numbers, _ := l.queue.Parked(t.name)
		if a.Suspicion != message.LikelyCopy || len(numbers) == 0 || a.Number == numbers[len(numbers)-1] {
			t.laterFailures++
		}
		l.rest(now, t, a)
		return
	}
	o.floor, o.taken = o.from, true
	t.noteTaken(now)
}

// setAsideHopeless keeps topics that the broker never takes from filling the outbox, and so pausing all input.
func (s *Sender) setAsideHopeless(now clock.Steady, topics []*parkedTopic) {
	const reason = "; nothing of its topic was taken for 10 minutes, and such topics fill half of limits.outbox"
	excess := -s.outboxLimit / 2
	for _, t := range topics {
		_, bytes := t.lane.queue.Parked(t.name)
		excess += bytes
	}
	for _, l := range slices.Backward(s.lanes) { // urgent messages go last
		if excess < 0 {
			return
		}
		messages := l.oldestOf(topics, excess)
		if len(messages) > 0 && s.reject(l.queue, l.topics[messages[0].Topic].failure.String()+reason, messages...) {
			for i := range messages {
				l.topics[messages[i].Topic].overtaking = overtaking{}
			}
			s.schedule.next = now
			return
		}
	}
}

// oldestOf returns a bounded piece of the topics' oldest messages in this lane, to make up for more than excess bytes.
func (l *lane) oldestOf(topics []*parkedTopic, excess int64) (messages []message.Queued) {
	const maxMessages, maxBytes = 1024, 1 << 20
	var numbers []uint64
	for _, t := range topics {
		if parked, _ := l.queue.Parked(t.name); t.lane == l && len(t.underWay) == 0 {
			numbers = append(numbers, parked[:min(len(parked), maxMessages)]...)
		}
	}
	slices.Sort(numbers)
	var bytes int64
	for _, number := range numbers[:min(len(numbers), maxMessages)] {
		m, readable := l.queue.ReadParked(number)
		if !readable || bytes > min(excess, maxBytes) {
			break
		}
		messages, bytes = append(messages, m), bytes+m.SizeInOutbox()
	}
	return messages
}
