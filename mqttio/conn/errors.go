package conn

import (
	"errors"

	"weir/mqttio/packet"
)

// ErrNoAnswer is one of Weir's own timeouts.
var ErrNoAnswer = errors.New("the broker did not answer in time")

var errMalformed = errors.New("the broker sent a malformed packet; is this an MQTT port, and is TLS set as it expects?")

// Hangup is the end of a connection from the far side: by the broker, or by the network.
type Hangup struct {
	// Cause is nil if an MQTT 5 broker has disconnected, and given a Reason.
	Cause  error
	Reason packet.Reason
}

func (h *Hangup) Error() string {
	if h.Cause != nil {
		return "the broker or the network closed the connection: " + h.Cause.Error()
	}
	return "the broker disconnected: " + h.Reason.String()
}

// MayRefuse reports whether this may be the broker's way to refuse what it was just sent.
func (h *Hangup) MayRefuse() bool {
	code := h.Reason.Code
	return code != packet.ShuttingDown && code != packet.KeepAliveTimeout && code != packet.TakenOver
}

// LoginRefusal is a broker's no to a login.
type LoginRefusal struct {
	packet.Reason
	MQTT5 bool
}

func (r LoginRefusal) Error() string {
	// The codes of the two versions do not overlap.
	const wrongVersion, badID, unavailable, badPassword, notAuthorized = 1, 2, 3, 4, 5
	text := "the broker refused the connection: "
	switch r.Code {
	case wrongVersion, packet.UnsupportedVersion:
		if r.MQTT5 {
			return text + "it does not speak MQTT 5; try version: 3.1.1"
		}
		return text + "it does not speak MQTT 3.1.1; try version: 5"
	case badID:
		text = "the broker refused the client id or the keepalive: Mosquitto answers so to a keepalive above its max_keepalive; lower keepalive, or set another client_id"
	case packet.ClientIDInvalid:
		text = "the broker refused the client id; set another client_id"
	case unavailable:
		text += "it is unavailable for now"
	case badPassword, packet.BadPassword:
		text = "the broker refused the login: wrong username or password"
	case notAuthorized, packet.NotAuthorized:
		text = "the broker refused the login: not authorized; check the username and password"
	default:
		return text + r.String()
	}
	return text + r.Quote()
}
