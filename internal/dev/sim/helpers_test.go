package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
)

// script plays a scenario of a test's own, from when Weir is ready. The invariants hold in it as in any run.
func script(t *testing.T, s scenario, play func(r *run)) {
	t.Helper()
	attempt := func(trace *strings.Builder) error {
		w := newWorld(1)
		w.trace = trace
		r := newRun(w, s)
		return try(func() {
			r.begin()
			play(r)
		})
	}
	if broken := attempt(nil); broken != nil {
		var trace strings.Builder
		_ = attempt(&trace)
		t.Errorf("%v\n%s", broken, excerpt(trace.String()))
	}
}

// excerpt returns the first lines of a trace, without its packets.
func excerpt(story string) string {
	const maxLines = 60
	var lines []string
	for line := range strings.Lines(story) {
		if len(lines) < maxLines && !strings.Contains(line, " -> ") && !strings.Contains(line, " <- ") && !strings.Contains(line, "a device publishes") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

// passing is Weir with one pipeline without steps, on a healthy Mosquitto with a long queue.
func passing(change func(*scenario)) scenario {
	s := usualScenario(settings{kinds: []kind{plain}})
	s.sourceHabits.queue = 0
	change(&s)
	return s
}

func withPipelines(pipelines string) scenario { return usualScenario(settings{pipelines: pipelines}) }

// stream has devices publish in turn, and returns when they have done.
func (r *run) stream(k kind, devices, count int, gap time.Duration, padding int) {
	for n := range count {
		r.send(k, n%devices, 1, padding)
		r.pass(gap)
	}
}

func (r *run) pass(d time.Duration) { r.runUntil(r.now + d) }

func (r *run) say(topic, payload string, qos byte) {
	r.source.publish(message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: qos}, false)
}

func (r *run) expect(holds bool, format string, args ...any) {
	if !holds {
		r.failf(format, args...)
	}
}

func (r *run) expectLog(text string) {
	r.expect(strings.Contains(r.weir.log.String(), text), "the log does not say %q", text)
}

func (r *run) duplicates() (count int) {
	for _, m := range r.ledger.readings {
		count += max(0, m.delivered-1)
	}
	return count
}

func onDevice(device int) func(*reading) bool {
	return func(m *reading) bool { return m.device == device }
}

func (r *run) expectNoDrops() {
	r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has dropped messages")
}

// sayRetained has a device publish a retained message.
func (r *run) sayRetained(topic, payload string, qos byte) {
	r.source.publish(message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: qos, Retained: true}, false)
}

// sayNumbers has a device publish those from 0 on.
func (r *run) sayNumbers(topic string, count int) {
	for n := range count {
		r.say(topic, fmt.Sprint(n), 1)
	}
}

func numbers(count int) (text string) {
	for n := range count {
		text += fmt.Sprint(" ", n)
	}
	return strings.TrimSpace(text)
}

// expectOutput takes the payloads with spaces between them.
func (r *run) expectOutput(topic, want string) {
	got := strings.Join(r.ledger.others[topic], " ")
	r.expect(got == want, "%s has had %.200q (%d), want %.200q", topic, got, len(r.ledger.others[topic]), want)
}

// whileStopped stops Weir cleanly, and starts it again after what happens meanwhile.
func (r *run) whileStopped(meanwhile func()) {
	r.ending = true
	r.weir.stop()
	r.expect(r.await(time.Minute, func() bool { return r.weir.loop == nil }), "Weir does not stop")
	r.pass(time.Second)
	meanwhile()
	r.ending = false
	r.weir.start()
	r.pass(10 * time.Second)
}

func (r *run) reloadWith(pipelines string) {
	r.weir.settings.pipelines = pipelines
	r.weir.reload()
	r.pass(10 * time.Second)
}

// overVersions plays a script under MQTT 3.1.1 and 5.
func overVersions(t *testing.T, s scenario, play func(r *run)) {
	t.Helper()
	for _, s.settings.mqtt5 = range []bool{false, true} {
		script(t, s, play)
	}
}

func (r *run) cutAll() {
	for _, l := range r.weir.links {
		l.cut(true, true)
	}
}
