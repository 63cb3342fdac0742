package sim

import (
	"slices"
	"strings"
	"time"

	"weir/message"
)

// This file has the devices that retain their state, the word that sets a gate, and the rules for both.

const controlTopic = "control/gate"

// sayToGate publishes a retained word. The readings after the last "open" are the ones that must come out.
func (r *run) sayToGate(word string, qos byte) {
	r.logf("the gate is told %q at QoS %d", word, qos)
	for _, m := range r.ledger.readings {
		m.excused = m.excused || (m.kind == gated && word != "open" && m.delivered == 0)
	}
	r.gateIsOpen = word == "open"
	r.gateWasOpen = r.gateWasOpen || r.gateIsOpen
	r.source.publish(message.Incoming{Message: message.Message{Topic: controlTopic, Payload: word}, QoS: qos, Retained: true}, false)
}

// scheduleWords opens and closes the gate in turn, and leaves it open.
func (r *run) scheduleWords(trafficEnd time.Duration) {
	at, qos := r.now, pick[byte](r.dice, 0, 1)
	for left := pick(r.dice, 0, 1, 1, 3); left > 0; left-- {
		at += r.dice.upTo((trafficEnd - at) / 2)
		word := [...]string{"closed", "open"}[left%2]
		r.at(at, func() { r.sayToGate(word, qos) })
	}
}

// checkClosedGate holds a gate that has never been open to blocking all, unless Weir had to let go of what waited there.
func (r *run) checkClosedGate(series []*reading) {
	if r.gateWasOpen || strings.Contains(r.weir.log.String(), "wait at a gate") {
		return
	}
	if at := slices.IndexFunc(series, func(m *reading) bool { return m.delivered > 0 }); at >= 0 {
		r.failf("%v has passed a closed gate", series[at])
	}
}

// checkRetainedState cuts Weir off once more. When it has caught up, it must have passed on what the broker retains.
func (r *run) checkRetainedState() {
	if !r.weir.settings.has(state) || r.source.noWildcardReplays || !r.source.keepsOrder() {
		return
	}
	end := r.source.goDown()
	for device := range r.scenario.devices { // a will is queued, and the word that takes it back is only retained
		was := r.send(state, device, 0, 0).isHigh()
		r.sendUntil(device, 1, !was)
		r.sendUntil(device, 0, was)
	}
	end()
	r.runUntil(r.now + 2*time.Minute)
	for _, kept := range r.source.retained {
		m := r.ledger.find(&kept)
		if m.kind != state {
			continue
		}
		output := r.ledger.output[m.topic("out")]
		isLost := func(other *reading) bool { return other.excused && other.owed || other.rejected }
		if !slices.ContainsFunc(r.ledger.series[m.topic("in")], isLost) && (len(output) == 0 || output[len(output)-1].isHigh() != m.isHigh()) {
			r.failf("the broker retains %v, and %s does not end on that", m, m.topic("out"))
		}
	}
}

func (r *run) sendUntil(device int, qos byte, online bool) {
	for reached := false; !reached; {
		reached = r.send(state, device, qos, 0).isHigh() == online
	}
}
