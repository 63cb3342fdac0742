package outbound

import (
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

// qos0BlameWindow is how soon after a publish at QoS 0 a close may be due to that.
const qos0BlameWindow = 5 * time.Second

// Settings may change at any time.
type Settings struct {
	// Interval is the least time between two publishes, or zero.
	Interval time.Duration
	// OutboxLimit is limits.outbox.
	OutboxLimit int64
}

// Sender publishes queues to one broker, through any number of connections. Its driver tells it
// of each connection and each answer, calls Poll after that and by the Deadline, and sends what Poll returns.
type Sender struct {
	lanes       []*lane
	outboxLimit int64
	pace        pace
	// flight is nil between connections.
	flight *flight
	held   bool
	// The present connection began at connected, and the last to end on a message did so at lastClose.
	connected, lastClose clock.Steady

	// dropsSilently says that the broker has ignored a message and then taken it, as one with a rate limit does.
	dropsSilently bool
	// deafConnections counts those in a row on which the broker has only ignored messages.
	deafConnections int
	// afterClose says that the last connection ended on a message, and afterQoS0 soon after one at QoS 0. If either
	// happens twice, the next oneByOne messages go one at a time, so that it is clear which one the broker closes on.
	afterClose, afterQoS0 bool
	oneByOne              int
	// lastConfirmed is when the broker last said that it took a message. At QoS 0 it says nothing, even of one that it drops.
	lastConfirmed clock.Steady
	schedule      schedule
	refusals      refusals

	// A command at QoS 0 must never be sent twice, but the disk does not say at once that one has left. Commands leave in order,
	// so a time divides them: those added before unsentFrom may have left in an earlier run, and are dropped.
	// After a crash that is all of them. A clean stop stores the time just after lastOnce, when the latest that has left was added.
	unsentFrom, lastOnce clock.Steady

	deadline clock.Steady
	events   []Event
}

// New returns a sender for queues that each keep their order. An earlier one goes ahead of any backlog in a later one.
// UnsentFrom is what the last run's sender has said, or just after now if that is not known.
func New(now clock.Steady, queues []Queue, unsentFrom clock.Steady) *Sender {
	s := &Sender{unsentFrom: unsentFrom, deadline: clock.Never}
	for _, queue := range queues {
		s.lanes = append(s.lanes, newLane(now, s, queue))
	}
	return s
}

// Configure puts settings in force.
func (s *Sender) Configure(settings Settings) {
	if settings.Interval != s.pace.interval {
		s.pace.interval, s.pace.next = settings.Interval, 0
	}
	s.outboxLimit = settings.OutboxLimit
}

// UnsentFrom returns what the next run's sender needs.
func (s *Sender) UnsentFrom() clock.Steady { return max(s.unsentFrom, s.lastOnce+1) }

// ForgoOnce drops the commands at QoS 0 that are waiting.
func (s *Sender) ForgoOnce(now clock.Steady) { s.unsentFrom = now + 1 }

// Connected reports whether there is a connection.
func (s *Sender) Connected() bool { return s.flight != nil }

// DropExpired stands in for Poll between connections, so that what has expired takes no room.
func (s *Sender) DropExpired(now clock.Steady) {
	s.deadline = clock.Never
	for _, l := range s.lanes {
		l.dropExpired(now)
	}
}

// Idle reports whether nothing is under way.
func (s *Sender) Idle() bool { return s.flight == nil || len(s.flight.awaited) == 0 }

// HasRoom reports whether the broker allows one more publish at QoS 1.
func (s *Sender) HasRoom() bool { return s.flight != nil && s.flight.hasRoom(1) }

// UnderWay returns the publishes that are sent, though still in their outboxes, and the bytes of their topics and payloads.
func (s *Sender) UnderWay() (messages int, bytes int64) {
	if s.flight == nil {
		return 0, 0
	}
	for _, a := range s.flight.awaited {
		bytes += int64(len(a.Topic) + len(a.Payload))
	}
	return len(s.flight.awaited), bytes
}

// Unfinished counts the publishes at QoS 2 that are under way.
func (s *Sender) Unfinished() int {
	if s.flight == nil {
		return 0
	}
	return s.flight.exactlyOnce
}

// OutOfIDs reports whether only a new connection lets output go on.
func (s *Sender) OutOfIDs() bool { return s.flight != nil && s.flight.outOfIDs() }

// IgnoresAll reports whether a new connection is worth a try.
func (s *Sender) IgnoresAll() bool { return s.flight != nil && s.flight.ignoresAll() && s.Idle() }

// Deadline returns when to Poll, if nothing happens before.
func (s *Sender) Deadline() clock.Steady { return s.deadline }

// TakeEvents returns what has happened since the last call.
func (s *Sender) TakeEvents() []Event {
	events := s.events
	s.events = nil
	return events
}

// Connect starts a connection.
func (s *Sender) Connect(now clock.Steady, terms *packet.Terms) {
	s.flight = &flight{Terms: terms, abandoned: map[uint16]clock.Steady{}}
	s.connected, s.deadline = now, now
	s.pace.connect(now, s.afterClose)
}

// Disconnect ends the connection. Refusal is set if that may be the broker's way to say no to a message.
// The result says that it is likely to be: the broker has not taken that message before either.
func (s *Sender) Disconnect(now clock.Steady, refusal *packet.Reason) (onMessage bool) {
	f := s.flight
	if f == nil {
		return false
	}
	s.flight, s.deadline = nil, clock.Never
	s.pace.disconnect(now)
	if f.ignoresAll() || (f.silences > 0 && f.outOfIDs()) {
		s.deafConnections++
	}
	// A publish at QoS 0 is not waited for, so nothing is left to blame if the broker closes on it.
	followsQoS0 := refusal != nil && now.Sub(f.lastUnconfirmed) < qos0BlameWindow
	if followsQoS0 && s.afterQoS0 && now.Sub(s.connected) < time.Minute {
		s.oneByOne = MaxInFlight
	}
	s.afterQoS0 = followsQoS0
	blamed := f.oldest()
	s.afterClose = blamed != nil && refusal != nil
	for _, a := range f.awaited {
		a.state = unsent
	}
	if s.afterClose {
		onMessage = blamed.again || blamed.parked
		s.noteClose(now, blamed, f.awaited)
		s.fail(now, blamed, failure{closed, *refusal})
	}
	for _, a := range f.awaited {
		a.again = true
	}
	for _, l := range s.lanes {
		l.collect(now)
		l.rewind()
	}
	return onMessage
}

func (s *Sender) fail(now clock.Steady, a *attempt, how failure) {
	a.state, a.failure = failed, how
	s.refusals.noteFailure(now, a)
}

func (s *Sender) take(now clock.Steady, a *attempt) {
	a.state = taken
	s.pace.countTaken(now)
	s.refusals.noteTaken(now)
}

// A first close may be a mere cut, so only a second within a minute slows sending.
func (s *Sender) noteClose(now clock.Steady, blamed *attempt, underWay []*attempt) {
	s.schedule.noteClose(now)
	if blamed.parked {
		return
	}
	// A new message from an earlier queue, such as the status, may go ahead of them each time.
	if slices.ContainsFunc(underWay, func(a *attempt) bool { return a.again }) {
		s.oneByOne = max(s.oneByOne, len(underWay)+1)
	}
	if now.Sub(s.lastClose) < time.Minute {
		s.pace.slowDown(now)
	}
	s.lastClose = now
}

// Answer takes a PublishAck, Received or Complete.
func (s *Sender) Answer(now clock.Steady, p *packet.Packet) {
	a := s.flight.answer(p)
	if a == nil {
		if latency, late := s.flight.lateAnswer(now, p); late {
			s.pace.answer(latency)
			if !p.Code.Failed() {
				s.refusals.noteTaken(now)
			}
		}
		return
	}
	s.pace.answer(now.Sub(a.sentAt))
	s.oneByOne, s.deafConnections = max(0, s.oneByOne-1), 0
	if p.Code.Failed() && p.Kind != packet.Complete {
		a.lane.queue.Withdraw(&a.Outgoing)
		s.fail(now, a, failure{refused, p.Reason()})
		return
	}
	s.lastConfirmed, s.dropsSilently = now, s.dropsSilently || a.failure.kind == ignored
	s.take(now, a)
}

// Written says that all that Poll has returned has been handed to the network.
func (s *Sender) Written(now clock.Steady) { s.takeUnanswered(now, s.flight.written()) }

// takeUnanswered takes publishes at QoS 0.
func (s *Sender) takeUnanswered(now clock.Steady, attempts []*attempt) {
	for _, a := range attempts {
		s.pace.window, s.oneByOne = min(s.pace.window+1, MaxInFlight), max(0, s.oneByOne-1)
		s.take(now, a)
	}
}

// AwaitsWriting reports whether Written would change anything.
func (s *Sender) AwaitsWriting() bool {
	return s.flight != nil && slices.ContainsFunc(s.flight.awaited, func(a *attempt) bool { return a.awaits == 0 })
}

// Pong takes the answer to the ping that was sent at the given time.
func (s *Sender) Pong(now, pinged clock.Steady) { s.takeUnanswered(now, s.flight.pong(now, pinged)) }

// Poll returns the packets to send now. They are valid until the sender is next used.
// If held, no further message leaves, and what is under way is still followed.
func (s *Sender) Poll(now clock.Steady, held bool) []packet.Packet {
	s.deadline, s.held = clock.Never, held
	f := s.flight
	if f == nil {
		return nil
	}
	s.watch(now)
	for _, l := range s.lanes {
		l.collect(now)
		l.dropExpired(now)
	}
	s.wakeBy(s.schedule.review(now, s))
	for _, l := range s.lanes {
		l.fill(now)
	}
	s.watch(now) // what was just sent has a deadline too
	out := f.out
	f.out = f.out[:0]
	return out
}

func (s *Sender) wakeBy(at clock.Steady) { s.deadline = min(s.deadline, at) }

func (s *Sender) watch(now clock.Steady) {
	const margin, longWaitEvery = 3, 8
	patience := firstPatience
	if s.dropsSilently {
		patience = keenPatience
	}
	if s.deafConnections%longWaitEvery == longWaitEvery-1 { // it may only be very slow, and never have had the time to show it
		patience = maxPatience
	}
	patience = min(max(patience, margin*s.pace.slowest), maxPatience)
	unanswered, again := s.flight.watch(now, patience)
	s.wakeBy(again)
	for _, a := range unanswered {
		a.again = true
		s.fail(now, a, failure{kind: ignored})
	}
}

// maySend reports whether the connection allows one more message.
func (s *Sender) maySend() bool {
	return !s.held && (s.Idle() || (s.oneByOne == 0 && !s.schedule.risksClose()))
}

// send publishes an attempt, or fails it if it cannot be published. It returns false if it must wait.
func (s *Sender) send(now clock.Steady, a *attempt) bool {
	f := s.flight
	if now >= a.ExpiresAt() || (a.Once && (a.again || a.Added < s.unsentFrom)) {
		a.state, a.dropped = taken, true
		s.wakeBy(now)
		return true
	}
	if reason, objects := f.objection(a); objects {
		s.fail(now, a, failure{refused, reason})
		s.wakeBy(now)
		return true
	}
	if now < s.pace.next {
		s.wakeBy(s.pace.next)
		return false
	}
	if !f.hasRoom(a.QoS) || !a.lane.queue.Admit(&a.Outgoing, a.again) {
		return false
	}
	if a.Retain && f.NoRetain && len(s.events) == 0 {
		s.report(RetainDropped, "", a.Queued)
	}
	if a.Once {
		s.lastOnce = max(s.lastOnce, a.Added)
	}
	s.pace.send(now)
	f.send(now, a, a.parked || s.oneByOne > 0)
	return true
}

func (s *Sender) report(kind EventKind, reason string, messages ...message.Queued) {
	s.events = append(s.events, Event{kind, messages, reason})
}

// reject reports whether the messages could be set aside.
func (s *Sender) reject(queue Queue, reason string, messages ...message.Queued) bool {
	if err := queue.Reject(messages, reason); err != nil {
		s.report(CannotReject, err.Error(), messages...)
		return false
	}
	s.report(Rejected, reason, messages...)
	return true
}
