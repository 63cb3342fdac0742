package sim

import (
	"strings"
	"testing"
	"time"

	"weir/message"
)

// between has Weir between two Mosquittos under MQTT 5. Status is the uplink's.
func between(status, pipelines string) scenario {
	return usualScenario(settings{mqtt5: true, uplink: true, pipelines: pipelines, bridging: &bridging{status: status}})
}

// command has the consumer publish at the uplink.
func (r *run) command(topic, payload string, qos byte) {
	r.uplink.publish(message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: qos}, false)
}

// whileDown has a broker come back with its store after what happens meanwhile, and waits for Weir to find it.
func (r *run) whileDown(b *broker, meanwhile func()) {
	b.outage = refusing
	end := b.goDown()
	r.pass(time.Second)
	meanwhile()
	end()
	r.pass(15 * time.Second)
}

func (r *run) expectRetained(topic, want string) {
	got := retainedOn(r.uplink, topic)[topic]
	r.expect(got == want, "the uplink retains %q on %s, want %q", got, topic, want)
}

func (r *run) expectExpired(want uint64) {
	got := r.weir.status().Pipelines[0].Errors["expired"]
	r.expect(got == want, "%d are counted as expired, want %d", got, want)
}

func TestOutputThatHasWaitedTooLongExpires(t *testing.T) {
	const pipelines = "[{name: presses, from: in/+, to: 'out/{topic}', expire: 40s, urgent: {when: payload == 1, to: alarm}}]"
	script(t, between("", pipelines), func(r *run) {
		r.whileDown(r.uplink, func() {
			r.say("in/a", "1", 1)
			r.pass(time.Minute)
			r.expectExpired(1)
			r.say("in/a", "2", 1)
		})
		r.expectOutput("out/in/a", "2")
		r.expectOutput("alarm", "1")
	})
}

func TestOutputExpiresWhileWeirIsStopped(t *testing.T) {
	script(t, between("", "[{name: presses, from: in/+, to: 'out/{topic}', expire: 40s}]"), func(r *run) {
		r.uplink.outage = refusing
		end := r.uplink.goDown()
		r.say("in/a", "late", 1)
		r.pass(time.Second)
		r.whileStopped(func() { r.pass(time.Minute); end() })
		r.expectOutput("out/in/a", "")
		r.expectExpired(1)
	})
}

func TestADeadbandForgetsTheGroupWhoseOutputHasExpired(t *testing.T) {
	script(t, between("", "[{name: states, from: in/+, steps: [deadband: {}], to: 'out/{topic}', expire: 40s}]"), func(r *run) {
		r.say("in/b", "on", 1)
		r.pass(time.Second)
		r.whileDown(r.uplink, func() {
			r.say("in/a", "on", 1)
			r.pass(time.Minute)
		})
		r.say("in/a", "on", 1)
		r.say("in/b", "on", 1)
		r.pass(time.Second)
		r.expectOutput("out/in/a", "on")
		r.expectOutput("out/in/b", "on")
	})
}

func TestALateCommandExpiresByItsKind(t *testing.T) {
	for _, c := range []struct {
		name, keys string
		qos        byte
		expiry     time.Duration
		want       string
	}{
		{name: "at QoS 0", want: "fresh"},
		{name: "at QoS 0, with a longer expire", keys: "expire: 5m,", want: "stale fresh"},
		{name: "at QoS 1", qos: 1, want: "stale fresh"},
		{name: "at QoS 1, with expire", keys: "expire: 30s,", qos: 1, want: "fresh"},
		{name: "at QoS 1, with its own expiry", qos: 1, expiry: 30 * time.Second, want: "fresh"},
		{name: "in a pipeline with qos 0", keys: "qos: 0,", qos: 1, want: "fresh"},
	} {
		t.Run(c.name, func(t *testing.T) {
			script(t, between("", "[{name: commands, direction: down, from: cmd/+, "+c.keys+" to: '{topic}'}]"), func(r *run) {
				r.whileDown(r.source, func() {
					stale := message.Incoming{Message: message.Message{Topic: "cmd/a", Payload: "stale"}, QoS: c.qos}
					if c.expiry > 0 {
						stale.Properties = &message.Properties{Expires: r.weir.loop.Now().Add(c.expiry)}
					}
					r.uplink.publish(stale, false)
					r.pass(70 * time.Second)
					r.command("cmd/a", "fresh", c.qos)
				})
				r.expectOutput("cmd/a", c.want)
			})
		})
	}
}

func TestOnlyAPipelineWithQoS0TakesNoCommandFromWhileWeirWasAway(t *testing.T) {
	for _, lamps := range []string{"cmd/lamp", "cmd/+"} { // the second has the broker keep the garage's too
		pipelines := "[{name: garage, direction: down, from: cmd/garage, qos: 0, to: '{topic}'}, " +
			"{name: lamps, direction: down, from: " + lamps + ", fallback: true, to: '{topic}'}]"
		overVersions(t, between("", pipelines), func(r *run) {
			r.whileStopped(func() {
				r.command("cmd/garage", "stale", 1)
				r.command("cmd/lamp", "on", 1)
			})
			r.command("cmd/garage", "fresh", 1)
			r.pass(time.Second)
			r.expectOutput("cmd/garage", "fresh")
			r.expectOutput("cmd/lamp", "on")
		})
	}
}

func TestCommandsComeDownWhileInputIsPaused(t *testing.T) {
	s := between("", "[{name: up, from: in/+, to: 'out/{topic}'}, {name: commands, direction: down, from: cmd/+, to: '{topic}'}]")
	s.settings.outboxLimit = 4 << 10
	for _, s.settings.login = range []bool{false, true} {
		overVersions(t, s, func(r *run) {
			r.uplink.refuseWith(ignore, func(*message.Incoming) bool { return true })
			r.sayNumbers("in/a", 500)
			r.pass(2 * time.Second)
			r.expectLog("input has stopped")
			r.command("cmd/a", "stop", 1)
			r.pass(50 * time.Millisecond)
			r.expectOutput("cmd/a", "stop")
		})
	}
}

func TestADeadbandForgetsWhenItMayHaveMissedAReset(t *testing.T) {
	const pipelines = "[{name: states, from: in/+, steps: [deadband: {reset_on: birth}], to: 'out/{topic}'}, " +
		"{name: commands, direction: down, from: birth, to: '{topic}'}]"
	for name, event := range map[string]func(r *run){
		"a birth that comes down":   func(r *run) { r.command("birth", "online", 0) },
		"a birth at the source":     func(r *run) { r.say("birth", "online", 0) },
		"a start":                   func(r *run) { r.whileStopped(func() {}) },
		"a reconnect of the source": func(r *run) { r.whileDown(r.source, func() {}) },
		"a reconnect of the uplink": func(r *run) { r.whileDown(r.uplink, func() {}) },
	} {
		t.Run(name, func(t *testing.T) {
			overVersions(t, between("", pipelines), func(r *run) {
				for _, next := range []func(*run){func(*run) {}, event, func(*run) {}, func(*run) {}} {
					r.say("in/a", "on", 1)
					r.pass(3 * time.Second)
					next(r)
					r.pass(time.Second)
				}
				r.expectOutput("out/in/a", "on on")
			})
		})
	}
}

const keepingStates = "[{name: states, from: both/#, steps: [deadband: {}], retain: keep, to: '{topic}'}]"

func TestTheStatusSaysWhenWeirIsGone(t *testing.T) {
	script(t, between("weir/status", keepingStates), func(r *run) {
		r.expectRetained("weir/status", "online")
		r.whileStopped(func() { r.expectRetained("weir/status", "offline") })
		r.expectRetained("weir/status", "online")
		r.whileDown(r.source, func() {
			r.pass(time.Minute)
			r.expectRetained("weir/status", "online")
		})
		r.ending = true
		r.weir.kill(true)
		r.pass(time.Minute)
		r.expectRetained("weir/status", "offline")
	})
}

func TestABorrowedStatusShowsWhatWasLastSentOrThatItCannotKnow(t *testing.T) {
	script(t, between(borrowedStatus, keepingStates), func(r *run) {
		r.whileStopped(func() { r.expectRetained(hubStatus, gone) })
		r.expectRetained(hubStatus, "")
		r.sayRetained(hubStatus, "online", 1)
		r.pass(time.Second)
		r.whileStopped(func() { r.expectRetained(hubStatus, gone) })
		r.expectRetained(hubStatus, "online")
		r.whileDown(r.source, func() {
			r.pass(time.Second)
			r.expectRetained(hubStatus, gone)
		})
		r.expectRetained(hubStatus, "online")
	})
}

func TestAWillThatWasLeftUnderAFormerClientIDDoesNotStand(t *testing.T) {
	for _, pipelines := range []string{keepingStates, "[{name: up, from: in/+, to: 'out/{topic}'}]"} { // with a session to drain, and without
		script(t, between("weir/status", pipelines), func(r *run) {
			for _, l := range r.uplink.links {
				l.cut(false, false)
			}
			r.weir.settings.bridging = &bridging{status: "weir/status", clientID: "new"}
			r.reloadWith(pipelines)
			r.pass(2 * time.Minute)
			r.expectRetained("weir/status", "online")
		})
	}
}

func TestRetainedMessagesAreCarriedAgainOnlyToABrokerThatHasLostThem(t *testing.T) {
	const lamp = mirrored + "lamp"
	script(t, between("", keepingStates), func(r *run) {
		r.sayRetained(lamp, "on", 0)
		r.pass(time.Second)
		r.whileDown(r.uplink, func() {})
		r.whileDown(r.source, func() {})
		r.whileStopped(func() {})
		r.expectOutput(lamp, "on")
		r.whileDown(r.uplink, func() {
			r.uplink.forgetAll()
			r.bridge.loseStore()
		})
		r.expectOutput(lamp, "on on")
		r.expectRetained(lamp, "on")
	})
}

func TestACommandAtQoS0ThatTheBrokerHasKeptDoesNotRun(t *testing.T) {
	for _, keys := range []string{"", "qos: 0,"} {
		script(t, between("", "[{name: commands, direction: down, from: cmd/+, "+keys+" to: '{topic}'}]"), func(r *run) {
			r.uplink.keepsQoS0 = true
			r.whileStopped(func() { r.command("cmd/a", "stale", 0); r.pass(time.Hour) })
			r.pass(time.Second)
			r.command("cmd/a", "fresh", 0)
			r.pass(time.Second)
			r.expectOutput("cmd/a", "fresh")
			r.expectExpired(1)
		})
	}
}

func TestAStatusTopicThatIsGivenUpSaysOffline(t *testing.T) {
	script(t, between("old/status", "[{name: p, from: in, to: out}]"), func(r *run) {
		r.weir.settings.bridging.status = "new/status"
		r.reloadWith(r.weir.settings.pipelines)
		r.expectRetained("old/status", "offline")
		r.expectRetained("new/status", "online")
	})
}

func TestATopicThatIsNewlyBorrowedShowsWhatBelongsThere(t *testing.T) {
	script(t, between("", "[{name: p, from: both/#, to: '{topic}', retain: keep}]"), func(r *run) {
		r.sayRetained(hubStatus, "online", 1)
		r.pass(time.Second)
		r.weir.settings.bridging.status = borrowedStatus
		r.reloadWith(r.weir.settings.pipelines)
		r.expectRetained(hubStatus, "online")
	})
}

func TestOutputOnABorrowedTopicDoesNotHideThatTheOtherBrokerIsDown(t *testing.T) {
	script(t, between(borrowedStatus, "[{name: p, from: both/#, steps: [delay: 5s], to: '{topic}', retain: keep}]"), func(r *run) {
		r.sayRetained(hubStatus, "online", 1)
		r.pass(100 * time.Millisecond)
		r.whileDown(r.source, func() {
			r.pass(10 * time.Second)
			r.expectRetained(hubStatus, gone)
		})
	})
}

func TestARetainedCommandDoesNotRunAgainUnderKeep(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, to: '{topic}', retain: keep}]"), func(r *run) {
		r.whileStopped(func() {
			r.uplink.publish(message.Incoming{Message: message.Message{Topic: "cmd/a", Payload: "old"}, Retained: true}, false)
		})
		r.command("cmd/a", "new", 1)
		r.pass(time.Second)
		r.expectOutput("cmd/a", "new")
	})
}

func TestNothingKeepsAClearFromCrossing(t *testing.T) {
	for _, keys := range []string{"steps: [throttle: {interval: 1h}]", "group_by: id"} {
		script(t, between("", "[{name: p, from: in/+, "+keys+", to: '{topic}', retain: keep}]"), func(r *run) {
			r.sayRetained("in/a", `{"id":1}`, 1)
			r.pass(time.Second)
			r.expectRetained("in/a", `{"id":1}`)
			r.sayRetained("in/a", "", 1)
			r.pass(time.Second)
			r.expectRetained("in/a", "")
		})
	}
}

func TestACleanStopKeepsAWaitingCommandAtQoS0AndACrashDropsIt(t *testing.T) {
	for crashes, want := range map[bool]string{false: "OPEN", true: ""} {
		script(t, between("", "[{name: commands, direction: down, from: cmd/+, to: '{topic}'}]"), func(r *run) {
			r.whileDown(r.source, func() {
				r.command("cmd/a", "OPEN", 0)
				r.pass(3 * time.Second)
				if crashes {
					r.weir.die()
					r.pass(10 * time.Second)
				} else {
					r.whileStopped(func() {})
				}
			})
			r.expectOutput("cmd/a", want)
		})
	}
}

func TestACommandAtQoS0ExpiresWhileAFullDiskHoldsItUp(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, to: '{topic}'}]"), func(r *run) {
		r.weir.setDiskFull(true)
		r.command("cmd/filler", strings.Repeat("x", 100_000), 1)
		r.pass(time.Second)
		r.command("cmd/a", "stale", 0)
		r.pass(70 * time.Second)
		r.weir.setDiskFull(false)
		r.pass(10 * time.Second)
		r.expectOutput("cmd/a", "")
		r.expectExpired(1)
	})
}

func TestACommandAtQoS0IsNotReleasedTwiceOnAFullDisk(t *testing.T) {
	script(t, between("", "[{name: commands, direction: down, from: cmd/+, steps: [delay: 5s], to: '{topic}'}]"), func(r *run) {
		r.command("cmd/a", strings.Repeat("x", 100_000), 0)
		r.pass(3 * time.Second)
		r.weir.setDiskFull(true)
		r.pass(5 * time.Second)
		r.weir.die()
		r.weir.setDiskFull(false)
		r.pass(20 * time.Second)
		r.expect(len(r.ledger.others["cmd/a"]) <= 1, "it has run twice")
	})
}

func TestWhatALocalPipelineHoldsStaysLocalWhenAnUplinkIsAdded(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in, steps: [delay: 1h], to: out, retain: true}]"), func(r *run) {
		r.say("in", "held", 1)
		r.pass(time.Second)
		r.weir.settings.uplink = true
		r.reloadWith("[{name: p, direction: local, from: in, steps: [delay: 1h], to: out, retain: true}]")
		r.expectRetained("out", "")
		r.expect(retainedOn(r.source, "out")["out"] == "held", "it has not come out on broker")
	})
}
