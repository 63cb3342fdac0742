package conn

import (
	"errors"
	"fmt"
)

// The reason codes of MQTT 5 that Weir acts on.
const (
	firstFailure       = 0x80
	notAuthorized      = 0x87
	takenOver          = 0x8E
	topicInvalid       = 0x90
	packetTooLarge     = 0x95
	payloadInvalid     = 0x99
	sharesUnsupported  = 0x9E
	wildcardsForbidden = 0xA2
)

var reasons = map[byte]string{
	0x80: "unspecified error", 0x81: "malformed packet", 0x82: "protocol error", 0x83: "implementation specific error",
	0x84: "unsupported protocol version", 0x87: "not authorized", 0x88: "server unavailable", 0x89: "server busy",
	0x8A: "banned", 0x8B: "server shutting down", 0x8D: "keepalive timeout",
	0x8E: "session taken over by another client with this client_id", 0x8F: "topic filter invalid", 0x90: "topic name invalid",
	0x91: "packet identifier in use", 0x93: "receive maximum exceeded", 0x95: "packet too large",
	0x96: "message rate too high", 0x97: "quota exceeded", 0x98: "administrative action", 0x99: "payload format invalid",
	0x9A: "retain not supported", 0x9B: "QoS not supported", 0x9E: "shared subscriptions not supported",
	0x9F: "connection rate exceeded", 0xA2: "wildcard subscriptions not supported",
}

func describeReason(code byte) string {
	if name := reasons[code]; name != "" {
		return fmt.Sprintf("%s (reason code 0x%02X)", name, code)
	}
	return fmt.Sprintf("reason code 0x%02X", code)
}

// ErrNoAnswer is one of Weir's own timeouts.
var ErrNoAnswer = errors.New("the broker did not answer in time")

var errMalformed = errors.New("the broker sent a malformed packet; is this an MQTT port, and is TLS set as it expects?")

// Refusal is a no to one message.
type Refusal struct {
	Code   byte
	Detail string
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return describeReason(r.Code)
	}
	return describeReason(r.Code) + ": " + r.Detail
}

// Final reports whether the refusal is due to the message itself, so that trying again is useless.
func (r *Refusal) Final() bool {
	return r.Code == notAuthorized || r.Code == topicInvalid || r.Code == packetTooLarge || r.Code == payloadInvalid
}

// Hangup is the end of a connection from the far side: by the broker, or by the network.
type Hangup struct {
	// Code is zero unless an MQTT 5 broker gave a reason.
	Code  byte
	cause error
}

func (h *Hangup) Error() string {
	if h.cause != nil {
		return "the broker or the network closed the connection: " + h.cause.Error()
	}
	return "the broker disconnected: " + describeReason(h.Code)
}

// MayRefuse reports whether this may be the broker's way to refuse what it was just sent.
func (h *Hangup) MayRefuse() bool {
	const lastVague = 0x83
	return h.Code <= lastVague || (&Refusal{Code: h.Code}).Final() || h.Code == sharesUnsupported || h.Code == wildcardsForbidden
}

// TakenOver reports whether the broker said that another client has the same id.
func (h *Hangup) TakenOver() bool { return h.Code == takenOver }

// LoginRefusal is a broker's no to a login, in words for the user.
type LoginRefusal string

func (r LoginRefusal) Error() string { return string(r) }

// loginRefusal takes the codes of both versions, which do not overlap.
func loginRefusal(code byte, mqtt5 bool) LoginRefusal {
	switch code {
	case 1, 0x84:
		if mqtt5 {
			return "the broker refused the connection: it does not speak MQTT 5; try version: 3.1.1"
		}
		return "the broker refused the connection: it does not speak MQTT 3.1.1; try version: 5"
	case 2:
		return "the broker refused the client id or the keepalive: Mosquitto answers so to a keepalive above its max_keepalive; lower keepalive, or set another client_id"
	case 0x85:
		return "the broker refused the client id; set another client_id"
	case 3:
		return "the broker refused the connection: it is unavailable for now"
	case 4, 0x86:
		return "the broker refused the login: wrong username or password"
	case 5, notAuthorized:
		return "the broker refused the login: not authorized; check the username and password"
	}
	return LoginRefusal("the broker refused the connection: " + describeReason(code))
}
