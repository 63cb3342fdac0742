package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/mqttio"
	"weir/mqttio/packet"
)

var refusals = map[string]verdict{"ignoring": ignore, "closing": hangUp, "not authorized": verdict(packet.NotAuthorized), "quota exceeded": 0x97}

// overRefusals plays a script for each way to say no, on the connection of an output_broker.
func overRefusals(t *testing.T, change func(*scenario), play func(r *run, v verdict)) {
	for name, v := range refusals {
		t.Run(name, func(t *testing.T) {
			script(t, passing(func(s *scenario) {
				s.settings.mqtt5, s.settings.uplink, s.latency, s.uplinkHabits.limits = true, true, 20*time.Millisecond, packet.Welcome{}
				change(s)
			}), func(r *run) { play(r, v) })
		})
	}
}

func (r *run) rejected() []string {
	return slices.Collect(strings.Lines(string(r.weir.disk.File("rejected.jsonl"))))
}

func TestOnlyItsOwnTopicWaitsBehindAMessageThatIsNotTaken(t *testing.T) {
	for _, size := range []struct{ answered, unanswered int }{{1, 1}, {12, 12}, {1000, 30}} {
		overRefusals(t, func(*scenario) {}, func(r *run, v verdict) {
			topics, extra := size.answered, time.Duration(0)
			if v < 0 {
				topics, extra = size.unanswered, time.Duration(size.unanswered-1)*perParkedTopic
			}
			allow := r.uplink.refuseWith(v, func(m *message.Incoming) bool { return m.Topic != "out/plain/0" })
			r.stream(plain, topics+1, 3*(topics+1), 0, 0)
			r.awaitDelivery(othersFlow+extra, onDevice(0))
			r.pass(12 * time.Minute)
			r.send(plain, 0, 1, 0)
			r.awaitDelivery(10*time.Second, onDevice(0))
			r.expect(r.waitingOutput() >= 3*topics, "%d messages wait", r.waitingOutput())
			r.expect(r.status().NotReady == "" || v == hangUp, "Weir says %q", r.status().NotReady)
			r.expectLog(fmt.Sprintf(`"topic": "out/plain/%d"`, min(topics, 12)))
			r.inject(fault{name: "power cut", begin: func(r *run) func() { r.weir.kill(true); return nil }}, 0)
			r.pass(time.Minute + extra)
			allow()
			r.awaitDelivery(parkedLeave, everyReading)
			r.expect(r.await(time.Minute, r.isDrained), "output is left")
			r.checkOutput()
			r.expect(len(r.rejected()) == 0, "%d are set aside", len(r.rejected()))
		})
	}
}

func TestAnOverloadOfAnyLengthSetsNothingAside(t *testing.T) {
	for _, length := range []time.Duration{15 * time.Second, time.Hour} {
		overRefusals(t, func(s *scenario) { s.settings.outboxLimit = 20 << 10 }, func(r *run, v verdict) {
			r.stream(plain, 5, 10, 100*time.Millisecond, 0)
			r.after(length, r.uplink.refuseWith(v, func(*message.Incoming) bool { return true }))
			r.stream(plain, 5, 100, length/100, 0)
			r.awaitDelivery(parkedLeave, everyReading)
			r.expect(len(r.rejected()) == 0, "%d are set aside", len(r.rejected()))
		})
	}
}

func TestABrokerThatTakes100ASecondGetsEverythingAtAboutThatRate(t *testing.T) {
	for _, topics := range []int{1, 100} {
		overRefusals(t, func(*scenario) {}, func(r *run, v verdict) {
			const messages = 10_000
			r.uplink.refuseWith(v, r.quota(100, func(*message.Incoming) int { return 1 }))
			r.stream(plain, topics, messages, 0, 0)
			r.awaitDelivery(2*messages/100*time.Second, everyReading)
			r.expect(len(r.rejected()) == 0 && r.duplicates() < messages/3, "%d are set aside, and %d came twice", len(r.rejected()), r.duplicates())
		})
	}
}

func TestAMessageThatTheBrokerCallsWrongIsSetAsideAtOnce(t *testing.T) {
	for _, code := range []packet.Code{packet.TopicInvalid, packet.TooLarge, packet.PayloadInvalid} {
		script(t, passing(func(s *scenario) { s.settings.mqtt5 = true }), func(r *run) {
			r.source.refuseWith(verdict(code), func(m *message.Incoming) bool { return serialOf(&m.Message) == 2 })
			r.stream(plain, 1, 3, 0, 0)
			r.pass(time.Second)
			r.expect(len(r.rejected()) == 1 && r.ledger.readings[2].delivered == 1 && r.waitingOutput() == 0, "rejected.jsonl has %q", r.rejected())
			r.expectLog(packet.Reason{Code: code}.String())
		})
	}
}

func TestAMessageIsSetAsideAfterTenMinutesAndThreeLaterOnes(t *testing.T) {
	overRefusals(t, func(*scenario) {}, func(r *run, v verdict) {
		r.uplink.refuseWith(v, func(m *message.Incoming) bool { return serialOf(&m.Message) == 1 })
		r.stream(plain, 1, 3, 10*time.Second, 0)
		r.ledger.readings[0].tooLarge = true
		r.pass(9 * time.Minute)
		r.expect(r.ledger.readings[2].delivered == 0, "a later message has gone ahead too soon")
		r.pass(time.Hour)
		r.expect(len(r.rejected()) == 0, "it is set aside after only two later messages")
		r.send(plain, 0, 1, 0)
		r.expect(r.await(parkedLeave, r.isDrained) && len(r.rejected()) == 1, "%d wait, and %d are set aside", r.waitingOutput(), len(r.rejected()))
		r.checkOutput()
	})
}

func TestTopicsThatAreNeverTakenFillOnlyHalfOfTheOutbox(t *testing.T) {
	const limit = 1 << 20
	overRefusals(t, func(s *scenario) { s.settings.outboxLimit = limit }, func(r *run, v verdict) {
		r.uplink.refuseWith(v, func(m *message.Incoming) bool { return m.Topic != "out/plain/0" })
		r.stream(plain, 3, 1170, 500*time.Millisecond, 600)
		r.expect(len(r.rejected()) == 0 && r.status().Outboxes[1].Bytes > limit/2, "%d are set aside within ten minutes", len(r.rejected()))
		r.stream(plain, 3, 3000, 500*time.Millisecond, 600)
		kept, status := r.rejected(), r.status()
		r.expect(status.Pauses == 0 && status.Outboxes[1].Bytes < limit*51/100 && status.Outboxes[1].Bytes > limit*49/100, "the outbox holds %d bytes", status.Outboxes[1].Bytes)
		r.expect(strings.Contains(kept[0], `\"n\":2,`) && uint64(len(kept)) == status.Pipelines[0].ErrorCount(), "of %d set aside, the first is %.100s", len(kept), kept[0])
	})
}

func TestABrokerThatClosesOnATopicAtQoS0StopsNoOther(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.plainQoS, s.settings.kinds = "0", []kind{plain, press} }), func(r *run) {
		r.source.refuseWith(hangUp, func(m *message.Incoming) bool { return m.Topic == "out/plain/0" })
		for range 500 {
			r.send(plain, 0, 1, 0)
			r.send(press, 1, 1, 0)
		}
		r.awaitDelivery(othersFlow, onDevice(1))
	})
}

func TestNothingOvertakesAnUnfinishedPublishAtQoS2(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.mqtt5, s.settings.uplink, s.settings.plainQoS = true, true, "2" }), func(r *run) {
		up := r.uplink.goDown()
		r.stream(plain, 1, 50, time.Millisecond, 0)
		r.weir.settings.plainQoS = "1"
		r.weir.reload()
		r.stream(plain, 1, 50, time.Millisecond, 0)
		up()
		r.awaitDelivery(time.Minute, everyReading)
		r.checkOutput()
	})
}

func TestABrokerThatTakesOnlyQoS0IsWarnedOfAndCounted(t *testing.T) {
	script(t, passing(func(s *scenario) {
		s.settings.mqtt5, s.settings.uplink, s.uplinkHabits.limits.NoQoS1 = true, true, true
	}), func(r *run) {
		r.stream(plain, 1, 1000, 0, 0)
		r.awaitDelivery(time.Second, everyReading)
		r.expectLog("takes only QoS 0")
		r.expect(r.status().Connections[1].Troubles[mqttio.GrantedQoS0] == 1, "it is not counted")
	})
}

func TestABacklogDrainsQuicklyOverALongLinkAndUrgentOutputOvertakesIt(t *testing.T) {
	script(t, passing(func(s *scenario) {
		s.settings.uplink, s.settings.kinds = true, []kind{plain, alarm}
	}), func(r *run) {
		up := r.uplink.goDown()
		r.stream(plain, 10, 20_000, 0, 0)
		r.pass(time.Minute)
		r.uplink.latency = 50 * time.Millisecond
		up()
		r.await(time.Minute, func() bool { return r.ledger.readings[5000].delivered > 0 })
		urgent := r.send(alarm, 0, 1, 0)
		r.pass(200 * time.Millisecond)
		r.expect(urgent.deliveredUrgently == 1, "the alarm waits behind the backlog")
		r.awaitDelivery(7*time.Second, everyReading)
	})
}

func TestMaxRateIsKeptAndReached(t *testing.T) {
	for _, rate := range []int{2, 5000} {
		script(t, passing(func(s *scenario) { s.settings.maxRate = rate }), func(r *run) {
			r.stream(plain, 1, 4*rate+1, 0, 0)
			r.awaitDelivery(time.Minute, everyReading)
			took := r.ledger.readings[4*rate].deliveredAt - r.ledger.readings[0].deliveredAt
			r.expect(took > 3990*time.Millisecond && took < 4100*time.Millisecond, "4 s of messages at %d a second take %v", rate, took)
		})
	}
}

func TestALargeMessageGetsThroughASlowLink(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.uplink, s.settings.keepAlive = true, 5*time.Second }), func(r *run) {
		r.uplink.bandwidth = 5 << 10
		r.send(plain, 0, 1, 500_000)
		r.send(plain, 0, 1, 0)
		r.awaitDelivery(10*time.Minute, everyReading)
		r.expect(!strings.Contains(r.weir.log.String(), "does not take"), "the link's slowness is taken for a refusal")
	})
}

func TestABrokerThatAnswersVeryLateGetsEverything(t *testing.T) {
	for _, receiveMaximum := range []int{0, 1} {
		script(t, passing(func(s *scenario) {
			s.settings.mqtt5, s.sourceHabits.answersAfter, s.sourceHabits.limits.ReceiveMaximum = true, 25*time.Second, receiveMaximum
		}), func(r *run) {
			r.stream(plain, 2, 20, 0, 0)
			r.expect(r.await(20*time.Minute, r.isDrained), "%d still wait", r.waitingOutput())
		})
	}
}

func TestOneCutCostsNoTimeAndSlowsNothing(t *testing.T) {
	script(t, passing(func(s *scenario) { s.latency = 5 * time.Millisecond }), func(r *run) {
		r.pass(time.Minute)
		r.stream(plain, 1, 500, time.Millisecond, 0)
		r.cutAll()
		r.stream(plain, 1, 500, time.Millisecond, 0)
		r.awaitDelivery(300*time.Millisecond, everyReading)
	})
}

// chained is a window that closes, all at once, into a second pipeline.
func chained(count int, second string) scenario {
	return withPipelines(fmt.Sprintf(`[{name: first, from: in/plain/+, steps: [window: {length: %d, select: all}], to: 'mid/plain/{topic.2}'},
  {name: second, from: mid/plain/+, %s}, {name: other, from: in/press/+, to: 'out/press/{topic.2}'}]`, count, second))
}

func TestChainedOutputFitsAStockQueueEvenAsItMultipliesInAFullOutbox(t *testing.T) {
	const count = 6000
	s := chained(count, "to: ['out/plain/{topic.2}', copy/1, copy/2]")
	s.settings.outboxLimit = 64 << 10
	script(t, s, func(r *run) {
		r.stream(plain, 1, count, time.Millisecond, 0)
		r.stream(press, 1, 50, 10*time.Millisecond, 0)
		r.awaitDelivery(time.Minute, everyReading)
		r.expect(r.status().Pauses > 0, "input never paused")
		r.expectNoDrops()
	})
}

func TestAFloodBesideChainedOutputLeavesTheOutboxBounded(t *testing.T) {
	const count, limit = 3000, 64 << 10
	s := chained(count, "steps: [window: {time: 1h}], to: end")
	s.settings.outboxLimit, s.settings.maxRate, s.sourceHabits.queue = limit, 1000, 0
	script(t, s, func(r *run) {
		r.stream(plain, 1, count, 0, 0)
		r.await(time.Minute, func() bool { return r.waitingOutput() > 0 && r.status().Pipelines[0].Held == 0 })
		closed := r.status().Outboxes[0].Bytes
		r.stream(press, 1, 20_000, 0, 0)
		r.expect(r.await(5*time.Minute, func() bool {
			r.expect(r.status().Outboxes[0].Bytes <= closed+2*limit, "the outbox holds %d bytes, of which the close was %d", r.status().Outboxes[0].Bytes, closed)
			return r.isDrained()
		}), "it does not drain")
	})
}

func TestChainedOutputThatNeverComesBackStillLeaves(t *testing.T) {
	const count = 10_000
	s := chained(count, "to: end")
	s.sourceHabits.hides, s.sourceHabits.queue = "mid/", 0
	script(t, s, func(r *run) {
		r.stream(plain, 1, count, 0, 0)
		r.stream(press, 1, 2000, 10*time.Millisecond, 0)
		r.expect(r.await(time.Second, r.isDrained), "%d still wait", r.waitingOutput())
	})
}

func TestAStopWithoutStateCarriesEveryChainedMessageToTheEnd(t *testing.T) {
	for _, login := range []bool{false, true} {
		s := usualScenario(settings{kinds: []kind{chain}, chainHold: "delay: 1s", stateless: true, maxRate: 200, login: login})
		script(t, s, func(r *run) {
			r.stream(chain, 1, 1000, 2*time.Millisecond, 0)
			r.finish()
			r.expect(r.ledger.missing(everyReading) == nil && r.duplicates() == 0, "%v is lost, or %d came twice", r.ledger.missing(everyReading), r.duplicates())
		})
	}
}

func TestUnderMaxRateParkedTopicsAndOthersTakeTurns(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.mqtt5, s.settings.maxRate = true, 20 }), func(r *run) {
		allow := r.source.refuseWith(verdict(packet.NotAuthorized), func(m *message.Incoming) bool { return m.Topic == "out/plain/1" })
		r.stream(plain, 2, 10, time.Second, 0)
		r.stream(plain, 1, 10_000, 0, 0)
		allow()
		r.awaitDelivery(parkedLeave, onDevice(1))
	})
}
