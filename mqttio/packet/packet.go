// Package packet is MQTT as the delivery rules see it: packets as values, the same for 3.1.1 and 5.
package packet

import (
	"encoding/binary"
	"time"

	"weir/message"
)

// Kind is a type of packet, numbered as in the top half of its first byte.
type Kind uint8

// The kinds. Received, Release and Complete are the three steps after a publish at QoS 2.
const (
	Connect Kind = iota + 1
	ConnectAck
	Publish
	PublishAck
	Received
	Release
	Complete
	Subscribe
	SubscribeAck
	Unsubscribe
	UnsubscribeAck
	Ping
	Pong
	Disconnect
)

// String returns the name that MQTT gives it.
func (k Kind) String() string {
	return [...]string{"", "CONNECT", "CONNACK", "PUBLISH", "PUBACK", "PUBREC", "PUBREL", "PUBCOMP",
		"SUBSCRIBE", "SUBACK", "UNSUBSCRIBE", "UNSUBACK", "PINGREQ", "PINGRESP", "DISCONNECT"}[k]
}

// Packet is one packet, in either direction.
type Packet struct {
	// Incoming is the content of a Publish, whose Retained is the retain flag. Its topic may be any bytes.
	message.Incoming
	Kind Kind
	// Dup is the sender's word that it may have sent this Publish before.
	Dup bool
	// Tag is the subscription identifier of a Publish, the lowest if it has several.
	Tag  Tag
	ID   uint16
	Code Code
	// Details is nil unless the packet has any.
	*Details
}

// Details is what the rarer packets hold.
type Details struct {
	Login         Login
	Welcome       Welcome
	Subscriptions []Subscription
	// Grants answers each of a Subscribe's filters with a QoS or a failure.
	Grants []Code
	// PayloadSize is about that of a Publish that is Oversize.
	PayloadSize int
	// Text is the Reason String of MQTT 5.
	Text string
}

// Reason returns what the packet gives as its reason.
func (p *Packet) Reason() Reason {
	if p.Details == nil {
		return Reason{Code: p.Code}
	}
	return Reason{p.Code, p.Text}
}

// NeedsAnswer reports whether a broker owes an answer to the packet.
func (p *Packet) NeedsAnswer() bool {
	return (p.Kind == Publish && p.QoS > 0) || p.Kind == Release || p.Kind == Subscribe || p.Kind == Unsubscribe || p.Kind == Ping
}

// Login is the content of a Connect.
type Login struct {
	ClientID, Username, Password string
	KeepAlive                    time.Duration
	// Persistent asks the broker to keep the session while the client is away.
	Persistent bool
	Will       Will
	// ReceiveMaximum, unless zero, lowers the usual one.
	ReceiveMaximum uint16
}

// Will is what a broker publishes, retained and at QoS 1, if the connection breaks. Without a topic there is none.
type Will struct{ Topic, Payload string }

// MaxSize is the most that MQTT can carry.
const MaxSize = 256 << 20

// ReceiveMaximum is how many unacknowledged messages Weir allows an MQTT 5 broker.
const ReceiveMaximum = 1000

// Welcome is the content of a ConnectAck. A zero value means that the broker states no such limit.
type Welcome struct {
	SessionPresent bool
	// SessionLimit is how long the broker keeps a session, if Shortened.
	SessionLimit time.Duration
	Shortened    bool
	KeepAlive    time.Duration

	ReceiveMaximum, MaxPacketSize                   int
	NoQoS1, NoQoS2, NoRetain, NoWildcards, NoShares bool
	NoSubscriptionIDs                               bool
}

// Terms are what holds for one connection, from its login on.
type Terms struct {
	Welcome
	Persistent, MQTT5 bool
	IDs               IDs
}

// MaxQoS returns the highest QoS that the broker takes.
func (w *Welcome) MaxQoS() byte {
	switch {
	case w.NoQoS1:
		return 0
	case w.NoQoS2:
		return 1
	}
	return 2
}

// Subscription is one filter of a Subscribe or an Unsubscribe.
type Subscription struct {
	Filter string
	QoS    byte
	// Retained asks for the retained messages too. Under MQTT 3.1.1 they come in any case.
	Retained bool
	// KeepsFlag asks for live messages to keep their retain flag.
	KeepsFlag bool
	// Tag is the same throughout a packet.
	Tag Tag
}

// Tag is a subscription identifier of MQTT 5.
type Tag uint8

// The tags. A subscription has ReplayTag only for the instant in which it asks for retained messages.
const (
	NoTag Tag = iota
	LiveTag
	ReplayTag
)

// PublishSize returns the bytes that a publish takes under MQTT 5.
func PublishSize(m *message.Message, qos byte) int {
	properties := propertiesSize(m.Properties)
	body := 2 + len(m.Topic) + varintSize(properties) + properties + len(m.Payload)
	if qos > 0 {
		body += 2
	}
	return 1 + varintSize(body) + body
}

func propertiesSize(p *message.Properties) (size int) {
	if p == nil {
		return 0
	}
	for _, text := range []string{p.ContentType, p.ResponseTopic, p.CorrelationData} {
		if text != "" {
			size += 3 + len(text)
		}
	}
	for _, u := range p.User {
		size += 5 + len(u.Name) + len(u.Value)
	}
	if p.UTF8 {
		size += 2
	}
	if p.Expires != 0 {
		size += 5
	}
	return size
}

func varintSize(n int) int {
	var buffer [binary.MaxVarintLen64]byte
	return binary.PutUvarint(buffer[:], uint64(n))
}
