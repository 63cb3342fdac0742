package mqttio

import (
	"strings"
	"testing"
	"time"
)

func TestANewPlanSubscribesOnlyToWhatIsNew(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.start("a/#", "b")
		r.expectRequests("+a/#", "+b")
		r.client.Subscriber.Subscribe(planOf("a/#", "b"), nil)
		r.expectRequests()
		r.client.Subscriber.Subscribe(planOf("a/#", "a/b", "c"), nil)
		r.expectRequests("+c", "-b")
		r.client.Subscriber.Subscribe(planOf("a/#", "a/gate!", "c"), []string{"a/gate"})
		r.expectRequests("+a/gate", "-a/gate")
		r.client.Subscriber.Subscribe(planOf("a/#", "a/+/state!", "c"), []string{"a/+/state"})
		r.expectRequests("+a/#")
	})
}

func TestAResumedSessionIsSubscribedAgainOnlyWhereItIsQuietOrRetainedMessagesMatter(t *testing.T) {
	withRig(t, false, func(r *rig) {
		r.start("busy/#", "busy/gate!", "quiet")
		r.expectRequests("+busy/#", "+quiet")
		r.reconnect()
		r.deliver(publish{topic: "busy/1"})
		r.expectRequests("+busy/gate", "+quiet", "-busy/gate")
	})
}

func TestTheAnswerToAReminderIsMarked(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.onSubscribe = func(string) answer {
			r.send(publish{topic: "gate", payload: "open", retain: true})
			return accept
		}
		r.start("gate!")
		r.expectRequests("+gate")
		r.client.Subscriber.Remind("gate")
		r.expectRequests("+gate")
		r.reconnect()
		r.expectRequests("+gate")
		var reminders []bool
		for _, d := range r.taken {
			reminders = append(reminders, d.Reminder)
		}
		expectEqual(r.t, "reminders", reminders, []bool{false, true, false})
	})
}

func TestARefusedWideFilterGivesWayToTheConfiguredOnes(t *testing.T) {
	for _, refusal := range []answer{0x80, hangUp} {
		overVersions(t, func(r *rig) {
			r.onSubscribe = func(filter string) answer {
				if filter == "site/+/+" || filter == "secret" {
					return refusal
				}
				return accept
			}
			r.start("site/+/temp", "site/a/+", "secret", "other")
			r.await(20*time.Second, "settled subscriber", r.client.Subscriber.Settled)
			expectEqual(r.t, "granted", r.client.Subscriber.TakeSession().Granted, []string{"other", "site/+/temp", "site/a/+"})
			if s := r.client.Status(); !strings.Contains(s.Problem, `"secret"`) || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "taken twice") {
				r.t.Errorf("status: %+v", s)
			}
			r.do(func() { r.onSubscribe = nil })
			r.await(time.Minute, "recovery", func() bool { return r.client.Status().Problem == "" })
		})
	}
}

func TestAnUnsupportedShareStopsNoOtherFilter(t *testing.T) {
	withRig(t, true, func(r *rig) {
		r.properties = "\x2a\x00"
		r.start("$share/g/a", "b")
		if r.expectRequests("+b"); !strings.Contains(r.client.Status().Problem, "$share/g/a") {
			t.Errorf("status: %+v", r.client.Status())
		}
	})
}

func TestWhatWeakensASessionIsCountedAndSaid(t *testing.T) {
	withRig(t, true, func(r *rig) {
		r.properties, r.onSubscribe = "\x11\x00\x00\x0e\x10", func(string) answer { return 0 }
		r.start("a")
		r.expectRequests("+a")
		r.do(func() { r.sessions = 0 })
		r.reconnect()
		r.expectRequests("+a")
		s := r.client.Status()
		expectEqual(t, "lost, shortened and QoS 0", []uint64{s.Troubles[SessionLost], s.Troubles[SessionShortened], s.Troubles[GrantedQoS0]}, []uint64{1, 2, 2})
		for _, words := range []string{"lost Weir's session", "to 1h0m0s", `QoS 0 for "a"`} {
			if !strings.Contains(r.log(), words) || !strings.Contains(strings.Join(s.Warnings, "\n"), words) {
				t.Errorf("%q is missing from the log or from %q", words, s.Warnings)
			}
		}
	})
}
