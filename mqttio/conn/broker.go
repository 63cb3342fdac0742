package conn

import (
	"net"
	"strings"
	"time"
)

// Broker says how to reach an MQTT broker. Values compare with ==.
type Broker struct {
	Address Address
	// ClientID is empty if Weir is to generate one.
	ClientID  string
	Username  string
	Password  Secret
	TLS       TLS
	KeepAlive time.Duration
	MQTT5     bool
	// Pace is the least time between two publishes, or zero.
	Pace time.Duration
	// AckBatch is the number of unacknowledged messages, and of KiB, at which Weir no longer waits for more.
	AckBatch int
}

// Secret is text that formats as a placeholder. Convert it to string to use it.
type Secret string

// String implements fmt.Stringer.
func (Secret) String() string { return "(hidden)" }

// Address is a broker's URL, without credentials.
type Address struct {
	TLS, WebSocket bool
	Host, Port     string
	// Path includes any query, which may be a token and so is never shown.
	Path Secret
}

// String returns the URL for messages.
func (a Address) String() string {
	path, _, _ := strings.Cut(string(a.Path), "?")
	return a.scheme() + "://" + a.HostPort() + path
}

// URL returns the whole URL, for dialling.
func (a Address) URL() string { return a.scheme() + "://" + a.HostPort() + string(a.Path) }

// HostPort returns the address to dial.
func (a Address) HostPort() string { return net.JoinHostPort(a.Host, a.Port) }

func (a Address) scheme() string {
	switch {
	case a.WebSocket && a.TLS:
		return "wss"
	case a.WebSocket:
		return "ws"
	case a.TLS:
		return "mqtts"
	}
	return "tcp"
}

// HasLogin reports whether the broker can tell this client's user from others.
func (b *Broker) HasLogin() bool { return b.Username != "" || b.Password != "" || b.TLS.CertFile != "" }
