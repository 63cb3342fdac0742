package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

// access is how Weir connects: the version of output_broker, and whether both brokers demand a login.
type access struct {
	version string
	login   bool
}

func overAccesses(t *testing.T, test func(*bridge)) {
	t.Helper()
	overVersions(t, func(t *testing.T, version string) {
		for name, login := range map[string]bool{"anonymous": false, "login": true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newBridge(t, access{version, login}))
			})
		}
	})
}

// shore is a Mosquitto with stock settings, and Weir's link to it.
type shore struct {
	*broker
	t *testing.T
	// link leads to the listener for Weir, which is at entrance.
	link     *testbed.Proxy
	entrance string
}

func newShore(t *testing.T, login bool) shore {
	t.Helper()
	b := startMosquitto(t, door{login: login})
	entrance := b.address
	if login {
		entrance = b.doorAddress
	}
	return shore{b, t, newProxy(t, entrance), entrance}
}

func (s shore) join(filters ...string) *peer {
	s.t.Helper()
	return join(s.t, s.address, filters...)
}

// expectRetained checks all that a new subscriber is told, which must fit the broker's queue.
func (s shore) expectRetained(filter string, want ...string) {
	s.t.Helper()
	end := fmt.Sprint("$end/", peers.Add(1)) // no filter of Weir's matches it
	p := s.join(filter, end)
	defer p.Close()
	p.say(end + " x")
	got := slices.DeleteFunc(p.until(end+" x"), func(m testbed.Message) bool { return !m.Retain })
	if got, want := slices.Sorted(slices.Values(lines(got))), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		s.t.Fatalf("%s retains %d messages, want %d: %.300s, want %.300s", filter, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

// bridge is a Weir between the devices' broker, which is near, and their consumer's.
type bridge struct {
	*weir
	access
	near, far shore
	// direct leaves out the links. Through one, a stock Mosquitto takes only some 400 messages a second under MQTT 5.
	direct bool
}

func newBridge(t *testing.T, a access) *bridge {
	t.Helper()
	return &bridge{weir: newWeir(t, ""), access: a, near: newShore(t, a.login), far: newShore(t, a.login)}
}

// run starts Weir on an example, with each of edits applied as old, new. The environment gives it the test's brokers.
func (b *bridge) run(example string, edits ...string) {
	b.t.Helper()
	text, err := os.ReadFile("../../../examples/" + example + "/config.yaml")
	check(b.t, err)
	config := string(text)
	for edit := range slices.Chunk(edits, 2) {
		if !strings.Contains(config, edit[0]) {
			b.t.Fatalf("%s has no %q", example, edit[0])
		}
		config = strings.ReplaceAll(config, edit[0], edit[1])
	}
	b.configure(config)
	b.resume()
}

func (b *bridge) resume() {
	b.t.Helper()
	command, near, far := b.command("run"), b.near.link.Address(), b.far.link.Address()
	if b.direct {
		near, far = b.near.entrance, b.far.entrance
	}
	command.Env = append(command.Env, "WEIR_BROKER_URL="+near, "WEIR_OUTPUT_BROKER_URL="+far, "WEIR_OUTPUT_BROKER_VERSION="+b.version)
	if b.login {
		for _, side := range []string{"WEIR_BROKER", "WEIR_OUTPUT_BROKER"} {
			command.Env = append(command.Env, side+"_USERNAME="+username, side+"_PASSWORD="+password)
		}
	}
	var err error
	b.Process, err = testbed.Start(command)
	check(b.t, err)
	b.awaitReady()
}

// cut returns once Weir has noticed.
func (b *bridge) cut(s shore) {
	b.t.Helper()
	s.link.SetDown(true)
	if s == b.far {
		b.awaitMetric(`connected{role="output"}`, 0)
	} else {
		b.await("a cut", func() bool { return b.metric("connected{") == 1 })
	}
}

func (b *bridge) mend(s shore) {
	b.t.Helper()
	s.link.SetDown(false)
	b.awaitReady()
}

// whisper is say at QoS 0. It returns once the broker has read the messages.
func (p *peer) whisper(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		line, retain := strings.CutPrefix(line, "!")
		topic, payload, _ := strings.Cut(line, " ")
		p.Send(testbed.Message{Topic: topic, Payload: payload, Retain: retain})
	}
	p.say("$unheard x")
}

// until returns the messages that come before a line.
func (p *peer) until(line string) []testbed.Message {
	p.t.Helper()
	if !testbed.Until(func() bool { return slices.Contains(lines(p.unread()), line) }) {
		p.t.Fatalf("%q is not among %.500s", line, fmt.Sprint(lines(p.unread())))
	}
	before := slices.Index(lines(p.unread()), line)
	return p.next(before + 1)[:before]
}
