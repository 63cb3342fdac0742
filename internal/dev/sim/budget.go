package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"weir/message"
)

// This file has the runs under a budget, whose output may wait for many periods.

const budgetPeriod = 20 * time.Minute

// plan is the uplink's budget for each budgetPeriod. The zero value is none.
type plan struct {
	limit      int64
	inMessages bool
	// takesCommands adds a down pipeline, and hasStatus that key.
	takesCommands, hasStatus bool
}

func (p plan) String() string {
	if p.inMessages {
		return fmt.Sprintf("%d messages/%v", p.limit, budgetPeriod)
	}
	return fmt.Sprintf("%dB/%v", p.limit, budgetPeriod)
}

func underBudget(p plan, kinds ...kind) scenario {
	s := usualScenario(settings{uplink: true, plan: p, kinds: kinds})
	s.sourceHabits.queue = 0
	return s
}

func drawBudgetScenario(d dice) scenario {
	p := plan{limit: pick[int64](d, 40_000, 100_000, 400_000), takesCommands: d.oneIn(2), hasStatus: d.oneIn(3)}
	if d.oneIn(3) {
		p.limit, p.inMessages = pick[int64](d, 60, 300), true
	}
	s := underBudget(p, pick(d, []kind{plain}, []kind{plain, alarm}, []kind{plain, press})...)
	s.settings.mqtt5, s.settings.lazySync, s.settings.plainQoS = d.oneIn(2), d.oneIn(6), pick(d, "1", "1", "2")
	s.settings.hold = pick(d, holdingSteps...)
	s.latency, s.syncTime = pick(d, 200*time.Microsecond, 150*time.Millisecond), pick(d, time.Millisecond, 30*time.Millisecond)
	s.devices, s.messages, s.padding, s.faults = 3, 100+d.IntN(400), pick(d, 0, 0, 200, 1500), pick(d, 0, 2, 5, 12)
	return s
}

// budgetFaults are those that only matter under a budget, and the others that cost no message.
var budgetFaults = append([]fault{
	{name: "refused logins", begin: func(r *run) func() {
		r.uplink.refusesLogins++
		r.uplink.restart()
		return func() { r.uplink.refusesLogins-- }
	}},
	{name: "brief connections", begin: func(r *run) func() {
		r.uplink.afterLogin = func(l *link) { r.after(time.Second, func() { l.hangUp(false) }) }
		r.uplink.restart()
		return func() { r.uplink.afterLogin = func(*link) {} }
	}},
	{name: "commands", begin: func(r *run) func() {
		for n := range pick(r.dice, 5, 500) {
			r.uplink.publish(message.Incoming{Message: message.Message{Topic: "cmd/a", Payload: fmt.Sprint(n)}, QoS: 1}, false)
		}
		return nil
	}},
	{name: "wrong clock", begin: func(r *run) func() {
		step := pick[time.Duration](r.dice, -1, 1) * pick(r.dice, 24*time.Hour, 3650*24*time.Hour)
		r.setClock(step)
		return pick(r.dice, nil, func() { r.setClock(-step) })
	}},
}, slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
	return !slices.Contains([]string{"kill", "power cut", "cut", "half-open link", "slow link", "outage", "overload", "rate limit", "full disk", "stalled disk"}, f.name)
})...)

// setClock notes a step that Weir cannot tell from downtime, since it did not run, or could not store it.
func (r *run) setClock(step time.Duration) {
	r.weir.skew += step
	loop, at := r.weir.loop, r.now
	r.weir.wake()
	r.after(2*time.Minute, func() {
		if loop == nil || r.weir.loop != loop || r.had("full disk") {
			r.missedClockStep = cmp.Or(r.missedClockStep, at)
		}
	})
}

func (r *run) playBudget() {
	const busyPeriods = 3
	d := r.dice
	r.runUntil(d.upTo(budgetPeriod))
	started := r.now
	r.weir.start()
	r.runUntil(r.now + 5*time.Second)
	end := r.now + busyPeriods*budgetPeriod
	for sent := 0; sent < r.scenario.messages; {
		length, at, gap := 1+d.IntN(150), r.now+d.upTo(end-r.now), pick(d, 0, 10*time.Millisecond, 3*time.Second)
		for n := range length {
			r.at(at+time.Duration(n)*gap, func() { r.send(pick(d, r.scenario.settings.kinds...), d.IntN(3), 1, r.scenario.padding) })
		}
		sent += length
	}
	for range r.scenario.faults {
		f, length := pick(d, budgetFaults...), d.upTo(pick(d, 10*time.Second, 5*time.Minute, budgetPeriod))
		if f.name == "full disk" { // the source would queue without end
			length = min(length, time.Minute)
		}
		r.at(r.now+d.upTo(end-r.now), func() { r.inject(f, length) })
		r.at(r.now+d.upTo(end-r.now), pick(d, r.weir.reload, r.weir.stop))
	}
	r.runUntil(end + budgetPeriod + 8*time.Minute)
	r.logf("the faults have stopped")
	r.weir.stall = 0
	r.awaitDelivery(300*budgetPeriod, everyReading)
	r.checkBills(started)
}

// checkBills holds each period to the plan, for a Weir that has first started at that time.
func (r *run) checkBills(started time.Duration) {
	p := r.scenario.settings.plan
	for n, b := range r.uplink.carrier.bills {
		if r.missedClockStep != 0 && n >= int(r.missedClockStep/budgetPeriod) {
			return
		}
		limit := p.limit
		if n == 0 {
			limit = int64(math.Ceil(float64(limit) * max(0.01, 1-started.Seconds()/budgetPeriod.Seconds())))
		}
		// A broker can send two windows unasked before Weir has hung up.
		const twoWindows, commandSize = 40, 150
		spent, unasked := b.bytes, min(b.commands, twoWindows)*commandSize
		if p.inMessages {
			spent, unasked = b.messages, min(b.commands, twoWindows)
		}
		if spent-unasked > limit {
			r.failf("period %d is billed %d, %d of it unasked, and its limit is %d", n, spent, unasked, limit)
		}
		// One attempt is always allowed, and a crash forgets the latest few.
		if allowed := limit/20 + int64(1+r.count("kill")+r.count("power cut"))*(tlsHandshake+1000); !p.inMessages && b.failed > allowed {
			r.failf("failed connections have cost %d in period %d, of %d", b.failed, n, limit)
		}
	}
}
