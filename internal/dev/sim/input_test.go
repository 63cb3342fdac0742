package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
)

const lastOfAMinute = "[{name: p, from: in/+/+, steps: [window: {time: 1m}], to: 'out/{topic}'}]"

func TestManyMessagesShareASync(t *testing.T) {
	for name, c := range map[string]struct {
		ackBatch  int
		gap       time.Duration
		atRandom  bool
		perSecond float64
	}{
		"10 a second":                      {gap: 100 * time.Millisecond, perSecond: 0.7},
		"10 a second, at random":           {gap: 100 * time.Millisecond, atRandom: true, perSecond: 2},
		"200 a second":                     {gap: 5 * time.Millisecond, perSecond: 13},
		"200 a second, with a large batch": {ackBatch: 1000, gap: 5 * time.Millisecond, perSecond: 0.7},
	} {
		t.Run(name, func(t *testing.T) {
			s := withPipelines(lastOfAMinute)
			s.settings.mqtt5, s.settings.ackBatch = true, c.ackBatch
			script(t, s, func(r *run) {
				const messages = 10_000
				start, before := r.now, r.weir.syncs
				for n := range messages {
					r.say(fmt.Sprint("in/a/", n%10), "x", 1)
					if c.atRandom {
						r.pass(time.Duration(r.dice.ExpFloat64() * float64(c.gap)))
					} else {
						r.pass(c.gap)
					}
				}
				rate := float64(r.weir.syncs-before) / (r.now - start).Seconds()
				r.expect(rate <= c.perSecond, "%.2f syncs a second", rate)
			})
		})
	}
}

func TestABrokerThatAllowsFewInFlightIsNotStarved(t *testing.T) {
	for _, c := range []struct {
		window, bytes int
		latency       time.Duration
	}{{1, 0, 0}, {1, 0, 400 * time.Millisecond}, {5, 0, 20 * time.Millisecond}, {10, 0, 0}, {20, 10_000, 20 * time.Millisecond}} {
		script(t, passing(func(s *scenario) {
			s.sourceHabits.window, s.sourceHabits.windowBytes, s.latency = c.window, c.bytes, c.latency
			s.settings.uplink = true
		}), func(r *run) {
			const messages, padding = 3000, 900
			r.stream(plain, 1, 3, time.Second, padding)
			r.stream(plain, 1, messages, 0, padding)
			inFlight := c.window
			if c.bytes > 0 {
				inFlight = c.bytes / 1100
			}
			ideal := time.Duration(messages/inFlight) * (2*c.latency + 2*r.scenario.syncTime)
			r.expect(r.await(ideal*5/4+time.Second, r.isDrained), "%+v takes more than a quarter longer than %v", c, ideal)
		})
	}
}

func TestABrokerThatComesToAllowFewerIsNotStarved(t *testing.T) {
	script(t, passing(func(*scenario) {}), func(r *run) {
		r.stream(plain, 1, 100, 0, 0)
		r.awaitDelivery(time.Second, everyReading)
		r.source.window = 2
		r.stream(plain, 1, 1000, 0, 0)
		r.awaitDelivery(5*time.Second, everyReading)
	})
}

func TestWaitingToAcknowledgeMakesNoBrokerDrop(t *testing.T) {
	for name, h := range map[string]habits{"a queue of 1,000": mosquitto(1000), "64 KiB unacknowledged": {dropsPast: 64 << 10}} {
		t.Run(name, func(t *testing.T) {
			script(t, passing(func(s *scenario) { s.sourceHabits = h }), func(r *run) {
				r.stream(plain, 1, 1500, 20*time.Millisecond, 1000)
				r.stream(plain, 1, 2000, 100*time.Microsecond, 1000)
				r.awaitDelivery(time.Minute, everyReading)
				r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has dropped messages")
			})
		})
	}
}

func TestACopyOnTheSameConnectionIsSkippedOnlyWhileItIsUnacknowledged(t *testing.T) {
	script(t, passing(func(s *scenario) { s.sourceHabits.resendsLive = 100 * time.Millisecond }), func(r *run) {
		r.send(plain, 0, 1, 0)
		r.pass(time.Second)
		r.expect(r.status().Skipped == 1 && r.ledger.readings[0].delivered == 1, "%d skipped, %d duplicates", r.status().Skipped, r.duplicates())
	})
}

func TestEqualPayloadsAreNoSuspectsOnceNothingCanBeResent(t *testing.T) {
	for name, interrupt := range map[string]func(*run){
		"a clean restart":       func(r *run) { r.weir.stop() },
		"a cut after the pings": func(r *run) { r.pass(time.Minute); r.cutAll() },
	} {
		t.Run(name, func(t *testing.T) {
			s := withPipelines("[{name: p, from: in/+/+, steps: [window: {length: 2}], to: 'out/{topic}'}]")
			s.sourceHabits.marksQueuedDup, s.sourceHabits.restartsIDs = true, true
			script(t, s, func(r *run) {
				r.stream(press, 1, 8, 10*time.Millisecond, 0)
				interrupt(r)
				r.stream(press, 1, 800, 10*time.Millisecond, 0)
				r.pass(time.Second)
				r.expect(len(r.ledger.output["out/in/press/0"]) == 404, "%d of 404 came out", len(r.ledger.output["out/in/press/0"]))
			})
		})
	}
}

func TestAPauseOnOneConnectionHoldsUpNoOutputAndKeepsQoS1(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		script(t, passing(func(s *scenario) {
			s.settings.login, s.settings.stateless, s.settings.outboxLimit, s.settings.maxRate = true, stateless, 8<<10, 100
			s.sourceHabits.window, s.scale.InputMemory = 0, inputMemory
		}), func(r *run) {
			for n := range 2000 {
				r.send(plain, n%2, byte(n%2), 1000)
				r.pass(time.Millisecond)
			}
			r.awaitDelivery(10*time.Minute, everyReading)
			r.expect(r.status().Shed > 0 && r.duplicates() == 0, "%d shed, %d duplicates", r.status().Shed, r.duplicates())
			r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has lost messages")
			r.expectLog("more has come at QoS 0 than Weir can keep")
		})
	}
}

func TestAReconnectAsksForNoFloodOfReplays(t *testing.T) {
	for _, process := range []bool{false, true} {
		s := usualScenario(settings{kinds: []kind{plain, quiet}, processRetained: process})
		s.retained, s.latency = 3000, 5*time.Millisecond
		script(t, s, func(r *run) {
			for range 5 {
				r.cutAll()
				r.stream(plain, 1, 2000, 5*time.Millisecond, 0)
			}
			r.awaitDelivery(time.Minute, everyReading)
			r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has dropped messages")
			r.expect(!process || r.status().Pipelines[1].Received == 3000, "%d retained messages are taken", r.status().Pipelines[1].Received)
		})
	}
}

func TestAFilterThatAKilledBrokerHasForgottenIsAskedForAgain(t *testing.T) {
	for _, mqtt5 := range []bool{false, true} {
		script(t, passing(func(s *scenario) { s.settings.mqtt5 = mqtt5 }), func(r *run) {
			r.source.save()
			r.weir.settings.kinds = []kind{plain, extra}
			r.weir.reload()
			r.pass(time.Minute)
			r.source.rollBack()
			r.pass(100 * time.Millisecond)
			r.expect(r.status().NotReady == "" && r.send(extra, 0, 1, 0).owed, "Weir says %q, or is not subscribed", r.status().NotReady)
		})
	}
}

func TestADeadLinkIsGivenUpWithinTwoKeepalives(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.mqtt5 = true }), func(r *run) {
		r.source.outages++
		for _, l := range r.weir.links {
			l.cut(false, false)
		}
		r.pass(time.Minute + time.Second)
		for _, c := range r.status().Connections {
			r.expect(!c.Connected && r.status().NotReady != "", "%s is still connected", c.Role)
		}
	})
}

func TestEveryFormOfFilterIsPeekedAtWithoutATrace(t *testing.T) {
	for _, filter := range []string{"in/quiet/+", "in/+/+", "+/quiet/+", "+/quiet/retained7", "in/+/retained7", "in/quiet/#", "in/#", "+/quiet/#"} {
		s := withPipelines(fmt.Sprintf("[{name: p, from: '%s', retained: process, to: 'out/plain/{topic.2}'}]", filter))
		s.retained, s.sourceHabits.deliversOverlaps, s.sourceHabits.keepsParents = 100, true, true
		script(t, s, func(r *run) {
			r.pass(time.Second)
			before := r.status().Pipelines[0].Received
			r.source.retained[7].Payload += " "
			r.cutAll()
			r.pass(time.Second)
			r.source.publish(message.Incoming{Message: message.Message{Topic: "in/quiet/retained7", Payload: "live"}, QoS: 1}, false)
			r.pass(time.Second)
			taken := r.status().Pipelines[0].Received - before
			r.expect(taken == 2, "%s has taken %d, for one changed retained message and one live one", filter, taken)
		})
	}
}

func TestAFloodOnASlowLinkStallsNoInput(t *testing.T) {
	floods := map[string]func(r *run){
		"of others at QoS 0": func(r *run) {
			for n := range time.Duration(15_000) {
				r.after(n*100*time.Microsecond, func() { r.say("in/quiet/x", "noise", 0) })
			}
		},
		"of replays": (*run).cutAll,
	}
	for name, flood := range floods {
		for _, rate := range []time.Duration{5, 200} {
			t.Run(fmt.Sprint(name, " beside ", int(rate), " a second"), func(t *testing.T) {
				s := usualScenario(settings{kinds: []kind{plain, quiet}, uplink: true, processRetained: name == "of replays"})
				s.retained = 3000
				script(t, s, func(r *run) {
					r.pass(time.Minute)
					r.source.bandwidth = 40_000
					r.stream(plain, 1, 30, time.Second/rate, 0)
					r.after(0, func() { flood(r) })
					r.stream(plain, 1, int(20*rate), time.Second/rate, 0)
					r.awaitDelivery(10*time.Second, everyReading)
					r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has dropped messages")
					r.expect(r.status().Connections[0].Connects <= 3, "%d logins", r.status().Connections[0].Connects)
				})
			})
		}
	}
}

func TestAKnownFloodIsNotAskedForWhileOtherInputFlows(t *testing.T) {
	s := usualScenario(settings{kinds: []kind{plain, quiet}})
	s.retained = 3000
	script(t, s, func(r *run) {
		r.pass(time.Minute)
		replayed := r.source.replayed
		r.weir.kill(false)
		r.stream(plain, 1, 100, 10*time.Second, 0)
		r.expect(r.status().NotReady == "" && r.source.replayed == replayed, "%d more replays, and Weir says %q", r.source.replayed-replayed, r.status().NotReady)
	})
}

func TestAPeekThatHoldsUpLiveInputIsCutShort(t *testing.T) {
	script(t, usualScenario(settings{kinds: []kind{plain, quiet}, uplink: true}), func(r *run) {
		for n := range 900 {
			kept := message.Message{Topic: fmt.Sprint("in/quiet/", n), Payload: strings.Repeat("x", 1000)}
			r.source.retained = append(r.source.retained, message.Incoming{Message: kept})
		}
		r.source.bandwidth = 60_000
		r.cutAll()
		r.stream(plain, 1, 4000, 5*time.Millisecond, 0)
		r.awaitDelivery(10*time.Second, everyReading)
		r.expect(!slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.excused }), "the broker has dropped messages")
	})
}
