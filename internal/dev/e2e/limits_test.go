package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func TestALargeWindowClosingIntoAnotherPipelineLosesNothing(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const groups, safeBurst = 50_000, 500
		b := startMosquitto(t, door{}, "set_tcp_nodelay true") // its queue is the default 1,000
		const second = "  - {name: second, from: middle/+, group_by: topic, steps: [window: {time: 1h}], to: out}\n"
		const first = "  - {name: first, from: in/+, group_by: topic, steps: [window: {time: 1h}], to: 'middle/{topic.1}'}\n"
		settings := on(b.address, version) + "limits: {outbox: 2MiB}\npipelines:\n" // less than the close takes
		w := startWeir(t, settings+second+first)
		p, sent := join(t, b.address), 0
		for burst := range slices.Chunk(numbered("in/%d x", groups), safeBurst) {
			p.say(burst...)
			sent += len(burst)
			w.awaitMetric(`held_messages{pipeline="first"}`, sent)
		}
		w.reload(settings + second) // this closes all of first's windows at one instant
		w.awaitMetric(`held_messages{pipeline="second"}`, groups).awaitMetric(`messages_received_total{pipeline="second"}`, groups)
	})
}

func TestAMessageAboveTheBrokersStatedSizeIsSetAside(t *testing.T) {
	t.Parallel()
	local, cloud := startMosquitto(t, door{}), startMosquitto(t, door{}, "max_packet_size 1000")
	w := startWeir(t, on(local.address, "5")+"output_"+on(cloud.address, "5")+passOn)
	here, there, large := join(t, local.address), join(t, cloud.address, "out/#"), strings.Repeat("x", 2000)
	here.say("in/a before", "in/a "+large, "in/a after")
	there.expect("out/a before", "out/a after")
	w.awaitMetric(`messages_errors_total{pipeline="p",reason="rejected"}`, 1).awaitLog("set aside")
	if kept := filesIn(t, w.stateDir())["rejected.jsonl"]; strings.Count(string(kept), large) != 1 {
		t.Errorf("rejected.jsonl holds %.200q", kept)
	}
}

func TestADeniedTopicWaitsThroughARestartUntilTheACLIsMended(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(t.TempDir(), "acl")
	check(t, os.WriteFile(rules, []byte("topic readwrite in/#\ntopic readwrite out/allowed\n"), 0o600))
	b := startMosquitto(t, door{}, "acl_file "+rules)
	w := startWeir(t, on(b.address, "5")+passOn)
	p := join(t, b.address, "out/#")
	p.say("in/denied 1", "in/denied 2", "in/allowed 3")
	p.expect("out/allowed 3")
	w.awaitLog("not authorized").awaitLog("its topic waits").awaitMetric("outbox_messages", 2).awaitReady().stop()
	check(t, os.WriteFile(rules, []byte("topic readwrite #\n"), 0o600))
	b.restart()
	p = join(t, b.address, "out/#")
	w.start()
	p.expect("out/denied 1", "out/denied 2")
}

func TestOneOffKeysAndHostilePayloadsLeaveGoodMessagesFlowing(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const limit = 1000
		b := startMosquitto(t, door{}, "max_queued_messages 100000")
		w := startWeir(t, on(b.address, version)+fmt.Sprintf("limits: {groups: %d}\n", limit)+`pipelines:
  - {name: p, from: in, group_by: id, steps: [window: {time: 1h}], urgent: {when: payload.alarm == true}, on_error: pass, to: out}`)
		p := join(t, b.address, "out")
		p.say(numbered(`in {"id":%d}`, 10*limit)...)
		p.expect(numbered(`out {"id":%d}`, 9*limit)...)
		w.awaitLog("limits.groups").awaitMetric("early_releases_total", 9*limit).awaitMetric("groups", limit)

		nested := strings.Repeat("[", 1<<20)
		p.say("in "+strings.Repeat("[", 10<<20), "in "+nested+"[", "in "+nested, `in {"id":9999,"alarm":true}`)
		p.expect("out "+nested, `out {"id":9999}`, `out {"id":9999,"alarm":true}`)
		w.awaitLog("limits.payload").awaitMetric(`messages_errors_total{pipeline="p",reason="too_large"}`, 2)
		if connects := w.metric("connects_total"); connects != 2 {
			t.Errorf("%v logins, want one for each of the two clients", connects)
		}
	})
}

func TestASlowHTTPClientDelaysNoMessage(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "3.1.1")+passOn)
	for _, request := range []string{"GET /metr", strings.Repeat("GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n", 1000)} {
		neverReads, err := net.DialTimeout("tcp", w.http, testbed.Patience)
		check(t, err)
		defer neverReads.Close()
		_, err = neverReads.Write([]byte(request))
		check(t, err)
	}
	expectPassage(t, b)
	if output, err := w.command("ready").CombinedOutput(); err != nil || string(output) != "ready\n" {
		t.Errorf("weir ready: %v, %s", err, output)
	}
	w.stop()
	if output, err := w.command("ready").CombinedOutput(); err == nil {
		t.Errorf("weir ready succeeds with no daemon: %s", output)
	}
}
