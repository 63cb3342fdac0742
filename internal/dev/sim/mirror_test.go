package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWhatChangedInAnAbsenceIsCarriedOverASlowLink(t *testing.T) {
	const count = 600
	script(t, between("", "[{name: p, from: in/#, to: '{topic}', retain: keep}]"), func(r *run) {
		for n := range count {
			r.sayRetained(fmt.Sprint("in/", n), strings.Repeat("x", 600), 0)
			r.pass(time.Millisecond)
		}
		r.pass(time.Second)
		r.source.bandwidth = 50_000
		r.whileStopped(func() { r.sayRetained(fmt.Sprint("in/", count-1), "new", 0) })
		r.pass(time.Minute)
		r.expectRetained(fmt.Sprint("in/", count-1), "new")
	})
}

func TestANewDestinationGetsAllThatIsRetained(t *testing.T) {
	s := between("", "[{name: p, from: in/#, to: 'out/{topic}', retain: keep}]")
	s.settings.uplink = false
	script(t, s, func(r *run) {
		r.sayRetained("in/a", "on", 1)
		r.pass(time.Second)
		r.weir.settings.uplink = true
		r.reloadWith(s.settings.pipelines)
		r.expectRetained("out/in/a", "on")

		r.weir.settings.uplink = false
		r.reloadWith(s.settings.pipelines)
		r.sayRetained("in/a", "off", 1)
		r.pass(time.Second)
		r.weir.settings.uplink = true
		r.reloadWith(s.settings.pipelines)
		r.expectRetained("out/in/a", "off")
	})
}

func TestAClearDoesNotExpireAndAnExpiredStateIsCarriedAtTheNextStart(t *testing.T) {
	script(t, between("", "[{name: p, from: in/#, to: '{topic}', retain: keep, expire: 2s}]"), func(r *run) {
		r.sayRetained("in/a", "old", 1)
		r.sayRetained("in/b", "old", 1)
		r.pass(time.Second)
		r.whileDown(r.uplink, func() {
			r.sayRetained("in/a", "new", 1)
			r.sayRetained("in/b", "", 1)
			r.pass(time.Minute)
		})
		r.expectRetained("in/b", "")
		r.whileStopped(func() {})
		r.expectRetained("in/a", "new")
	})
}

func TestAValueThatReturnsAfterAClearPassesWhateverItsGroup(t *testing.T) {
	script(t, between("", "[{name: p, from: in/+, group_by: id, steps: [deadband: {}], to: '{topic}', retain: keep}]"), func(r *run) {
		for _, payload := range []string{`{"id":1}`, "", `{"id":1}`} {
			r.sayRetained("in/a", payload, 1)
			r.pass(time.Second)
			r.expectRetained("in/a", payload)
		}
	})
}

func TestABorrowedTopicIsGivenBackAsThePipelineLeftIt(t *testing.T) {
	for _, edit := range []func(*run){func(r *run) { r.weir.reload() }, func(r *run) { r.whileStopped(func() {}) }} {
		script(t, between(borrowedStatus, "[{name: p, from: both/#, to: '{topic}', retain: keep}]"), func(r *run) {
			r.sayRetained(hubStatus, "online", 1)
			r.pass(time.Second)
			r.weir.settings.bridging.status = ""
			edit(r)
			r.pass(10 * time.Second)
			r.expectRetained(hubStatus, "online")
		})
	}
}

func TestTheStatusSaysOfflineWhileANewLoginIsRefused(t *testing.T) {
	script(t, between("weir/status", "[{name: p, from: in, to: out}]"), func(r *run) {
		r.uplink.banned, r.weir.settings.bridging.clientID = "wrong", "wrong"
		r.reloadWith(r.weir.settings.pipelines)
		r.expectRetained("weir/status", "offline")
	})
}
