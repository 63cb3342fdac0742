package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"weir/internal/dev/testbed"
)

func TestATimeWindowKeepsTheLastOfEachDeviceByteForByte(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		w := startWeir(t, on(b.address, version)+`pipelines:
  - {name: p, from: in/#, group_by: id, steps: [window: {time: 1s}], to: 'out/{id}', errors_to: unread}`)
		p := join(t, b.address, "out/#", "unread")
		const last = "{ \"id\":\"a/1\", \"t\":25.80, \"raw\":\"\xff\x00\" }"
		p.say(`in/x {"id":"a/1","t":25.5}`, `in/x {"id":7,"t":nan}`, "in/x "+last, "in/y offline")
		p.expect("unread offline", "out/a%2F1 "+last, `out/7 {"id":7,"t":nan}`)
		w.awaitLog(`"topic": "in/y"`).awaitMetric(`messages_errors_total{pipeline="p",reason="not_json"}`, 1)
		w.awaitMetric("messages_received_total", 4).awaitMetric("messages_published_total", 2).awaitMetric("messages_blocked_total", 1)
		w.awaitMetric("groups", 0).stop()
	})
}

func TestAGateABothThrottleAndBlockedTo(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		p := join(t, b.address, "out", "blocked")
		p.say("!control OFF")
		w := startWeir(t, on(b.address, version)+`pipelines:
  - {name: p, from: in, steps: [gate: {topic: control}, throttle: {interval: 1s, mode: both}], to: out, blocked_to: blocked}`)
		p.say("in 1", "control maybe", "in 2", "control On", "in 3", "in 4", "in 5")
		p.expect("blocked 1", "blocked 2", "out 3", "blocked 4", "out 5")
		w.awaitLog("neither open")

		// The retained OFF comes again, and must not undo the later On.
		w.awaitMetric("groups", 0).stop()
		w.start().awaitReady()
		p.say("in 6")
		p.expect("out 6")
	})
}

func TestEachPipelineSeesEachMessageOnceHoweverFiltersOverlap(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		startWeir(t, on(b.address, version)+`pipelines:
  - {name: a, from: [in/+/x, in/1/+], to: out/a}
  - {name: b, from: in/1/#, except: in/1/y, to: out/b}`)
		p := join(t, b.address, "out/#")
		p.say("in/1/x 1", "in/2/z 2", "in/1/y 3", "in/1/v/w 4")
		p.expect("out/a 1", "out/b 1", "out/a 3", "out/b 4")
	})
}

func TestRetainedMessagesAreProcessedOnceOrNotAtAll(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{})
		p := join(t, b.address, "out/#")
		p.say("!in/a old")
		w := startWeir(t, on(b.address, version)+`pipelines:
  - {name: a, from: in/#, to: out/ignoring}
  - {name: b, from: in/#, retained: process, retain: true, to: out/processing}`)
		p.expect("out/processing old")
		p.say("!in/b live")
		p.expect("out/ignoring live", "out/processing live")
		w.stop()
		w.start().awaitReady()
		p.say("in/c end")
		p.expect("out/ignoring end", "out/processing end")
		join(t, b.address, "out/#").expect("out/processing end")
	})
}

func TestEveryQoSIsPublished(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{}, "max_inflight_messages 1", "set_tcp_nodelay true")
		w := startWeir(t, on(b.address, version)+`pipelines:
  - {name: one, from: in, to: out/1}
  - {name: zero, from: in, qos: 0, to: out/0}
  - {name: two, from: in, qos: 2, to: out/2}`)
		p := join(t, b.address, "out/#")
		p.say(numbered("in %d", 150)...)
		p.expectInAnyOrder(slices.Concat(numbered("out/0 %d", 150), numbered("out/1 %d", 150), numbered("out/2 %d", 150))...)
		w.awaitMetric("outbox_messages", 0)
	})
}

func TestMQTT5PropertiesTravelThroughARestart(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, door{})
	w := startWeir(t, on(b.address, "5")+"pipelines: [{name: p, from: in, steps: [window: {length: 2, select: first}], to: out}]")
	p := joinAs(t, b.address, testbed.Login{MQTT5: true}, "out")
	sent := packets.Properties{
		ContentType: "application/json", ResponseTopic: "reply", CorrelationData: []byte{0, 1, 255}, MessageExpiryInterval: 3600,
		User: []packets.UserProperty{{Key: "b", Val: "1"}, {Key: "a", Val: "2"}, {Key: "b", Val: "3"}},
	}
	p.Send(testbed.Message{Topic: "in", Payload: "first", QoS: 1, Properties: &sent})
	check(t, p.Wait())
	w.awaitMetric("held_messages", 1).stop()
	w.start()
	p.say("in second")
	got := *p.next(1)[0].Properties
	if left := got.MessageExpiryInterval; left > 3600 || left < 3400 {
		t.Errorf("%d seconds of expiry are left, of 3600", left)
	}
	if got.MessageExpiryInterval = sent.MessageExpiryInterval; fmt.Sprint(got) != fmt.Sprint(sent) {
		t.Errorf("the properties are\n%+v, want\n%+v", got, sent)
	}
}

func TestOutputBrokerTakesOnlyTo(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		local, cloud := startEmbedded(t, door{}), startEmbedded(t, door{})
		startWeir(t, on(local.address, version)+"output_"+on(cloud.address, version)+
			"pipelines: [{name: p, from: in/#, group_by: topic, steps: [deadband: {}], to: '{topic}', blocked_to: blocked}]")
		here, there := join(t, local.address, "blocked"), join(t, cloud.address, "#")
		here.say("in/a 1", "in/a 1", "in/a 2")
		here.expect("blocked 1")
		there.expect("in/a 1", "in/a 2")
	})
}

func TestTheDemoShowsWhatIsSavedAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command := (&weir{t: t, dir: dir}).command("demo")
	command.Env = append(command.Env, "TMPDIR="+dir, "HOME="+dir, "WEIR_STATE_ENABLED=true", "WEIR_BROKER_URL=not a url")
	process, err := testbed.Start(command)
	check(t, err)
	demo := &weir{t: t, Process: process}
	defer demo.kill()
	demo.awaitLog("thinned/boiler").awaitLog("thinned/meter").awaitLog("thinned/door").stop()
	if !strings.Contains(demo.Log.String(), "% saved") {
		t.Errorf("the demo printed:\n%s", &demo.Log)
	}
	if left := filesIn(t, dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
