package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/mqttio/packet"
)

var reasonFor = map[verdict]string{ignore: "does not answer", hangUp: "closes the connection", verdict(packet.NotAuthorized): "not authorized"}

func overUplink() scenario {
	return passing(func(s *scenario) { s.settings.uplink, s.settings.mqtt5 = true, true })
}

func TestWeirIsNotReadyWhileABrokerTakesNothing(t *testing.T) {
	for v, reason := range reasonFor {
		script(t, overUplink(), func(r *run) {
			r.stream(plain, 1, 3, time.Second, 0)
			allow := r.uplink.refuseWith(v, func(*message.Incoming) bool { return true })
			r.stream(plain, 2, 25, time.Second, 0)
			r.expect(!strings.Contains(r.status().NotReady, "taken nothing"), "too soon: %q", r.status().NotReady)
			r.stream(plain, 2, 6, time.Second, 0)
			for range 100 {
				r.stream(plain, 2, 1, time.Second, 0)
				r.expect(strings.Contains(r.status().NotReady, reason), "Weir says %q", r.status().NotReady)
			}
			status := r.status()
			p, oldest := status.Pipelines[0], status.Outboxes[1].Oldest
			r.expect(p.Delivered == 3 && p.Passed == 134 && oldest.Round(time.Second) == 131*time.Second, "%d of %d are delivered, the oldest waits for %v", p.Delivered, p.Passed, oldest)
			allow()
			r.awaitDelivery(parkedLeave, everyReading)
			r.pass(time.Second)
			status = r.status()
			r.expect(status.NotReady == "" && status.Pipelines[0].Delivered == 134 && status.Outboxes[1].Oldest == 0, "Weir says %+v", status)
		})
	}
}

func TestWeirStaysReadyWhileOnlySomeTopicsWait(t *testing.T) {
	for v, reason := range reasonFor {
		script(t, overUplink(), func(r *run) {
			r.uplink.refuseWith(v, func(m *message.Incoming) bool { return m.Topic == "out/plain/0" })
			r.stream(plain, 2, 2, time.Millisecond, 0)
			for range 300 {
				r.pass(time.Second)
				r.expect(!strings.Contains(r.status().NotReady, "taken nothing"), "Weir says %q", r.status().NotReady)
			}
			outbox := r.status().Outboxes[1]
			r.expect(outbox.ParkedTopics == 1 && strings.Contains(outbox.Reason, reason), "the outbox is %+v", outbox)
			warnings := fmt.Sprint(r.status().Warnings)
			r.expect(strings.Contains(warnings, "output_broker") && strings.Contains(warnings, reason) && strings.Contains(warnings, "5m"), "Weir warns: %s", warnings)
			r.expectLog(`"waited": "`)
		})
	}
}

func TestASlowLinkIsNoRefusal(t *testing.T) {
	script(t, overUplink(), func(r *run) {
		r.uplink.bandwidth = 5 << 10
		r.stream(plain, 1, 1, time.Second, 500_000)
		r.uplink.links[0].cut(true, true)
		for range 80 {
			r.pass(time.Second)
			r.expect(r.status().NotReady == "", "Weir says %q", r.status().NotReady)
		}
		r.expect(r.waitingOutput() == 1, "the link is not slow")
	})
}

func TestTheAgeOfWaitingOutputOutlastsARestart(t *testing.T) {
	script(t, overUplink(), func(r *run) {
		r.uplink.goDown()
		r.stream(plain, 1, 30, time.Minute, 100_000)
		r.weir.end()
		r.pass(time.Minute)
		status := r.status()
		r.expect(status.Outboxes[1].Oldest.Round(time.Minute) == 31*time.Minute, "the oldest waits for %v", status.Outboxes[1].Oldest)
		r.expect(status.Connections[1].For > 50*time.Second && status.NotReadyFor > 50*time.Second, "Weir says %+v", status)
	})
}

func TestARejectionNamesTheBrokerTheReasonAndTheFile(t *testing.T) {
	script(t, overUplink(), func(r *run) {
		r.uplink.refuseWith(verdict(packet.PayloadInvalid), func(*message.Incoming) bool { return true })
		r.stream(plain, 1, 1, time.Minute, 0)
		status := r.status()
		for _, part := range []string{"output_broker", "payload format invalid", "rejected.jsonl"} {
			r.expect(strings.Contains(status.Faults[0].Text, part), "the fault reads %q", status.Faults[0].Text)
		}
		r.expect(status.NotReady == "" && status.Pipelines[0].Delivered == 0, "Weir says %+v", status)
	})
}

func TestAFightOverABusyUplinkHintsAtADuplicateClientID(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.uplink = true }), func(r *run) {
		r.uplink.latency = 50 * time.Millisecond
		for range 4 {
			r.stream(plain, 1, 300, 20*time.Millisecond, 0)
			r.uplink.restart() // as when the other client logs in
		}
		r.pass(6 * time.Second)
		r.expectLog("duplicate client id")
		r.expect(strings.Contains(fmt.Sprint(r.status().Warnings), "duplicate client id"), "Weir warns: %q", r.status().Warnings)
		r.pass(5 * time.Minute)
		r.expect(len(r.status().Warnings) == 0, "Weir still warns: %q", r.status().Warnings)
	})
}

func TestABrokerThatClosesOnATopicIsNoDuplicateClientID(t *testing.T) {
	script(t, overUplink(), func(r *run) {
		r.uplink.refuseWith(hangUp, func(m *message.Incoming) bool { return m.Topic == "out/plain/0" })
		r.stream(plain, 2, 600, 200*time.Millisecond, 0)
		r.expect(!strings.Contains(r.weir.log.String(), "duplicate"), "Weir blames another client")
	})
}
