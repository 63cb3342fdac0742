package e2e

import (
	"slices"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func TestWatchTellsEveryFateOfAMessage(t *testing.T) {
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "5")+"state: {dir: "+strings.Repeat("long", 40)+`}
pipelines:
  - {name: p, from: in/+, except: in/skip, group_by: id, steps: [{deadband: {field: v, change: 1}}, {window: {length: 2}}], to: out}
  - {name: unwatched, from: other, to: out}`)
	start := func(args ...string) *testbed.Process {
		process, err := testbed.Start(w.command(append([]string{"watch"}, args...)...))
		check(t, err)
		t.Cleanup(process.Kill)
		w.await("watch to start", func() bool { return strings.Contains(process.Log.String(), "Watching") })
		return process
	}
	watcher, other := start("in/#"), start("elsewhere/#")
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

func hasLineWith(text string, phrases []string) bool {
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) })
	})
}
