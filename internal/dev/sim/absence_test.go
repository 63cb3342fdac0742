package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func processing(filter string) scenario {
	return withPipelines(fmt.Sprintf("[{name: p, from: %s, retained: process, to: out}, {name: live, from: %[1]s, to: live}]", filter))
}

var filtersOfADevice = []string{"in/a", "in/+", "in/#"}

func TestADeviceThatCameBackWhileWeirWasAwayIsOnline(t *testing.T) {
	for _, filter := range filtersOfADevice {
		overVersions(t, processing(filter), func(r *run) {
			r.whileStopped(func() { r.sayRetained("in/a", "Online", 0) })
			r.whileStopped(func() {
				r.sayRetained("in/a", "Offline", 1)
				r.sayRetained("in/a", "Online", 0)
			})
			r.whileStopped(func() {})
			r.expectOutput("out", "Online Offline Online")
			r.expectOutput("live", "Offline")
		})
	}
}

func TestUnderMQTT5AMessageThatIsNotRetainedBringsNoReplayBack(t *testing.T) {
	for _, filter := range filtersOfADevice {
		overVersions(t, processing(filter), func(r *run) {
			r.sayRetained("in/a", "A", 1)
			r.sayRetained("in/a", "A", 1)
			r.say("in/a", "B", 1)
			r.whileStopped(func() {})
			r.expectOutput("out", "A A B"+word(!r.weir.settings.mqtt5, " A"))
			r.expectOutput("live", "A A B")
		})
	}
}

func TestAChangeOfVersionLosesNoLiveRetainedMessage(t *testing.T) {
	for _, filter := range filtersOfADevice[1:] {
		script(t, processing(filter), func(r *run) {
			r.weir.settings.mqtt5 = true
			r.whileStopped(func() {})
			r.sayRetained("in/a", "A", 1)
			r.say("in/a", "B", 1)
			r.pass(time.Second)
			r.whileStopped(func() {})
			r.expectOutput("out", "A B")

			r.weir.settings.mqtt5 = false
			r.whileStopped(func() {
				r.sayRetained("in/a", "C", 1)
				r.sayRetained("in/a", "D", 1)
			})
			r.expect(strings.HasPrefix(strings.Join(r.ledger.others["live"], " "), "A B C D"), "live has had %q", r.ledger.others["live"])
			r.pass(time.Hour)
			clear(r.ledger.others)
			r.sayRetained("in/a", "E", 1)
			r.whileStopped(func() {})
			r.expectOutput("live", "E")
			r.expectOutput("out", "E")
		})
	}
}

func TestARetainedMessageThatAPauseHasDroppedIsAskedForAgain(t *testing.T) {
	s := withPipelines("[{name: p, from: in/+, retained: process, to: 'out/{topic}'}]")
	s.settings.uplink, s.settings.outboxLimit, s.scale.InputMemory = true, 1000, 1000
	overVersions(t, s, func(r *run) {
		end := r.uplink.goDown()
		for range 100 {
			r.say("in/flood", "x", 0)
			r.pass(time.Millisecond)
		}
		r.sayRetained("in/a", "Online", 0)
		r.pass(time.Second)
		end()
		r.pass(time.Minute)
		r.expectOutput("out/in/a", "Online")
	})
}

const closedByDefault = "[{name: p, from: in/#, steps: [gate: {topic: %s, default: closed}], to: out, blocked_to: blocked}]"

func withGate(control string) scenario { return withPipelines(fmt.Sprintf(closedByDefault, control)) }

func TestAGateThatIsAddedWithABacklogHearsWhatIsRetainedFirst(t *testing.T) {
	for _, control := range []string{"control", "in/control"} {
		for word, topic := range map[string]string{"open": "out", "closed": "blocked", "": "blocked"} {
			s := withPipelines("[{name: p, from: in/#, to: first}]")
			s.retained = 3000
			overVersions(t, s, func(r *run) {
				if word != "" {
					r.sayRetained(control, word, 1)
				}
				r.whileStopped(func() {
					r.weir.settings.pipelines = fmt.Sprintf(closedByDefault, control)
					r.sayNumbers("in/a", 1000) // which leaves no room for a replay
				})
				r.expectOutput(topic, numbers(1000))
			})
		}
	}
}

func TestAGateThatWasOpenedWhileWeirWasAwayPassesTheBacklog(t *testing.T) {
	overVersions(t, withGate("control"), func(r *run) {
		r.sayRetained("control", "open", 1)
		r.whileStopped(func() {
			r.sayRetained("control", "closed", 1)
			r.sayRetained("control", "open", 0)
			r.sayNumbers("in/a", 500)
		})
		r.expectOutput("out", numbers(500))
	})
}

func TestWordsInABacklogKeepTheirPlace(t *testing.T) {
	overVersions(t, withGate("control"), func(r *run) {
		r.sayRetained("control", "closed", 1)
		r.whileStopped(func() {
			for i, word := range []string{"open", "closed", "open", "closed"} {
				r.say("in/a", fmt.Sprint(i), 1)
				r.sayRetained("control", word, 1)
			}
			r.say("in/a", "4", 1)
		})
		r.expectOutput("out", "1 3")
		r.expectOutput("blocked", "0 2 4")
	})
}

func TestALiveWordOutlastsAnOlderRetainedOne(t *testing.T) {
	overVersions(t, withGate("control"), func(r *run) {
		r.sayRetained("control", "open", 1)
		r.say("control", "closed", 1)
		r.pass(time.Second)
		r.whileStopped(func() { r.say("in/a", "A", 1) })
		r.expectOutput("blocked", "A")
	})
}

func TestAControlTopicAmongThousandsOfRetainedOnesIsHeardAtTheFirstStart(t *testing.T) {
	s := withGate("in/quiet/zone")
	s.retained = 3000
	overVersions(t, s, func(r *run) {
		r.whileStopped(func() {
			r.source.forgetAll()
			r.weir.insertDisk(nil)
			r.sayRetained("in/quiet/zone", "open", 1)
		})
		r.say("in/a", "A", 1)
		r.pass(time.Second)
		r.expectOutput("out", "A")
	})
}

func TestAGateGoesByItsPositionIfItCannotWait(t *testing.T) {
	for reason, change := range map[string]func(r *run){
		"refuses the subscription": func(r *run) { r.source.strictFilters, r.source.filters = true, []string{"in/#"} },
		"limits.held":              func(r *run) { r.weir.settings.heldLimit = 2000 },
	} {
		overVersions(t, withGate("control"), func(r *run) {
			r.whileStopped(func() {
				change(r)
				r.sayNumbers("in/a", 500)
			})
			r.expectOutput("blocked", numbers(500))
			r.expectLog(`may be out of date  {"pipeline": "p", "topic": "control", "reason": "` + word(reason != "limits.held", "the broker ") + reason)
		})
	}
}

func TestWhatAnEditReleasesWaitsAtTheGateToo(t *testing.T) {
	const pipeline = "[{name: p, from: in, steps: [delay: %s, gate: {topic: control}], to: out, blocked_to: blocked}]"
	for word, topic := range map[string]string{"open": "out", "closed": "blocked"} {
		overVersions(t, withPipelines(fmt.Sprintf(pipeline, "1h")), func(r *run) {
			r.sayRetained("control", "closed", 1)
			r.say("in", "held", 1)
			r.whileStopped(func() {
				r.weir.settings.pipelines = fmt.Sprintf(pipeline, "0s")
				r.sayRetained("control", word, 0)
				r.say("in", "queued", 1)
			})
			r.expectOutput(topic, "held queued")
		})
	}
}

func TestAnEditedPipelineRetiresOnceItsGateIsSure(t *testing.T) {
	const pipeline = "[{name: p, from: in, steps: [window: {time: %s, select: all}, gate: {topic: control}], to: out}]"
	for word, want := range map[string]int{"open": 100, "closed": 0} {
		script(t, withPipelines(fmt.Sprintf(pipeline, "1h")), func(r *run) {
			r.sayRetained("control", "closed", 1)
			for range 100 {
				r.say("in", strings.Repeat("x", 100_000), 1)
			}
			r.pass(time.Second)
			r.watchTurns()
			r.whileStopped(func() {
				r.weir.settings.pipelines = fmt.Sprintf(pipeline, "2h")
				r.sayRetained("control", word, 0)
				r.after(500*time.Millisecond, func() { r.say("in", "live", 1) })
			})
			held := r.status().Pipelines[0].Held
			r.expect(len(r.ledger.others["out"]) == want && held == 1, "%d have come out, and %d are held", len(r.ledger.others["out"]), held)
		})
	}
}

func TestAGateWaitsForABrokerThatIsSlowToFindWhatItRetains(t *testing.T) {
	s := withGate("control")
	s.sourceHabits.replaysAfter = 100 * time.Millisecond
	overVersions(t, s, func(r *run) {
		r.whileStopped(func() {
			r.sayRetained("control", "open", 0)
			r.say("in/a", "A", 1)
		})
		r.expectOutput("out", "A")
	})
}

func TestALargeMessageDoesNotHideABacklog(t *testing.T) {
	s := withGate("control")
	s.sourceHabits.windowBytes = 3000
	overVersions(t, s, func(r *run) {
		r.whileStopped(func() {
			r.sayRetained("control", "open", 0)
			r.source.retained[0].QoS = 1 // so that its replay queues
			r.source.latency = 20 * time.Millisecond
			r.sayNumbers("in/a", 10)
			r.say("in/a", strings.Repeat("x", 20_000), 1)
			for range 100 {
				r.say("in/a", strings.Repeat("x", 1600), 1)
			}
		})
		r.expect(len(r.ledger.others["out"]) == 111, "%d have come out", len(r.ledger.others["out"]))
	})
}

func TestANewGateTakesThePositionOfAnotherOnItsTopic(t *testing.T) {
	const first = "{name: p, from: in/a, steps: [gate: {topic: control}], to: first}"
	script(t, withPipelines("["+first+"]"), func(r *run) {
		r.say("control", "closed", 1)
		r.pass(time.Second)
		r.reloadWith("[" + first + ", {name: q, from: in/b, steps: [gate: {topic: control}], to: out, blocked_to: blocked}]")
		r.say("in/b", "A", 1)
		r.pass(time.Second)
		r.expectOutput("blocked", "A")
	})
}

func TestAWordThatOvertakesAnotherInAPauseStillCounts(t *testing.T) {
	s := withPipelines(`
- {name: p, from: in/a, steps: [gate: {topic: control}], to: out}
- {name: state, from: control, retained: process, to: state}
- {name: flood, from: in/flood, to: flood}`)
	s.settings.uplink, s.settings.outboxLimit, s.sourceHabits.window5 = true, 1000, 20
	overVersions(t, s, func(r *run) {
		end := r.uplink.goDown()
		r.sayNumbers("in/flood", 100)
		r.pass(time.Second)
		r.sayRetained("control", "closed", 1)
		r.sayRetained("control", "open", 0)
		end()
		r.pass(time.Minute)
		r.say("in/a", "A", 1)
		r.pass(time.Second)
		r.expectOutput("out", "A")
		r.expectOutput("state", "open closed open")
	})
}

func TestAnOpenAtQoS0MayHaveBeenSaidBefore(t *testing.T) {
	overVersions(t, withGate("control"), func(r *run) {
		r.sayRetained("control", "closed", 1)
		r.whileStopped(func() {
			r.source.latency = 20 * time.Millisecond
			r.sayNumbers("in/a", 500)
			for n := range time.Duration(100) {
				r.after(n*30*time.Millisecond, func() { r.sayRetained("control", "open", 0) })
			}
			r.sayRetained("control", "open", 0)
		})
		r.expectOutput("out", numbers(500))
	})
}

func TestAWordAtQoS0DoesNotWaitForTheEndOfAPeek(t *testing.T) {
	for _, control := range []string{"control", "in/control"} {
		s := withPipelines(fmt.Sprintf("[{name: p, from: in/+, retained: process, steps: [gate: {topic: %s, default: closed}], to: out}]", control))
		script(t, s, func(r *run) {
			r.sayRetained(control, "closed", 1)
			r.pass(time.Second)
			r.source.afterSubscribe = func() {
				if _, peeks := r.source.sessions[r.weir.session].subscriptions["in/#"]; peeks {
					r.source.afterSubscribe = nil
					r.say("in/a", "before", 1)
					r.say(control, "open", 0)
					r.say("in/a", "after", 1)
				}
			}
			r.cutAll()
			r.pass(10 * time.Second)
			r.expectOutput("out", "after")
		})
	}
}

func TestABrokerThatRefusesPeeksMakesNoReconnectRepeatWhatIsRetained(t *testing.T) {
	s := usualScenario(settings{kinds: []kind{plain, quiet}, processRetained: true, mqtt5: true})
	s.retained, s.sourceHabits.strictFilters = 50, true
	script(t, s, func(r *run) {
		for range 3 {
			r.cutAll()
			r.pass(10 * time.Second)
		}
		r.sayRetained("in/quiet/retained0", "kept", 1)
		r.pass(time.Second)
		r.expect(r.status().Pipelines[1].Received == 51, "%d are taken, of 50 replays and one live message", r.status().Pipelines[1].Received)
	})
}

func TestAGateOnATopicThatWasProcessedAsksForItOnlyAFewTimes(t *testing.T) {
	const logging = "{name: log, from: control, retained: process, to: log}"
	s := withPipelines("[" + logging + "]")
	s.settings.mqtt5 = true
	script(t, s, func(r *run) {
		r.sayRetained("control", "open", 1)
		r.whileStopped(func() {
			r.weir.settings.pipelines = "[" + logging + ", {name: p, from: in, steps: [gate: {topic: control, default: closed}], to: out}]"
		})
		r.say("in", "A", 1)
		r.pass(time.Second)
		r.expectOutput("out", "A")
		r.expectOutput("log", "open")
	})
}
