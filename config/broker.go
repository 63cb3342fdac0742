package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"weir/message/form"
	"weir/message/topic"
	"weir/mqttio/conn"
)

var brokerDefaults = map[string]string{
	"url": "tcp://localhost:1883", "client_id": "", "username": "", "password": "", "password_file": "",
	"keepalive": "30s", "version": "3.1.1", "max_rate": "", "ack_batch": "16", "status.topic": "", "status.offline": "",
	"tls.ca_file": "", "tls.cert_file": "", "tls.key_file": "", "tls.server_name": "", "tls.alpn": "",
}

// A broker's settings are those that a connection takes.
type (
	// Broker says how to reach an MQTT broker.
	Broker = conn.Broker
	// Address is a broker's URL, without credentials.
	Address = conn.Address
	// Secret is text that formats as a placeholder.
	Secret = conn.Secret
	// TLS holds a broker's TLS settings.
	TLS = conn.TLS
)

var schemes = map[string]Address{
	"tcp": {Port: "1883"}, "mqtt": {Port: "1883"},
	"ssl": {TLS: true, Port: "8883"}, "tls": {TLS: true, Port: "8883"}, "mqtts": {TLS: true, Port: "8883"},
	"ws": {WebSocket: true, Port: "80"}, "wss": {WebSocket: true, TLS: true, Port: "443"},
}

// sameBroker reports whether both plainly lead to one broker. Another user name may
// be another tenant.
func sameBroker(b, other *Broker) bool {
	local := func(host string) bool { return host == "localhost" || host == "127.0.0.1" || host == "::1" }
	x, y := b.Address, other.Address
	return x.Port == y.Port && b.Username == other.Username && (x.Host == y.Host || (local(x.Host) && local(y.Host)))
}

func (s *settings) broker(prefix string) Broker {
	get := func(key string) form.Node { return s.get(prefix + key) }
	b := Broker{
		ClientID:  form.Parsed(get("client_id"), parseMQTTString),
		KeepAlive: form.Parsed(get("keepalive"), parseKeepAlive),
		MQTT5:     strings.HasPrefix(get("version").Word("3.1.1", "5", "5.0"), "5"),
		Pace:      form.Parsed(get("max_rate"), form.ParseRate),
		AckBatch:  int(get("ack_batch").Integer(1, 1000, 0)),
	}
	form.Parsed(get("url"), func(text string) (struct{}, error) { return struct{}{}, setURL(&b, text) })
	if username := get("username"); username.Present() {
		b.Username = form.Parsed(username, parseMQTTString)
	}
	readPassword(&b, get("password"), get("password_file"), s.reads.secrets)
	readTLS(&b, get, s.reads.secrets)
	if s.given(prefix+"tls.") && b.Address.Host != "" && !b.Address.TLS {
		get("url").Fail("tls is set, but this URL is not encrypted; start it with mqtts:// or wss://")
	}
	return b
}

// setURL never quotes the URL, which may hold a password.
func setURL(b *Broker, text string) error {
	const accepted = "write a URL such as tcp://localhost:1883, with the scheme tcp, mqtt, ssl, tls, mqtts, ws or wss"
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		if strings.Contains(text, ":") && net.ParseIP(text) != nil {
			text = "[" + text + "]"
		}
		text = "tcp://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return errors.New("this is no URL with a host; " + accepted)
	}
	address, known := schemes[u.Scheme]
	if !known {
		return fmt.Errorf("the scheme %q is not known; %s", u.Scheme, accepted)
	}
	address.Host = strings.ToLower(u.Hostname())
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port is not from 1 to 65535")
		}
		address.Port = strconv.FormatUint(port, 10)
	}
	if address.WebSocket {
		address.Path = Secret(u.RequestURI())
	} else if u.RequestURI() != "/" {
		return errors.New("only ws and wss URLs take a path; topics belong in pipelines")
	}
	password, _ := u.User.Password()
	b.Address, b.Username, b.Password = address, u.User.Username(), Secret(password)
	return nil
}

func readPassword(b *Broker, password, file form.Node, online bool) {
	if password.Present() && file.Present() && password.FromEnv == file.FromEnv {
		file.Fail("password is set too; write one of them")
	}
	source := password
	if file.Present() && (file.FromEnv || !password.Present()) {
		source = file
		if path := file.File(); path != "" && online {
			data, err := readLimited(path)
			if err != nil {
				file.Fail("cannot read it: %v", err)
			}
			text := strings.TrimPrefix(string(data), "\uFEFF")
			b.Password = Secret(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"))
		}
	} else if text, ok := password.Text(); ok {
		b.Password = Secret(text)
	}
	if len(b.Password) > topic.MaxLength {
		source.Fail("the password is longer than MQTT's %d bytes", topic.MaxLength)
	}
	if b.Password != "" && b.Username == "" && !b.MQTT5 && online {
		source.Fail("MQTT 3.1.1 sends a password only with a user name; set username too")
	}
}

func parseMQTTString(text string) (string, error) {
	if len(text) > topic.MaxLength-len("-out") || strings.ContainsFunc(text, topic.Forbidden) {
		return "", errors.New("this is too long for MQTT or holds a control character; write plain text")
	}
	return text, nil
}

func parseKeepAlive(text string) (time.Duration, error) {
	d, err := form.ParseDuration(text)
	if err == nil && (d < time.Second || d > 18*time.Hour || d%time.Second != 0) {
		err = fmt.Errorf("%q is out of range; write whole seconds from 1s to 18h", text)
	}
	return d, err
}
