package sim

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// This file checks what has come out. invariants.go checks what must hold at any time.

// noteRejected reads rejected.jsonl. Only a message that the broker never takes, or one on a topic that is denied for long, may be there.
func (r *run) noteRejected() {
	status := r.weir.status()
	if status == nil {
		return
	}
	if r.scenario.settings.stateless { // it has no file
		r.excuseStatelessRejections(status.Pipelines)
		return
	}
	r.readRejected()
}

func (r *run) readRejected() {
	for line := range bytes.Lines(r.weir.disk.File("rejected.jsonl")) {
		var kept struct{ Topic, Payload string }
		var payload struct{ N int }
		if json.Unmarshal(line, &kept) != nil {
			continue // a crash has cut it short
		}
		isDenied := r.denied != "" && strings.Contains(kept.Topic, r.denied)
		if json.Unmarshal([]byte(kept.Payload), &payload) != nil {
			r.rejectEqualPayload(kept.Topic, isDenied)
			continue
		}
		m := r.ledger.readings[payload.N-1]
		if !m.tooLarge && !isDenied {
			r.failf("%v is set aside, though the broker would take it", m)
		}
		m.rejected = true
	}
}

// rejectEqualPayload cannot tell which message is meant, and so excuses the topic's.
func (r *run) rejectEqualPayload(topic string, isDenied bool) {
	if !isDenied {
		r.failf("a message on %s is set aside, though the broker would take it", topic)
	}
	for _, m := range r.ledger.series["in"+strings.TrimPrefix(topic, "out")] {
		m.rejected = m.rejected || m.delivered == 0
	}
	r.bridge.excuseRejected(topic)
}

func (r *run) checkOutput() {
	r.noteRejected()
	for _, name := range slices.Sorted(maps.Keys(r.ledger.series)) {
		series := r.ledger.series[name]
		first, output := series[0], r.ledger.output[series[0].topic("out")]
		if r.mayMixSessions(series) {
			continue
		}
		r.checkOrder(name, output)
		r.checkOrder(name, r.ledger.output[first.topic("urgent")])
		if r.lostOutput || slices.ContainsFunc(series, func(m *reading) bool { return m.rejected }) {
			continue
		}
		switch k := first.kind; {
		case k == trend:
			r.checkTrend(series)
		case k == gated:
			r.checkClosedGate(series)
		case k == crosses:
			r.checkAlarm(series)
		case k == deadband:
			r.checkDeadband(series, output)
		case r.scenario.settings.discards(k):
			r.checkLengthWindow(series)
		}
	}
	r.checkNoDuplicates()
}

// mayMixSessions reports whether older input may have come behind newer after a change of the client id:
// the old session was out of reach or had gaps, or an id has come back.
func (r *run) mayMixSessions(series []*reading) bool {
	changes, hasGaps := r.count("another client id"), slices.ContainsFunc(series, func(m *reading) bool { return m.excused })
	return changes > 1 || (changes == 1 && (hasGaps || strings.Contains(r.weir.log.String(), "newer input goes ahead")))
}

// checkOrder checks one topic's output from QoS 1 input: that first copies are in order, and that it ends on its newest.
func (r *run) checkOrder(input string, output []*reading) {
	if !r.source.keepsOrder() || r.source.lostState > 0 {
		return
	}
	var newest, last *reading
	seen := map[*reading]bool{}
	for _, m := range output {
		switch {
		case !m.owed:
			continue
		case newest == nil || m.serial > newest.serial:
			newest = m
		case m.kind == state: // a replay may overtake
		case !seen[m] && !r.ledger.disturbed[input] && !m.excused && !r.scenario.settings.discards(m.kind):
			r.failf("%v first comes after #%d", m, newest.serial)
		}
		seen[m], last = true, m
	}
	// What a step chooses from a second copy may be older than what it chose from the first.
	// A topic that is refused is overtaken by its new name.
	if last != newest && (last.kind != chain || !r.ledger.disturbed[input] || !r.hasRenamed) && !newest.excused && !newest.rejected && !r.scenario.settings.discards(last.kind) {
		r.failf("%s ends on #%d, and not on its newest, #%d", input, last.serial, newest.serial)
	}
}

// checkLengthWindow holds a broker like Mosquitto to exactly each third reading.
func (r *run) checkLengthWindow(series []*reading) {
	isLost := func(m *reading) bool { return !m.owed || m.excused }
	if !r.source.resendsPlainly() || r.source.lostState > 0 || slices.ContainsFunc(series, isLost) {
		return
	}
	if series[0].kind == chain && (r.ledger.disturbed[series[0].topic("in")] || r.weir.endedUnsaved || r.had("another client id")) {
		return
	}
	for i, m := range series {
		if selected := i%windowLength == windowLength-1; selected != (m.delivered > 0) {
			r.failf("the length window has shifted: %v is reading %d, and came out %d times", m, i+1, m.delivered)
		}
	}
}

// checkAlarm holds Weir to each start and end, through edits too.
func (r *run) checkAlarm(series []*reading) {
	isLost := func(m *reading) bool { return !m.owed || m.excused }
	if !r.source.keepsOrder() || r.source.lostState > 0 || slices.ContainsFunc(series, isLost) {
		return
	}
	wasHigh := false
	for _, m := range series {
		if m.isHigh() != wasHigh && m.deliveredUrgently == 0 {
			r.failf("%v starts or ends an alarm, and has not come out as urgent", m)
		}
		wasHigh = m.isHigh()
	}
}

func (r *run) checkDeadband(series, output []*reading) {
	for _, m := range series {
		isNear := func(kept *reading) bool { return math.Abs(float64(kept.value-m.value)) < bound }
		if m.owed && !m.excused && !slices.ContainsFunc(output, isNear) {
			r.failf("nothing has come out within the deadband of %v", m)
		}
	}
}

// checkTrend joins what has come out with lines, in the order of its own times.
func (r *run) checkTrend(series []*reading) {
	if !r.source.keepsOrder() && (len(r.injected) > 0 || r.weir.hasPaused || len(r.ledger.disturbed) > 0) { // then even first copies come out of order
		return
	}
	var before *reading
	for i, m := range series {
		if m.delivered > 0 {
			before = m
		}
		if m.delivered > 0 || !m.owed || m.excused {
			continue
		}
		next := slices.IndexFunc(series[i:], func(later *reading) bool { return later.delivered > 0 })
		if before == nil || next < 0 {
			r.failf("no line of the trend passes %v", m)
		}
		after := series[i+next]
		line := float64(before.value) + float64(after.value-before.value)*float64(m.at-before.at)/float64(after.at-before.at)
		if miss := math.Abs(line - float64(m.value)); miss > bound+1e-9 {
			r.failf("the line from #%d to #%d misses %v by %.2f", before.serial, after.serial, m, miss)
		}
	}
}

// checkNoDuplicates holds for a run whose faults are harmless, on brokers that give no cause.
func (r *run) checkNoDuplicates() {
	isHarmful := func(f fault) bool { return !f.harmless }
	if slices.ContainsFunc(r.injected, isHarmful) || r.source.resendsLive > 0 || len(r.ledger.disturbed) > 0 ||
		r.source.hidesSession || (r.source.strictFilters && r.source.closesOnFilter) || r.weir.hasPaused {
		return
	}
	for _, m := range r.ledger.readings {
		if m.owed && m.delivered > 1 && m.kind != state { // an edit takes what is retained anew
			r.failf("%v has come out %d times, without any fault", m, m.delivered)
		}
	}
}

// checkEveryFilterStands has each device publish once more, after time for Weir to make sure of every subscription.
func (r *run) checkEveryFilterStands() {
	r.runUntil(r.now + time.Minute)
	for _, m := range r.sendOnEveryTopic() {
		if !m.owed {
			r.failf("Weir is not subscribed to %s", m.topic("in"))
		}
	}
	r.awaitDelivery(time.Minute+longestHold, everyReading)
}

// checkLog allows an error only where there is cause.
func (r *run) checkLog() {
	for line := range strings.Lines(r.weir.log.String()) {
		switch {
		case !strings.HasPrefix(line, "error"), strings.Contains(line, "rejects a message"):
		case strings.Contains(line, "outbox files are missing") && r.weir.endedUnsaved: // on a full disk, room matters more than a true report
		case strings.Contains(line, "while Weir was running") && r.had("state removed"):
		case strings.Contains(line, "outbox files are missing") && r.had("state removed"):
		case strings.Contains(line, "has not come back") && r.source.lostState > 0:
		default:
			r.failf("the log says: %s", line)
		}
	}
}
