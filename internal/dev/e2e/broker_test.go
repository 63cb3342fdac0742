package e2e

import (
	"crypto/tls"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"

	"weir/internal/dev/testbed"
)

const username, password = "weir", "0123 s3cret"

// door describes a second listener, for Weir. The tests' own clients use a plain one.
type door struct {
	webSocket bool
	// login demands username and password.
	login bool
	// certificates, if set, turns on TLS and demands a client certificate.
	certificates *certificates
}

type broker struct {
	address, doorAddress string
	start, stop          func()
	// forwarded is set for mochi, which itself loses a message that comes just as a session is resumed.
	forwarded *forwarded
}

// forwarded is a hook that keeps the payloads on in/# that the broker has written to a subscriber.
type forwarded struct {
	mochi.HookBase
	payloads sync.Map
}

func (*forwarded) Provides(event byte) bool { return event == mochi.OnPacketSent }

func (f *forwarded) OnPacketSent(_ *mochi.Client, p packets.Packet, _ []byte) {
	if strings.HasPrefix(p.TopicName, "in/") {
		f.payloads.Store(string(p.Payload), true)
	}
}

// withoutSendQuota is a hook that has mochi ignore a client's Receive Maximum. Under one, mochi 2.7.9
// takes a read lock twice for each packet, and so now and then deadlocks.
type withoutSendQuota struct{ mochi.HookBase }

func (*withoutSendQuota) Provides(event byte) bool { return event == mochi.OnSessionEstablished }

func (*withoutSendQuota) OnSessionEstablished(client *mochi.Client, _ packets.Packet) {
	client.State.Inflight.ResetSendQuota(0)
}

// hasLost reports whether the broker never sent a payload on.
func (b *broker) hasLost(payload string) bool {
	if b.forwarded == nil {
		return false
	}
	_, sent := b.forwarded.payloads.Load(payload)
	return !sent
}

func (b *broker) restart() {
	b.stop()
	b.start()
}

func startEmbedded(t *testing.T, d door) *broker {
	t.Helper()
	b := &broker{address: testbed.FreeAddress(), doorAddress: testbed.FreeAddress(), stop: func() {}, forwarded: &forwarded{}}
	b.start = func() {
		server := mochi.New(&mochi.Options{Logger: slog.New(slog.DiscardHandler)})
		ledger := &auth.Ledger{Auth: auth.AuthRules{{Username: username, Password: password, Allow: true}, {Client: "test*", Allow: true}, {Allow: !d.login}}}
		ledger.ACL = auth.ACLRules{{Filters: auth.Filters{"forbidden/#": auth.Deny}}}
		check(t, server.AddHook(new(auth.Hook), &auth.Options{Ledger: ledger}))
		check(t, server.AddHook(b.forwarded, nil))
		check(t, server.AddHook(new(withoutSendQuota), nil))
		check(t, server.AddListener(listeners.NewTCP(listeners.Config{ID: "plain", Address: b.address})))
		second := listeners.Config{ID: "door", Address: b.doorAddress}
		if c := d.certificates; c != nil {
			second.TLSConfig = &tls.Config{Certificates: []tls.Certificate{c.server}, ClientCAs: c.pool, ClientAuth: tls.RequireAndVerifyClientCert}
		}
		if d.webSocket {
			check(t, server.AddListener(listeners.NewWebsocket(second)))
		} else {
			check(t, server.AddListener(listeners.NewTCP(second)))
		}
		check(t, server.Serve())
		b.stop = func() {
			b.stop = func() {}
			check(t, server.Close())
			testbed.Until(func() bool { return testbed.Released(b.address) && testbed.Released(b.doorAddress) })
		}
	}
	b.start()
	t.Cleanup(func() { b.stop() })
	return b
}

// startMosquitto starts a broker with Mosquitto's defaults, but for the settings.
func startMosquitto(t *testing.T, d door, settings ...string) *broker {
	t.Helper()
	_, err := testbed.FindMosquitto()
	testbed.SkipIfMissing(t, err)
	dir, b := t.TempDir(), &broker{doorAddress: testbed.FreeAddress()}
	if d != (door{}) {
		settings = append(settings, testbed.Listener(b.doorAddress), "socket_domain ipv4")
		settings = append(settings, d.mosquittoSettings(t, dir)...)
	}
	m, err := testbed.NewMosquitto(dir, settings...)
	check(t, err)
	b.address = m.Address
	b.start = func() {
		err := m.Start()
		if err != nil && strings.Contains(err.Error(), "Websockets support not available") {
			testbed.SkipIfMissing(t, err)
		}
		check(t, err)
	}
	b.stop = func() { m.Stop() }
	b.start()
	t.Cleanup(func() {
		if m.Kill(); t.Failed() {
			t.Logf("mosquitto:\n%s", tail(m.Log.String()))
		}
	})
	return b
}

func (d door) mosquittoSettings(t *testing.T, dir string) (settings []string) {
	t.Helper()
	if d.webSocket {
		settings = append(settings, "protocol websockets")
	}
	if c := d.certificates; c != nil {
		settings = append(settings, "cafile "+c.path("ca.pem"), "certfile "+c.path("server.pem"), "keyfile "+c.path("server.key"), "require_certificate true")
	}
	if !d.login {
		return append(settings, "allow_anonymous true")
	}
	tool, err := exec.LookPath("mosquitto_passwd")
	testbed.SkipIfMissing(t, err)
	file := filepath.Join(dir, "passwords")
	check(t, exec.Command(tool, "-b", "-c", file, username, password).Run())
	return append(settings, "password_file "+file, "allow_anonymous false")
}

func startMock(t *testing.T, manners testbed.Manners) *testbed.Mock {
	t.Helper()
	mock, err := testbed.NewMock(manners)
	check(t, err)
	t.Cleanup(mock.Close)
	return mock
}

func newProxy(t *testing.T, target string) *testbed.Proxy {
	t.Helper()
	return newSlowProxy(t, target, testbed.Shape{})
}

func newSlowProxy(t *testing.T, target string, shape testbed.Shape) *testbed.Proxy {
	t.Helper()
	proxy, err := testbed.NewProxy(target, shape)
	check(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// longQueue keeps Mosquitto from dropping what a test sends in one go.
const longQueue = "max_queued_messages 1000000"

func tail(text string) string { return text[max(0, len(text)-4000):] }
