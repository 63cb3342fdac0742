package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
)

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
			r.expectNoDrops()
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
			r.say("in/quiet/retained7", "live", 1)
			r.pass(time.Second)
			taken := r.status().Pipelines[0].Received - before
			r.expect(taken == 2, "%s has taken %d, for one changed retained message and one live one", filter, taken)
		})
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
		r.retain("in/quiet/", 900, 1000)
		r.source.bandwidth = 60_000
		r.cutAll()
		r.stream(plain, 1, 4000, 5*time.Millisecond, 0)
		r.awaitDelivery(10*time.Second, everyReading)
		r.expectNoDrops()
	})
}

func TestAPeekLowersNoLiveMessageToQoS0(t *testing.T) {
	for _, filters := range []string{"in/#", "in/plain/#", "in/+/#", "in/plain/+", "'+/plain/+', in/+"} {
		s := withPipelines(fmt.Sprintf("[{name: p, from: [%s], retained: process, to: 'out/{topic}'}]", filters))
		s.settings.uplink = true
		script(t, s, func(r *run) {
			r.source.afterSubscribe = func() { r.expect(r.send(plain, 0, 1, 0).owed, "%s: a message comes at QoS 0", filters) }
			r.cutAll()
			r.pass(time.Second)
			r.expect(len(r.ledger.readings) > 0, "%s: Weir has not asked again", filters)
		})
	}
}

func TestReplaysThatOnlyAPeekMatchesHoldUpNoInput(t *testing.T) {
	for _, process := range []bool{false, true} {
		script(t, usualScenario(settings{kinds: []kind{plain, quiet}, uplink: true, processRetained: process}), func(r *run) {
			r.retain("in/quiet/deep/", 900, 1000)
			r.retain("in/quiet/", 1, 1)
			r.source.bandwidth = 60_000
			r.cutAll()
			r.stream(plain, 1, 8000, 5*time.Millisecond, 0)
			r.awaitDelivery(10*time.Second, everyReading)
			r.expectNoDrops()
			status := r.status()
			r.expect(status.Connections[0].Connects == 3, "%d logins", status.Connections[0].Connects)
			r.expect(!process || status.Pipelines[1].Received == 1, "the retained message is not taken")
		})
	}
}

func TestAMessageByWayOfAFormerFilterProvesNothing(t *testing.T) {
	const pipeline = "[{name: p, from: '%s', to: 'out/plain/{topic.2}'}]"
	for _, c := range []struct{ before, after, topic string }{{"in/plain/#", "in/plain/+", "in/plain/0"}, {"in/plain/+", "in/plain/#", "in/plain/0/deep"}} {
		for _, restart := range []bool{false, true} {
			script(t, withPipelines(fmt.Sprintf(pipeline, c.before)), func(r *run) {
				r.source.save()
				r.weir.settings.pipelines = fmt.Sprintf(pipeline, c.after)
				r.weir.reload()
				r.pass(time.Minute)
				r.source.rollBack()
				if restart {
					r.weir.end()
				}
				r.send(plain, 0, 1, 0)
				r.pass(10 * time.Second)
				r.say(c.topic, "later", 1)
				r.pass(time.Second)
				r.expect(r.status().Pipelines[0].Received == 2, "%+v: Weir is not subscribed", c)
			})
		}
	}
}

func TestRetainedMessagesThatWeirDoesWithoutAreWarnedOf(t *testing.T) {
	s := usualScenario(settings{kinds: []kind{plain, quiet}, uplink: true, processRetained: true})
	script(t, s, func(r *run) {
		r.retain("in/quiet/", 900, 1000)
		r.source.bandwidth = 60_000
		r.cutAll()
		r.pass(time.Minute)
		r.expectLog(`not all retained messages of "in/quiet/+"`)
	})
}

// retain has the source keep messages of a size, on numbered topics, without telling anybody.
func (r *run) retain(prefix string, count, size int) {
	for n := range count {
		kept := message.Message{Topic: fmt.Sprint(prefix, n), Payload: strings.Repeat("x", size)}
		r.source.retained = append(r.source.retained, message.Incoming{Message: kept})
	}
}

func TestABrokerThatClosesOnPeeksCostsFewConnections(t *testing.T) {
	s := usualScenario(settings{kinds: []kind{plain, press, alarm, count, trend}, trees: true})
	s.sourceHabits.strictFilters, s.sourceHabits.closesOnFilter = true, true
	script(t, s, func(r *run) {
		r.cutAll()
		r.pass(5 * time.Minute)
		r.expect(r.status().Connections[0].Connects <= 6, "%d logins", r.status().Connections[0].Connects)
	})
}

func TestAPeeksCopiesOvertakeNoQueuedMessage(t *testing.T) {
	s := usualScenario(settings{kinds: []kind{plain}})
	s.sourceHabits.deliversOverlaps, s.sourceHabits.window = true, 2
	script(t, s, func(r *run) {
		r.source.afterSubscribe = func() {
			r.source.afterSubscribe = nil
			delete(r.source.sessions[r.weir.session].subscriptions, "in/plain/#")
			for range 5 {
				r.send(plain, 0, 1, 0)
			}
			r.source.sessions[r.weir.session].subscriptions["in/plain/#"] = options{}
			for n := range byte(6) {
				r.send(plain, 0, n%2, 0)
			}
		}
		r.cutAll()
		r.pass(time.Second)
		r.checkOrder("in/plain/0", r.ledger.output["out/plain/0"])
		r.expect(len(r.ledger.readings) == 11 && !slices.ContainsFunc(r.ledger.readings, func(m *reading) bool { return m.delivered == 0 }), "not all have come out")
	})
}
