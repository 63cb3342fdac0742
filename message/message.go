// Package message defines an MQTT message as the rest of Weir sees it.
package message

import "weir/message/clock"

// Message is immutable: copies share their topic, payload and properties.
type Message struct {
	Topic string
	// Payload holds arbitrary bytes, not necessarily text.
	Payload string
	// Properties is nil unless the message came with MQTT 5 properties.
	Properties *Properties
}

// Side is one of Weir's two brokers.
type Side uint8

// The sides.
const (
	Broker Side = iota
	OutputBroker
)

// Sides lists both.
var Sides = [...]Side{Broker, OutputBroker}

// String returns the side's key in a configuration.
func (s Side) String() string { return [...]string{"broker", "output_broker"}[s] }

// Incoming is a message as a broker delivered it.
type Incoming struct {
	Message
	// Arrived is when Weir read it, or zero if it is taken at once.
	Arrived clock.Steady
	From    Side
	// MayBeBacklog marks a message that the broker may have kept while Weir was away.
	MayBeBacklog bool
	QoS          byte
	// Retained marks the broker's replay of a retained message.
	Retained  bool
	Retention Retention
	Cue       Cue
	// Oversize marks a message whose payload was too large to be read.
	Oversize  bool
	Suspicion Suspicion
}

// Retention says whether the broker has retained a live message, where Weir can tell.
type Retention uint8

// The answers.
const (
	MayBeKept Retention = iota
	Kept
	NotKept
	// KeptOrReplayed may as well be a replay.
	KeptOrReplayed
)

// MayBeReplay reports whether the message says nothing new if it repeats what was retained before.
func (in *Incoming) MayBeReplay() bool { return in.Retained || in.Retention == KeptOrReplayed }

// WasRetained reports whether the sender is known to have set the retain flag.
func (in *Incoming) WasRetained() bool { return in.MayBeReplay() || in.Retention == Kept }

// Cue marks what is no data, but tells the gates on its topic what the broker retains there. All but
// a Reminder are made by Weir, and travel with the messages so as to keep their place among them.
type Cue uint8

// The cues.
const (
	NoCue Cue = iota
	// Reminder is a replay that Weir has asked for after a live message, to learn whether that was retained.
	Reminder
	// Absence says that Weir may miss messages from here on, and UpToDate that what is retained has come since.
	Absence
	UpToDate
	// Unknowable says that it cannot come, since the broker refuses the subscription.
	Unknowable
)

// EndsAbsence reports whether the cue tells the gates to wait no longer.
func (c Cue) EndsAbsence() bool { return c == UpToDate || c == Unknowable }

// Suspicion says why a message may be a second copy of one that Weir has taken. It may
// as well be new, so it is taken too. The values are stored.
type Suspicion uint8

// The suspicions, from the weakest.
const (
	Unsuspected Suspicion = iota
	// SameBytes marks a message with the topic and payload of one taken before a fault.
	SameBytes
	// LikelyCopy marks such a message that also looks resent, or that Weir itself has sent twice.
	LikelyCopy
)

// Outgoing is a message to publish.
type Outgoing struct {
	Message
	QoS    byte
	Retain bool
	// Suspicion is that of the message that this was made from.
	Suspicion Suspicion
	// Once says that it is dropped rather than sent a second time.
	Once bool
	// Expiry is nil for a message that may wait for ever.
	Expiry   *Expiry
	Pipeline string
}

// Expiry says when a message is dropped from its outbox, and the key of the group that is then to learn of it.
type Expiry struct {
	At    clock.Steady
	Group string
}

// ExpiresAt returns Never for a message without an Expiry.
func (m *Outgoing) ExpiresAt() clock.Steady {
	if m.Expiry == nil {
		return clock.Never
	}
	return m.Expiry.At
}

// Returning returns the message as it comes to a subscriber on a side.
func (m *Outgoing) Returning(side Side) Incoming {
	in := Incoming{Message: m.Message, From: side, QoS: min(m.QoS, 1)}
	if m.Retain {
		in.Retention = Kept
	}
	return in
}

// Queued is a message in an outbox, which numbers them in order.
type Queued struct {
	Number uint64
	// Added is when it came into the outbox.
	Added clock.Steady
	Outgoing
}

// Properties are the MQTT 5 properties that travel with a message.
type Properties struct {
	ContentType     string
	ResponseTopic   string
	CorrelationData string
	User            []UserProperty
	// UTF8 is the payload format indicator.
	UTF8 bool
	// Expires is zero for a message that never expires.
	Expires clock.Steady
}

// UserProperty is one name and value. Names may repeat and order matters.
type UserProperty struct{ Name, Value string }

// Size returns the bytes that the message's contents take.
func (m Message) Size() int {
	size := len(m.Topic) + len(m.Payload)
	if p := m.Properties; p != nil {
		const propertiesOverhead, pairOverhead = 96, 32
		size += propertiesOverhead + len(p.ContentType) + len(p.ResponseTopic) + len(p.CorrelationData)
		for _, u := range p.User {
			size += pairOverhead + len(u.Name) + len(u.Value)
		}
	}
	return size
}

// SizeInOutbox returns what the message counts against limits.outbox.
func (m Message) SizeInOutbox() int64 {
	return int64(m.Size()) + OutboxOverhead
}

// OutboxOverhead is what each message counts there beside its Size.
const OutboxOverhead = 64
