package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func TestADeviceThatCameBackWhileWeirWasAwayIsOnline(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{})
		p := join(t, b.address, "calm/#")
		p.say("!tele/plug/LWT Online")
		w := startWeir(t, on(b.address, version)+`pipelines: [{name: p, from: tele/+/LWT, retained: process, to: "calm/{topic}"}]`)
		p.expect("calm/tele/plug/LWT Online")
		w.stop()
		p.say("!tele/plug/LWT Offline")
		p.Send(testbed.Message{Topic: "tele/plug/LWT", Payload: "Online", Retain: true})
		p.say("other x")
		w.start()
		p.expect("calm/tele/plug/LWT Offline", "calm/tele/plug/LWT Online")
	})
}

func TestAGateAddedWithABacklogHearsItsControlTopicAmongThousands(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const pipeline = "pipelines: [{name: p, from: in/#, except: in/kept/#, steps: [%s], to: out}]"
		b := startMosquitto(t, door{})
		p := join(t, b.address, "out")
		w := startWeir(t, on(b.address, version)+fmt.Sprintf(pipeline, ""))
		for n := range 6 { // each few fit the broker's queue, which is then empty at the stop
			p.say(append(numbered(fmt.Sprint("!in/kept/", n, "/%d x"), 500), "!in/zone open")...)
			p.expect("out open")
		}
		w.stop()
		p.say(numbered("in/a %d", 500)...)
		w.configure(on(b.address, version) + fmt.Sprintf(pipeline, "gate: {topic: in/zone, default: closed}"))
		w.start()
		p.expect(numbered("out %d", 500)...)
	})
}

func TestAClientIDThatIsSetDuringAnOutageLosesNothing(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		for settings, verdict := range map[string]string{"": "session is drained", "use_username_as_clientid true": "keeps one session"} {
			b := startMosquitto(t, door{}, settings)
			proxy := newProxy(t, b.address)
			broker := fmt.Sprintf("broker: {url: %q, version: %s, username: gateway", proxy.Address(), version)
			w := startWeir(t, broker+"}\n"+passOn)
			p := joinAs(t, b.address, testbed.Login{Username: "tester"}, "out/#")
			proxy.SetDown(true)
			w.awaitNotReady("subscriber")
			p.say(numbered("in/a %d", 300)...)
			w.reload(broker + ", client_id: chosen}\n" + passOn)
			w.awaitLog("reloaded")
			proxy.SetDown(false)
			w.awaitLog(verdict).awaitReady()
			p.say("in/a 300")
			for next := 0; next <= 300; { // copies may come in between
				n, _ := strconv.Atoi(p.next(1)[0].Payload)
				if n > next {
					t.Fatalf("%d comes in place of %d", n, next)
				}
				next = max(next, n+1)
			}
			w.expectNoLog("duplicate client id")
		}
	})
}

func TestARemovedStateDirectoryIsWrittenAnew(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	config := on(b.address, "3.1.1") + "pipelines: [{name: p, from: in, steps: [window: {length: 501, select: all}], to: out}]"
	w := startWeir(t, config)
	p := join(t, b.address, "out")
	p.say(numbered("in %d", 500)...)
	w.awaitMetric("held_messages", 500)
	if err := os.Rename(w.stateDir(), filepath.Join(t.TempDir(), "gone")); err != nil {
		t.Fatal(err)
	}
	w.awaitLog("no waiting message is lost").await("the socket of weir watch", func() bool {
		_, err := os.Stat(filepath.Join(w.stateDir(), "watch.sock"))
		return err == nil
	})
	if output, _ := w.command("run").CombinedOutput(); !strings.Contains(string(output), "is locked") {
		t.Errorf("a second Weir says: %s", output)
	}
	w.kill()
	w.start().awaitReady()
	p.say("in last")
	p.expect(append(numbered("out %d", 500), "out last")...)
}
