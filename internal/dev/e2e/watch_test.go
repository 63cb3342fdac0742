package e2e

import (
	"slices"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func startWatching(w *weir, filter string) *testbed.Process {
	w.t.Helper()
	process, err := testbed.Start(w.command("watch", filter))
	check(w.t, err)
	w.t.Cleanup(process.Kill)
	w.await("watch to start", func() bool { return strings.Contains(process.Log.String(), "Watching") })
	return process
}

func TestWatchTellsEveryFateOfAMessage(t *testing.T) {
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "5")+"state: {dir: "+strings.Repeat("long", 40)+`}
pipelines:
  - {name: p, from: in/+, except: in/skip, group_by: id, steps: [{deadband: {field: v, change: 1}}, {window: {length: 2}}], to: out}
  - {name: unwatched, from: other, to: out}`)
	watcher, other := startWatching(w, "in/#"), startWatching(w, "elsewhere/#")
	join(t, b.address).say("other 1", `in/a {"id":1,"v":20}`, `in/a {"id":1,"v":20.25}`, "in/skip 1", `in/a {"v":0}`, `in/a {"id":1,"v":22}`)
	w.await("the last fate", func() bool { return strings.Contains(watcher.Log.String(), `"fate":"passed"`) })
	for _, want := range [][]string{
		{`\"v\":20}","pipeline":"p","fate":"held","step":"window","step_number":2`},
		{`"fate":"blocked","step":"deadband","step_number":1,"reason":`, "20.25"},
		{`"topic":"in/skip"`, `"fate":"untaken"`},
		{`"fate":"error"`, "id is missing"},
		{`\"v\":22}","pipeline":"p","fate":"passed"`},
	} {
		if !hasLineWith(watcher.Log.String(), want) {
			t.Errorf("no line has %q in\n%s", want, &watcher.Log)
		}
	}
	if status := watcher.Stop(); status != 0 || strings.Contains(watcher.Log.String(), "unwatched") {
		t.Errorf("exit status %d after\n%s", status, &watcher.Log)
	}
	w.stop()
	if status := other.Wait(); status != 1 || !hasLineWith(other.Log.String(), []string{"elsewhere/# is taken by no pipeline"}) {
		t.Errorf("exit status %d after\n%s", status, &other.Log)
	}
	if output, _ := w.command("watch").CombinedOutput(); !strings.Contains(string(output), "no daemon is running") {
		t.Errorf("without a daemon: %s", output)
	}
}

func TestWatchFiltersBothDirectionsAndNamesThem(t *testing.T) {
	devices, hub := startEmbedded(t, door{}), startEmbedded(t, door{})
	w := startWeir(t, on(devices.address, "5")+"output_"+on(hub.address, "5")+`pipelines:
  - {name: states, from: +/state, to: "{topic}"}
  - {name: commands, direction: down, from: +/set, to: "{topic}"}`)
	lamp, commands := startWatching(w, "lamp/#"), startWatching(w, "+/set")
	join(t, devices.address).say("lamp/state off")
	w.awaitMetric(`messages_received_total{pipeline="states"}`, 1)
	join(t, hub.address).say("pump/set on", "lamp/set on")
	for _, watcher := range []*testbed.Process{lamp, commands} {
		w.await("the command", func() bool { return hasLineWith(watcher.Log.String(), []string{"lamp/set", `"direction":"down"`}) })
	}
	if log := lamp.Log.String(); !hasLineWith(log, []string{"lamp/state", `"direction":"up"`}) || strings.Contains(log, "pump") {
		t.Errorf("lamp/# shows\n%s", log)
	}
	if log := commands.Log.String(); !strings.Contains(log, "pump/set") || strings.Contains(log, "lamp/state") || strings.Contains(log, "warning") {
		t.Errorf("+/set shows\n%s", log)
	}
}

func hasLineWith(text string, phrases []string) bool {
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) })
	})
}
