package daemon

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/internal/daemon/admin"
)

func TestAStalledDiskFreezesNeitherTheStatusNorTheConnection(t *testing.T) {
	r := newRig(t)
	var stall sync.RWMutex
	r.disk.BeforeChange = func() {
		stall.RLock()
		defer stall.RUnlock()
	}
	r.start("broker.keepalive: 2s", "")
	stall.Lock()
	release := sync.OnceFunc(stall.Unlock)
	defer release()
	r.send("a")
	r.await("a stall of two keepalives", func() bool {
		lasted, _ := time.ParseDuration(strings.TrimPrefix(r.status().NotReady, "the disk has not answered for "))
		return lasted >= 4*time.Second
	})
	if r.acks.Load() > 0 {
		t.Error("a message is acknowledged, and not on the disk")
	}
	release()
	r.expect("a")
	r.send("b")
	r.awaitAcks(2)
	if c := r.status().Connections[0]; !c.Connected || c.Connects != 1 {
		t.Errorf("the subscriber is %+v", c)
	}
}

func TestNoticesAndErrorsReachTheLogAndTheStatus(t *testing.T) {
	r := newRig(t).run("pipelines: [{name: p, from: in, steps: [deadband: {field: celcius, change: 1}], to: 'out/{id}'}]")
	r.send(slices.Repeat([]string{`{"id":1,"celsius":20}`}, 150)...)
	r.send(`{"celsius":20}`)
	r.awaitAcks(151)
	status, log := r.status(), r.log.String()
	if len(status.Pipelines[0].Notices) != 1 || strings.Count(log, "celcius") != 1 || !strings.Contains(log, "celsius") {
		t.Errorf("notices: %+v; the log:\n%s", status.Pipelines[0].Notices, log)
	}
	if !slices.ContainsFunc(status.Faults, func(f admin.Fault) bool { return f.Cause == "missing_field" && strings.Contains(f.Text, "id") }) {
		t.Errorf("faults: %+v", status.Faults)
	}
}
