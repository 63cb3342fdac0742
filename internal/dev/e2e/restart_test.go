package e2e

import (
	"bytes"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

const pairs = "pipelines: [{name: p, from: in/#, group_by: topic, steps: [window: {length: 2, select: all}], to: 'out/{topic.1}'}]"

func TestAWindowSurvivesKill9(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		w := startWeir(t, on(b.address, version)+
			"pipelines: [{name: p, from: in/#, steps: [window: {time: 1h, select: first}], urgent: {when: payload == 'alarm'}, group_by: [], to: out}]")
		p := join(t, b.address, "out")
		syncs := w.metric("state_sync_duration_seconds_count")
		p.say("in/a first")
		w.await("a sync", func() bool {
			return w.metric("held_messages") == 1 && w.metric("state_sync_duration_seconds_count") > syncs
		})
		p.say("in/a second")
		w.awaitMetric("messages_received_total", 2).kill()
		w.start().awaitReady()
		p.say("in/a alarm")
		p.expect("out first", "out alarm")
	})
}

func TestACleanStopAndStartPublishesNothingTwice(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		const rounds, perRound = 4, 1500
		b := startMosquitto(t, door{}, "max_queued_messages 100000")
		w := startWeir(t, on(b.address, version)+pairs)
		p, input := join(t, b.address, "out/#"), numbered("in/a %d", rounds*perRound)
		for round := range slices.Chunk(input, perRound) {
			received := w.metric("messages_received_total")
			p.say(round...)
			w.await("input", func() bool { return w.metric("messages_received_total") > received }).stop()
			w.start()
		}
		p.say("in/b end", "in/b end")
		p.expect(append(numbered("out/a %d", rounds*perRound), "out/b end")...)
	})
}

func TestInputIsStoredWhileTheOutputBrokerIsDown(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		local, cloud := startMosquitto(t, door{}), startMosquitto(t, door{})
		link := newProxy(t, cloud.address)
		link.SetDown(true)
		w := newWeir(t, on(local.address, version)+"output_"+on(link.Address(), version)+passOn).start().awaitNotReady("output")
		w.awaitLog("subscribed")
		join(t, local.address).say(numbered("in/a %d", 500)...)
		w.awaitMetric("outbox_messages", 500).stop()
		w.start().awaitMetric("outbox_messages", 500).kill()

		// The outbox goes to the address now configured.
		there := join(t, cloud.address, "out/#")
		w.configure(on(local.address, version) + "output_" + on(cloud.address, version) + passOn)
		w.start()
		there.expect(numbered("out/a %d", 500)...)
	})
}

func TestChangedAndRemovedPipelinesReleaseWhatTheyHold(t *testing.T) {
	const before = `pipelines:
  - {name: kept, from: in/kept, steps: [window: {length: 2, select: all}], to: out/kept}
  - {name: changed, from: in/changed, steps: [window: {length: 2}], to: out/old}
  - {name: removed, from: gone/#, group_by: [], steps: [window: {time: 1h}], to: out/removed}`
	const after = `pipelines:
  - {name: changed, from: in/changed, to: out/new}
  - {name: kept, from: in/kept, steps: [window: {select: ALL, length: 2}], to: out/kept}
log: {level: debug}`
	change := map[string]func(w *weir, config string){
		"reload": (*weir).reload,
		"restart": func(w *weir, config string) {
			w.stop()
			w.configure(config)
			w.start()
		},
	}
	overVersions(t, func(t *testing.T, version string) {
		for name, apply := range change {
			t.Run(name, func(t *testing.T) {
				b := startMosquitto(t, door{})
				w := startWeir(t, on(b.address, version)+before)
				p := join(t, b.address, "out/#")
				p.say("in/kept 1", "in/changed 2", "gone/x 3")
				w.awaitMetric("held_messages", 3)
				apply(w, on(b.address, version)+after)
				p.expect("out/old 2", "out/removed 3")
				w.awaitLog(`["in/changed", "in/kept"]`)
				p.say("gone/x stale", "in/changed 4", "in/kept 5")
				p.expect("out/new 4", "out/kept 1", "out/kept 5")
				if strings.Contains(w.Log.String(), `"gone/x"`) {
					t.Error("the old subscription is still there")
				}
			})
		}
	})
}

func TestABadReloadLeavesThePipelinesRunning(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "3.1.1")+pairs)
	p := join(t, b.address, "out/#")
	p.say("in/a 1")
	w.reload(strings.Replace(pairs, "length: 2", "time: 5", 1))
	w.awaitLog("5ms or 5s").awaitMetric("config_last_reload_successful", 0)
	p.say("in/a 2")
	p.expect("out/a 1", "out/a 2")
}

func TestWithoutStateHeldMessagesLeaveAtShutdown(t *testing.T) {
	overBrokers(t, door{}, func(t *testing.T, b *broker, version string) {
		w := startWeir(t, on(b.address, version)+`state: {enabled: false}
pipelines:
  - {name: second, from: middle, steps: [delay: 1h], to: out}
  - {name: first, from: in, steps: [window: {time: 1h}], to: middle}`)
		p := join(t, b.address, "out", "middle")
		p.say("in 1", "in 2")
		w.awaitMetric("messages_received_total", 2).stop()
		p.expect("middle 2", "out 2")
		if files := filesIn(t, w.dir); len(files) != 1 {
			t.Errorf("beside the configuration: %v", slices.Collect(maps.Keys(files)))
		}
	})
}

func expectRefusal(t *testing.T, w *weir, words string) {
	t.Helper()
	process, err := testbed.Start(w.command("run"))
	check(t, err)
	if status := process.Wait(); status != 1 || !strings.Contains(process.Log.String(), words) {
		t.Errorf("exit status %d, want 1 and %q in: %s", status, words, &process.Log)
	}
}

func TestStartUpRefusals(t *testing.T) {
	t.Parallel()
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "3.1.1")+pairs)
	state := w.stateDir()
	if info, err := os.Stat(state); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the state directory is not private: %v, %v", info, err)
	}
	expectRefusal(t, w, "in use by another Weir")
	join(t, b.address).say("in/a precious")
	w.awaitMetric("held_messages", 1).stop()

	busy, err := net.Listen("tcp", w.http)
	check(t, err)
	expectRefusal(t, w, "cannot serve HTTP on "+w.http)
	check(t, busy.Close())

	editFile(t, filepath.Join(state, "state.log"), func(log []byte) []byte {
		return bytes.Replace(log, []byte("weir-state 3"), []byte("weir-state 4"), 1)
	})
	before := filesIn(t, state)
	expectRefusal(t, w, "newer Weir")
	if !maps.EqualFunc(before, filesIn(t, state), bytes.Equal) {
		t.Error("the files of a newer Weir were changed")
	}
}
