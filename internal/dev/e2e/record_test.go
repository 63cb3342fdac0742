package e2e

import (
	"fmt"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

// startRecording returns once the recorder has written the retained message that it is known to get.
func startRecording(t *testing.T, w *weir, args ...string) *testbed.Process {
	t.Helper()
	recorder, err := testbed.Start(w.command(append([]string{"record"}, args...)...))
	check(t, err)
	t.Cleanup(recorder.Kill)
	awaitRecorded(t, recorder, `"retain":1`)
	return recorder
}

func awaitRecorded(t *testing.T, recorder *testbed.Process, text string) {
	t.Helper()
	if !testbed.Until(func() bool { return strings.Contains(recorder.Log.String(), text) }) {
		t.Fatalf("%s is not in:\n%s", text, tail(recorder.Log.String()))
	}
}

func TestRecordWritesEachMessageOnceAndWhole(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		p := join(t, b.address)
		p.say("!in/kept 1")
		recorder := startRecording(t, newWeir(t, on(b.address, version)+passOn), "in/#", "in/+")
		large := strings.Repeat("x", 2<<20)
		p.say("other 1", "in/large "+large, "in/a 21.5\x00", `in/b {"é":1}`)
		awaitRecorded(t, recorder, `"topic":"in/b","qos":1,"retain":0,"payload":"{\"é\":1}"}`)
		if status, log := recorder.Stop(), recorder.Log.String(); status != 0 || !strings.Contains(log, large) ||
			!strings.Contains(log, `"payload_base64":"MjEuNQA="`) || !strings.HasSuffix(log, "Messages recorded: 4.\n") {
			t.Errorf("exit status %d:\n%s", status, tail(log))
		}
	})
}

func TestRecordSparesTheDaemonsSession(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, door{}, "use_username_as_clientid true")
	w := startWeir(t, fmt.Sprintf("broker: {url: %q, username: gateway}\n%s", b.address, passOn))
	p := joinAs(t, b.address, testbed.Login{Username: "tester"}, "out/#")
	w.stop()
	p.say("in/a queued", "!kept 1")
	for _, args := range [][]string{{"record"}, {"record", "--url", "mqtt://gateway@" + b.address}} {
		refused, err := testbed.Start(w.command(args...))
		check(t, err)
		if refused.Wait() != 1 || !strings.Contains(refused.Log.String(), "--same-login") {
			t.Errorf("%q gives:\n%s", args, refused.Log.String())
		}
	}
	startRecording(t, w, "--url", "mqtt://recorder@"+b.address).Stop()
	w.start()
	p.expect("out/a queued")
	w.stop()
	startRecording(t, w, "--same-login")
}

func TestRecordEndsByItself(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	for address, want := range map[string]int{b.address: 0, testbed.FreeAddress(): 1} {
		length := []string{"100ms", "1h"}[want]
		recorder, err := testbed.Start(newWeir(t, passOn).command("record", "--url", address, "--for", length))
		check(t, err)
		if status := recorder.Wait(); status != want {
			t.Errorf("exit status %d, want %d:\n%s", status, want, recorder.Log.String())
		}
	}
}
