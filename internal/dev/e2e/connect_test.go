package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"weir/internal/dev/testbed"
)

func expectPassage(t *testing.T, b *broker) {
	t.Helper()
	p := join(t, b.address, "out/#")
	p.say("in/a hello")
	p.expect("out/a hello")
	p.Close()
}

func TestWaitsForALateBrokerAndResubscribesAfterItsRestart(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		b.stop()
		w := newWeir(t, on(b.address, version)+passOn).start().awaitLog("cannot connect").awaitNotReady("refused")
		if status, _ := testbed.Get(w.http, "/-/healthy"); status != http.StatusOK {
			t.Errorf("/-/healthy answers %d while the broker is down", status)
		}
		for range 2 {
			b.start()
			w.awaitReady()
			expectPassage(t, b)
			w.awaitMetric("outbox_messages", 0)
			b.stop()
			w.awaitMetric("connected", 0)
		}
		w.stop()
	})
}

func TestTLSWithAClientCertificate(t *testing.T) {
	c, stranger := newCertificates(t), newCertificates(t)
	overBrokers(t, door{certificates: c}, func(t *testing.T, b *broker, version string) {
		config := func(authority *certificates) string {
			return fmt.Sprintf("broker: {url: 'mqtts://%s', version: %s, tls: {ca_file: %q, cert_file: %q, key_file: %q}}\n%s",
				b.doorAddress, version, authority.path("ca.pem"), c.path("client.pem"), c.path("client.key"), passOn)
		}
		w := newWeir(t, config(stranger)).start().awaitLog("unknown authority")
		w.reload(config(c))
		w.awaitReady()
		expectPassage(t, b)
		w.stop()
	})
}

func TestAWrongPasswordIsReportedInPlainWords(t *testing.T) {
	overBrokers(t, door{login: true}, func(t *testing.T, b *broker, version string) {
		config := fmt.Sprintf("broker: {url: %q, version: %s, username: %s, password_file: secret}\n%s", b.doorAddress, version, username, passOn)
		w := newWeir(t, config)
		check(t, os.WriteFile(filepath.Join(w.dir, "secret"), []byte(password+"?\n"), 0o600))
		w.start().awaitLog("refused the login").awaitNotReady("password")
		check(t, os.WriteFile(filepath.Join(w.dir, "secret"), []byte(password+"\r\n"), 0o600))
		w.reload(config)
		w.awaitReady()
		expectPassage(t, b)
	})
}

func TestWebSockets(t *testing.T) {
	overBrokers(t, door{webSocket: true}, func(t *testing.T, b *broker, version string) {
		w := startWeir(t, on("ws://"+b.doorAddress+"/mqtt", version)+passOn)
		expectPassage(t, b)
		w.stop()
	})
}

func TestARefusedSubscriptionIsReported(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		config := on(startEmbedded(t, door{}).address, version) + "pipelines: [{name: p, from: forbidden/#, to: out}]"
		newWeir(t, config).start().awaitLog("refused the subscription").awaitNotReady("forbidden/#")
	})
}

func TestADuplicateClientIDIsSuspected(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		config := fmt.Sprintf("broker: {url: %q, version: %s, client_id: twin}\n%s", startMosquitto(t, door{}).address, version, passOn)
		first := startWeir(t, config)
		newWeir(t, config).start()
		first.awaitLog("duplicate client id")
	})
}
