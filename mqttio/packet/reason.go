package packet

import "fmt"

// Code is a reason code of MQTT 5, or the return code of a ConnectAck or SubscribeAck of 3.1.1.
type Code byte

// The codes that Weir acts on.
const (
	Unspecified          Code = 0x80
	UnsupportedVersion   Code = 0x84
	ClientIDInvalid      Code = 0x85
	BadPassword          Code = 0x86
	NotAuthorized        Code = 0x87
	ShuttingDown         Code = 0x8B
	KeepAliveTimeout     Code = 0x8D
	TakenOver            Code = 0x8E
	TopicInvalid         Code = 0x90
	TooLarge             Code = 0x95
	PayloadInvalid       Code = 0x99
	SharesUnsupported    Code = 0x9E
	WildcardsUnsupported Code = 0xA2
)

var names = map[Code]string{
	0x00: "normal disconnection", 0x80: "unspecified error", 0x81: "malformed packet", 0x82: "protocol error",
	0x83: "implementation specific error", 0x84: "unsupported protocol version", 0x85: "client identifier not valid",
	0x86: "bad user name or password", 0x87: "not authorized", 0x88: "server unavailable", 0x89: "server busy",
	0x8A: "banned", 0x8B: "server shutting down", 0x8C: "bad authentication method", 0x8D: "keepalive timeout",
	0x8E: "session taken over by another client with this client_id", 0x8F: "topic filter invalid", 0x90: "topic name invalid",
	0x91: "packet identifier in use", 0x92: "packet identifier not found", 0x93: "receive maximum exceeded",
	0x94: "topic alias invalid", 0x95: "packet too large", 0x96: "message rate too high", 0x97: "quota exceeded",
	0x98: "administrative action", 0x99: "payload format invalid", 0x9A: "retain not supported", 0x9B: "QoS not supported",
	0x9C: "use another server", 0x9D: "server moved", 0x9E: "shared subscriptions not supported",
	0x9F: "connection rate exceeded", 0xA0: "maximum connect time", 0xA1: "subscription identifiers not supported",
	0xA2: "wildcard subscriptions not supported",
}

// Failed reports whether the code says no.
func (c Code) Failed() bool { return c >= Unspecified }

// BlamesMessage reports whether the code says that a message itself is wrong, so that trying again is useless.
func (c Code) BlamesMessage() bool { return c == TopicInvalid || c == TooLarge || c == PayloadInvalid }

// Reason is a code, with the broker's own words if it gave any.
type Reason struct {
	Code Code
	Text string
}

// String names the code, and quotes the start of the text.
func (r Reason) String() string {
	text := fmt.Sprintf("reason code 0x%02X", byte(r.Code))
	if name := names[r.Code]; name != "" {
		text = fmt.Sprintf("%s (%s)", name, text)
	}
	return text + r.Quote()
}

// Quote returns the broker's words, to follow a sentence.
func (r Reason) Quote() string {
	if r.Text == "" {
		return ""
	}
	return fmt.Sprintf(": %.200q", r.Text)
}
