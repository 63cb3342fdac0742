package daemon

import (
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

func TestARefusedReloadTouchesNothing(t *testing.T) {
	r := newRig(t).start("", "window: {length: 2, select: all}")
	r.send("a")
	r.reload("broker.keepalive: 5s\npipelines: [{name: p, from: in, steps: [nonsense], to: out}]")
	r.send("b")
	r.expect("a", "b")
	if s := r.status(); !s.ReloadFailed || s.Connections[0].Connects != 1 {
		t.Errorf("status: %+v", s)
	}
}

func TestWhatWasHeldForARemovedOutputBrokerGoesNowhereElse(t *testing.T) {
	const after = "limits.outbox: 1KiB\npipelines: [{name: q, from: in, to: out}]"
	for name, change := range map[string]func(*rig){
		"reload":  func(r *rig) { r.reload(after) },
		"restart": func(r *rig) { r.stop(); r.run(after) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).start("output_broker.url: "+testbed.FreeAddress(), holdAll)
			r.send(strings.Repeat("x", 2000))
			r.awaitAcks(1)
			change(r)
			r.send("local")
			r.expect("local")
			if s := r.status(); s.Outboxes[1].Messages != 1 || len(s.Warnings) != 1 || !strings.Contains(r.log.String(), s.Warnings[0]) {
				t.Errorf("status: %+v", s)
			}
		})
	}
}
