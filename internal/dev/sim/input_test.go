package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"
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
				r.expectNoDrops()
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
			r.expectNoDrops()
			r.expectLog("more has come at QoS 0 than Weir can keep")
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
					before := r.status().Connections[0].Connects
					r.stream(plain, 1, 30, time.Second/rate, 0)
					r.after(0, func() { flood(r) })
					r.stream(plain, 1, int(20*rate), time.Second/rate, 0)
					r.awaitDelivery(10*time.Second, everyReading)
					r.expectNoDrops()
					logins := r.status().Connections[0].Connects - before
					r.expect(logins <= 2, "%d logins", logins)
				})
			})
		}
	}
}

func TestAFloodThatSwallowsAllInFlightStallsNoInput(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.uplink, s.sourceHabits.queue = true, 1000 }), func(r *run) {
		r.stream(plain, 1, 3, 10*time.Millisecond, 0)
		r.source.bandwidth = 1 << 20
		for range 8000 {
			r.say("in/plain/noise", strings.Repeat("x", 1000), 0)
		}
		r.stream(plain, 1, 30, 0, 0)
		r.pass(5 * time.Second)
		r.stream(plain, 1, 1500, 5*time.Millisecond, 0)
		r.awaitDelivery(10*time.Second, everyReading)
		r.expectNoDrops()
	})
}

func TestAMessageThatAFloodHasSwallowedComesSoonAfter(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.uplink = true }), func(r *run) {
		r.stream(plain, 1, 3, 10*time.Millisecond, 0)
		r.source.bandwidth = 1 << 20
		for range 1500 {
			r.say("in/plain/noise", strings.Repeat("x", 1000), 0)
		}
		r.stream(plain, 1, 100, 100*time.Millisecond, 0)
		r.awaitDelivery(time.Second, everyReading)
	})
}

func TestABrokerThatAllowsFewIsProbedWithoutFillingItsQueue(t *testing.T) {
	script(t, passing(func(s *scenario) { s.sourceHabits = habits{window: 10, queue: 600} }), func(r *run) {
		r.stream(plain, 1, 200, 10*time.Millisecond, 0)
		r.stream(plain, 1, 10_000, 250*time.Microsecond, 0)
		r.awaitDelivery(time.Minute, everyReading)
		r.expectNoDrops()
	})
}
