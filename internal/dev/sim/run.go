package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"weir/internal/daemon/admin"
	"weir/processor"
)

const (
	// recovery is the time for everything to drain once the faults have stopped. It allows for a dead
	// link to be found, for a stalled disk, and for each parked topic to have its turn.
	recovery = 8 * time.Minute
	// The times that docs/delivery.md promises with parked topics: for the others to flow, for them to leave, and for each further one.
	othersFlow, parkedLeave, perParkedTopic = time.Minute, 2 * time.Minute, 10 * time.Second
	// longestHold is how long a step may keep a message.
	longestHold = 30 * time.Second
)

// run is one scenario at work.
type run struct {
	*world
	dice           dice
	scenario       scenario
	source, uplink *broker
	weir           *weir
	ledger         *ledger
	bridge         *bridge

	injected []fault
	// ending says that Weir stays away once it has stopped.
	ending bool
	// denied is the text that topics hold which stay denied for long.
	denied string
	// gateIsOpen says that the broker retains that word, and gateWasOpen that it ever has.
	gateIsOpen, gateWasOpen bool
	// lostOutput says that waiting output has been removed, which the steps take for published.
	lostOutput bool
	// missedClockStep is when the clock was first set while Weir could not take note of it, or zero.
	missedClockStep time.Duration
	// hasRenamed says that the topic between the chained pipelines has had both names.
	hasRenamed bool
}

// Run runs a seed, and returns the rule that it breaks, if any. With trace set, it also returns all that happened.
func Run(seed uint64, trace bool) (story string, broken error) {
	w := newWorld(seed)
	if trace {
		w.trace = &strings.Builder{}
	}
	draw, play := drawScenario, (*run).play
	if seed%10 == 0 {
		draw, play = drawBudgetScenario, (*run).playBudget
	}
	r := newRun(w, draw(dice{w.random}))
	shown := r.scenario
	shown.settings = settings{} // the file has those
	w.logf("seed %d: %+v\n%s", seed, shown, r.scenario.settings.yaml())
	broken = try(func() { play(r) })
	if trace {
		story = w.trace.String()
	}
	return story, broken
}

// try returns the violation or the panic that play ends in.
func try(play func()) (broken error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			broken = fmt.Errorf("%s", string(cause))
		default:
			broken = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	play()
	return nil
}

func newRun(w *world, s scenario) *run {
	r := &run{world: w, dice: dice{w.random}, scenario: s}
	r.ledger, r.bridge = newLedger(r), &bridge{run: r}
	r.source, r.uplink = newBroker(w, "source", s.sourceHabits, r.ledger), newBroker(w, "uplink", s.uplinkHabits, r.ledger)
	r.source.latency, r.uplink.latency, r.source.filters = s.latency, s.latency, []string{links[0] + "/+", links[1] + "/+", controlTopic, bridged + "#"}
	r.uplink.filters, r.uplink.afterLogin = []string{anyQoS + "+", onlyQoS0 + "+", "both/+/+/unused", "both/+/+/+"}, r.bridge.noteLogin
	for _, k := range everyKind {
		r.source.filters = append(r.source.filters, s.settings.filter(k))
	}
	if s.settings.plan.limit > 0 {
		r.uplink.carrier = &carrier{world: w, period: budgetPeriod}
	}
	r.weir = newWeir(r)
	r.retainMany()
	if s.firstWord != "" {
		r.sayToGate(s.firstWord, 1)
	}
	return r
}

func (r *run) destination() *broker {
	if r.scenario.settings.uplink {
		return r.uplink
	}
	return r.source
}

// ended follows the end of each process. A supervisor starts the next.
func (r *run) ended() {
	if !r.ending {
		r.after(r.dice.upTo(pick(r.dice, 50*time.Millisecond, 5*time.Second)), r.weir.start)
	}
}

func (r *run) play() {
	r.begin()
	trafficEnd := r.scheduleTraffic()
	r.scheduleWords(trafficEnd)
	isBridge := r.scenario.settings.bridging != nil
	if isBridge {
		r.bridge.schedule(trafficEnd)
	}
	end, endLingering := max(trafficEnd, r.scheduleFaults(trafficEnd)), func() {}
	if r.scenario.lingering != nothingLingers {
		r.at(r.now+r.dice.upTo(trafficEnd-r.now), func() { endLingering = r.linger() })
	}
	r.runUntil(end)
	r.logf("the faults have stopped")
	r.weir.stall = 0
	switch r.scenario.lingering {
	case topicsStayDenied:
		r.outlastDenial(endLingering)
	case diskStaysFull:
		r.outlastFullDisk(endLingering)
	case nothingLingers:
	}
	r.drain(recovery)
	r.checkOutput()
	r.checkEveryFilterStands()
	r.checkRetainedState()
	if isBridge {
		r.bridge.check()
	}
	r.finish()
	if isBridge {
		r.bridge.checkGone()
	}
}

// begin starts Weir, and waits until its subscriptions are stored.
func (r *run) begin() {
	r.weir.start()
	r.awaitReady(3 * time.Minute) // a slow broker may first have to take all that is retained
	r.await(time.Minute, r.isDrained)
	r.runUntil(r.now + 3*time.Second)
}

func (r *run) awaitReady(patience time.Duration) {
	reason := "it does not run"
	ready := r.await(patience, func() bool {
		if status := r.weir.status(); status != nil {
			reason = status.NotReady
		}
		return reason == ""
	})
	if !ready {
		r.failf("Weir is not ready after %v: %s", patience, reason)
	}
}

func (r *run) linger() (end func()) {
	r.injected = append(r.injected, fault{name: "lingering"})
	if r.scenario.lingering == topicsStayDenied {
		r.denied, end = r.denyTopics()
		return end
	}
	r.logf("FAULT the disk fills, and stays full")
	r.weir.staysFull = true
	r.weir.setDiskFull(true)
	return func() {
		r.weir.staysFull = false
		r.weir.setDiskFull(false)
	}
}

// isStuck reports whether a reading's topic has one that the destination never takes, and that Weir cannot be sure of.
func (r *run) isStuck(m *reading) bool {
	return slices.ContainsFunc(r.ledger.series[m.topic("in")], func(other *reading) bool { return other.tooLarge })
}

// outlastDenial checks that only the denied topics wait, and that they leave once they may.
func (r *run) outlastDenial(allow func()) {
	isFree := func(m *reading) bool { return !strings.Contains(m.topic("in"), r.denied) && !r.isStuck(m) }
	// Waiting topics count against the limits, and so may pause input.
	mayPause := r.scenario.settings.outboxLimit > 0 || r.scenario.capacity < 1<<30
	if mayPause {
		r.runUntil(r.now + pick(r.dice, time.Minute, 13*time.Minute))
	} else {
		r.awaitDelivery(r.timeForParked(recovery), isFree)
		r.sendOnEveryTopic()
		r.awaitDelivery(r.timeForParked(othersFlow), isFree)
	}
	r.logf("the denial ends")
	allow()
	if !mayPause {
		r.awaitDelivery(r.timeForParked(parkedLeave), func(m *reading) bool { return !r.isStuck(m) })
	}
}

// timeForParked adds what each further topic, the steps and the pace may take.
func (r *run) timeForParked(promised time.Duration) time.Duration {
	topics, slowest := 2*r.scenario.devices+r.scenario.large, max(r.scenario.latency*4, r.destination().answersAfter*2, time.Second/20)
	if r.scenario.settings.processRetained && strings.Contains(r.denied, string(quiet)) {
		topics += r.scenario.retained
	}
	return promised + time.Duration(topics)*perParkedTopic + longestHold + time.Duration(2*len(r.ledger.readings))*slowest
}

// outlastFullDisk checks that output drains all the same.
func (r *run) outlastFullDisk(free func()) {
	if r.scenario.large == 0 && !r.await(recovery, func() bool { return r.waitingOutput() == 0 }) {
		r.failf("%d messages are still in the outbox of a full disk", r.waitingOutput())
	}
	r.logf("the disk has room")
	free()
}

// waitingOutput returns -1 while Weir cannot tell.
func (r *run) waitingOutput() (messages int) {
	status := r.weir.status()
	if status == nil {
		return -1
	}
	for _, outbox := range status.Outboxes {
		messages += outbox.Messages
	}
	return messages
}

func (r *run) awaitDelivery(patience time.Duration, chosen func(*reading) bool) {
	done := func() bool {
		r.noteRejected()
		return r.ledger.missing(chosen) == nil
	}
	if !r.await(patience, done) {
		r.failf("%v has not come out after %v; %s", r.ledger.missing(chosen), patience, r.describeWeir())
	}
}

func (r *run) describeWeir() string {
	status := r.weir.status()
	if status == nil {
		return "Weir does not run"
	}
	return fmt.Sprintf("Weir has %d in its outboxes and %d bytes on the disk, and says %q %q", r.waitingOutput(), r.weir.disk.Used(), status.NotReady, status.Warnings)
}

func (r *run) isDrained() bool {
	for _, s := range r.source.sessions {
		if len(s.queued)+len(s.unacknowledged) > 0 && (s.name == r.weir.session || s.link != nil) {
			return false
		}
	}
	for _, s := range r.uplink.sessions {
		if len(s.queued)+len(s.unacknowledged) > 0 && s.link != nil {
			return false
		}
	}
	return r.waitingOutput() == 0
}

func (r *run) sendOnEveryTopic() (sent []*reading) {
	for _, k := range r.weir.settings.kinds {
		for device := range r.scenario.devices {
			sent = append(sent, r.send(k, device, 1, 0))
		}
	}
	return sent
}

// outlastLargeMessages goes on while they are set aside. To be sure of each, and of each copy, Weir needs ten minutes and later messages of its topic.
func (r *run) outlastLargeMessages() {
	const patience = recovery + 15*time.Minute
	setAside := func() (count uint64) {
		for _, p := range r.status().Pipelines {
			count += p.Errors[admin.Rejected]
		}
		return count
	}
	done := func() bool {
		r.noteRejected()
		return r.isDrained() && r.status().NotReady == "" && r.status().InputBytes == 0 && !r.holds(plain) && r.ledger.missing(everyReading) == nil
	}
	for giveUp, before := r.now+patience, uint64(0); r.now < giveUp && !r.await(2*time.Minute, done); {
		r.sendOnEveryTopic()
		if count := setAside(); count != before {
			giveUp, before = r.now+patience, count
		}
	}
}

// status waits for the end of a turn.
func (r *run) status() (status *admin.Status) {
	if !r.await(2*time.Minute, func() bool { status = r.weir.status(); return status != nil }) {
		r.failf("Weir does not run")
	}
	return status
}

// drain waits until all has come out, or is set aside.
func (r *run) drain(patience time.Duration) {
	if r.scenario.large > 0 && r.destination().closesAbove > 0 {
		r.outlastLargeMessages()
	}
	r.awaitDelivery(patience, everyReading)
	for range 2 {
		if !r.await(patience, r.isDrained) {
			r.failf("not everything has drained after %v; %s", patience, r.describeWeir())
		}
		r.runUntil(r.now + longestHold)
	}
	r.awaitReady(recovery)
	r.await(patience, func() bool { return r.isDrained() && !r.holds(trend) }) // a silence does not count between connections
}

func (r *run) holds(k kind) bool {
	return slices.ContainsFunc(r.status().Pipelines, func(p processor.Stats) bool { return p.Name == string(k) && p.Held > 0 })
}

// finish stops Weir cleanly.
func (r *run) finish() {
	r.ending = true
	r.weir.stop()
	if !r.await(time.Minute, func() bool { return r.weir.loop == nil }) {
		r.failf("Weir does not stop")
	}
	r.checkLog()
}
