// Package outbound holds the rules for publishing at least once: the window, pacing, retries, and
// topics that wait. It has no clock and does no I/O; it is handed its messages by a Queue.
package outbound

import (
	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

// Queue holds numbered messages until they are settled. They leave from its head in order,
// but for those of parked topics, which stay behind the head, each topic in its own order.
type Queue interface {
	// Next returns the first message numbered from there on that is not parked.
	Next(from uint64) (message.Queued, bool)
	// Settle removes a message: the head, or the first of a parked topic.
	Settle(m *message.Queued)
	// Drop is Settle for a message that has expired, or that may have been sent and is sent only once.
	Drop(now clock.Steady, m *message.Queued)
	// Reject is Settle for messages that the broker will never take. It keeps them aside, with the reason.
	Reject(messages []message.Queued, reason string) error

	// Park moves the head on, and keeps its message as the last of a parked topic.
	Park(m *message.Queued)
	// ParkedTopics lists the topics that have parked messages.
	ParkedTopics() []string
	// Parked returns the numbers of a topic's parked messages, and what they count against limits.outbox.
	Parked(topic string) (numbers []uint64, bytes int64)
	// ReadParked returns a parked message. If it cannot be read now, it may be later.
	ReadParked(number uint64) (message.Queued, bool)

	// CannotPay reports whether m costs more than a budget could ever pay.
	CannotPay(m *message.Outgoing) bool
	// Admit reports whether m may be sent now, and if so counts it as sent. What it notes of that must be
	// stored before the packet leaves. Again says that the broker may have had m before.
	Admit(m *message.Outgoing, again bool) bool
	// Withdraw takes an admitted message that the broker has refused.
	Withdraw(m *message.Outgoing)
}

// Event is something for the user to know.
type Event struct {
	Kind EventKind
	// Messages are those concerned, and Reason says how the broker did not take them.
	Messages []message.Queued
	Reason   string
}

// EventKind says what has happened.
type EventKind uint8

// The kinds of event.
const (
	// Retried says that a message is sent again, more slowly.
	Retried EventKind = iota
	// Parked says that a message's topic has stepped aside, or has been tried again in vain.
	Parked
	// Rejected says that messages are set aside for good.
	Rejected
	// CannotReject says that messages which should be set aside wait, since they cannot be kept. Reason is that error.
	CannotReject
	// RetainDropped says that a message leaves without its retain flag, which the broker does not support.
	RetainDropped
)

// attempt is a message between its queue and the broker.
type attempt struct {
	message.Queued
	state attemptState
	// again says that the broker may have had the message before.
	again bool
	// dropped says that it counts as taken, and is not sent.
	dropped bool
	// failure is set in the state failed.
	failure failure

	// lane is the one that sends it, and parked says that it is behind that lane's head.
	lane   *lane
	parked bool

	id uint16
	// offered is when the broker was first sent it, or its parked topic, without taking it.
	sentAt, offered clock.Steady
	// awaits is the kind of packet that comes next from the broker, or zero at QoS 0.
	awaits packet.Kind
}

// reset has the message sent again.
func (a *attempt) reset() { a.again, a.state = a.again || a.state == taken, unsent }

// settle takes it out of its queue, once it is taken.
func (a *attempt) settle(now clock.Steady) {
	if a.dropped {
		a.lane.queue.Drop(now, &a.Queued)
	} else {
		a.lane.queue.Settle(&a.Queued)
	}
}

func isSent(a *attempt) bool { return a.state == sent }

type attemptState uint8

const (
	unsent attemptState = iota
	sent
	taken
	failed
)

// failure is a way in which a broker has not taken a message.
type failure struct {
	kind   failureKind
	reason packet.Reason
}

type failureKind uint8

const (
	refused failureKind = iota
	ignored
	closed
	failureKinds
)

// final reports whether trying again is useless.
func (f failure) final() bool { return f.kind == refused && f.reason.Code.BlamesMessage() }

func (f failure) String() string {
	switch {
	case f.kind == ignored:
		return "the broker reads the message and does not answer"
	case f.kind == refused:
		return f.reason.String()
	case f.reason.Code != 0:
		return "the broker closes the connection on the message: " + f.reason.String()
	}
	return "the broker closes the connection on the message"
}

func (f failure) label() string {
	f.reason.Text = ""
	return f.String()
}
