package e2e

import (
	"fmt"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func TestTopNamesTheMachineThatFloods(t *testing.T) {
	b := startEmbedded(t, door{})
	w := startWeir(t, on(b.address, "3.1.1")+`pipelines:
  - {name: machines, from: plant, group_by: id, steps: [deadband: {}], to: out}
  - {name: all, from: door/#, except: door/back, group_by: [], to: "out/{topic}"}`)
	top, err := testbed.Start(w.command("top", "--for", "1h"))
	check(t, err)
	t.Cleanup(top.Kill)
	w.await("top", func() bool { return strings.Contains(top.Log.String(), "Counting") })

	site := join(t, b.address, "out/door/front")
	for n := range 60 {
		site.say(fmt.Sprintf(`plant {"id":%d}`, min(n%20, 2)))
	}
	site.say("plant nameless", "door/back open", "door/front open")
	site.expect("out/door/front open")
	w.stop()
	top.Wait()
	want := `{"pipeline":"machines","device":"2","in":54,"out":1,"bytes_in":432}
{"pipeline":"machines","device":"0","in":3,"out":1,"bytes_in":24}
{"pipeline":"machines","device":"1","in":3,"out":1,"bytes_in":24}
{"pipeline":"machines","device":"plant","in":1,"out":0,"bytes_in":8}
{"pipeline":"","device":"door/back","in":1,"out":0,"bytes_in":4}
{"pipeline":"all","device":"door/front","in":1,"out":1,"bytes_in":4}
`
	if got := top.Log.String(); got != "Counting for 1h.\n"+want+"weir: the daemon has stopped\n" {
		t.Errorf("top gives\n%s", got)
	}
}

func TestTopEndsAfterItsTime(t *testing.T) {
	w := startWeir(t, on(startEmbedded(t, door{}).address, "3.1.1")+passOn)
	const want = "warning: typo/# is taken by no pipeline, so the broker does not send it to the daemon\nCounting for 10ms.\n"
	if output, err := w.command("top", "--for", "10ms", "typo/#").CombinedOutput(); err != nil || string(output) != want {
		t.Errorf("top gives %q and %v", output, err)
	}
}
