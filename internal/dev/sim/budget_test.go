package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/budget"
	"weir/message"
)

const meteredPipelines = "[{name: p, from: in/+, urgent: {when: payload == 'fire', to: alarm}, to: out}, {name: c, direction: down, from: cmd/+, to: '{topic}'}]"

func metered(p plan, pipelines string) scenario {
	s := underBudget(p)
	s.settings.pipelines = pipelines
	return s
}

func (r *run) expectBudget(want budget.State) {
	status := r.status()
	r.expect(status.Budget.State == want && status.NotReady == "", "the budget is %+v, and Weir says %q", status.Budget, status.NotReady)
}

func TestAStopHoldsOnlyOrdinaryOutputUntilTheNextPeriod(t *testing.T) {
	for _, p := range []plan{{limit: 100_000}, {limit: 600, inMessages: true}} {
		overVersions(t, metered(p, meteredPipelines), func(r *run) {
			r.sayNumbers("in/a", 1000)
			r.pass(time.Minute)
			r.expectBudget(budget.Stopped)
			r.expectLog("max_scale")
			r.say("in/a", "fire", 1)
			r.command("cmd/a", "stop", 1)
			r.pass(50 * time.Millisecond)
			r.expectOutput("alarm", "fire")
			r.expectOutput("cmd/a", "stop")
			r.pass(budgetPeriod - 2*time.Minute)
			r.expect(r.status().Connections[2].Connected && len(r.ledger.others["out"]) < 1000, "Weir has left, or all is out")
			r.pass(budgetPeriod)
			r.expectOutput("out", numbers(1000)+" fire")
			r.checkBills(0)
		})
	}
}

func TestWithoutItsReserveWeirLeavesAndSaysSo(t *testing.T) {
	script(t, metered(plan{limit: 100_000, hasStatus: true}, meteredPipelines), func(r *run) {
		for range 1000 {
			r.say("in/a", "fire", 1)
			r.pass(10 * time.Millisecond)
		}
		r.expectBudget(budget.Exhausted)
		r.expectRetained("weir/status", "offline")
		r.expect(len(r.uplink.links) == 0, "Weir is still connected")
		before := len(r.ledger.others["alarm"])
		r.pass(budgetPeriod)
		r.expect(len(r.ledger.others["alarm"]) > before, "Weir has not come back")
		r.checkBills(0)
	})
}

func TestARaisedBudgetEndsAStopAndKeepsWhatIsSpent(t *testing.T) {
	script(t, metered(plan{limit: 100, inMessages: true}, meteredPipelines), func(r *run) {
		r.sayNumbers("in/a", 300)
		r.pass(time.Second)
		r.weir.settings.plan.limit = 200
		r.reloadWith(meteredPipelines)
		r.whileStopped(func() {})
		r.expectOutput("out", numbers(196))
	})
}

func TestAMessageThatNoPeriodCouldPayForIsSetAside(t *testing.T) {
	script(t, metered(plan{limit: 100_000}, meteredPipelines), func(r *run) {
		r.say("in/a", strings.Repeat("x", 95_000), 1)
		r.say("in/a", "next", 1)
		r.pass(time.Second)
		r.expectOutput("out", "next")
		r.expect(strings.Contains(string(r.weir.disk.File("rejected.jsonl")), "no period of the budget"), "it is not kept")
	})
}

func TestOutputExpiresInAStop(t *testing.T) {
	script(t, metered(plan{limit: 100, inMessages: true}, "[{name: p, from: in/+, to: out, expire: 1m}]"), func(r *run) {
		r.sayNumbers("in/a", 150)
		r.pass(budgetPeriod + time.Minute)
		r.expectOutput("out", numbers(98))
		r.expectExpired(52)
	})
}

func TestAFullDiskAndAPowerCutForgetNoSpending(t *testing.T) {
	script(t, metered(plan{limit: 100, inMessages: true}, meteredPipelines), func(r *run) {
		r.whileDown(r.uplink, func() {
			r.sayNumbers("in/a", 300)
			r.pass(5 * time.Second)
			r.weir.setDiskFull(true)
		})
		r.weir.losePower = true
		r.weir.die()
		r.pass(time.Minute)
		r.expectOutput("out", numbers(98))
	})
}

func TestTheScaleWidensTolerancesWithoutEndingWhatAStepHolds(t *testing.T) {
	const pipelines = "[{name: p, from: in/+, steps: [window: {time: 1s}], to: out, max_scale: 20}]"
	script(t, metered(plan{limit: 200, inMessages: true}, pipelines), func(r *run) {
		for range 900 {
			r.say("in/a", "1", 1)
			r.pass(time.Second)
		}
		b := r.status().Budget
		r.expect(b.State == budget.Flowing && b.Spent > 130 && b.Scale > 5 && b.Scale < 12, "the budget is %+v", b)
		r.say("in/b", "held", 1)
		r.weir.settings.pipelines = strings.Replace(pipelines, "20", "30", 1)
		r.weir.reload()
		r.pass(4 * time.Second)
		r.expect(!slices.Contains(r.ledger.others["out"], "held"), "the edit has closed the window")
	})
}

func TestSteadyTrafficLastsToThePeriodsEnd(t *testing.T) {
	script(t, metered(plan{limit: 200, inMessages: true}, "[{name: p, from: in/+, steps: [window: {time: 1s}], to: out, max_scale: 20}]"), func(r *run) {
		for range int(budgetPeriod/time.Second) - 10 {
			r.say("in/a", "1", 1)
			r.pass(time.Second)
		}
		b := r.status().Budget
		r.expect(b.State == budget.Flowing && b.Spent > 170, "the budget is %+v", b)
	})
}

func TestALinkThatIsDownDoesNotWidenTolerances(t *testing.T) {
	script(t, metered(plan{limit: 400_000}, "[{name: p, from: in/+, steps: [deadband: {change: 1}], to: out}]"), func(r *run) {
		r.whileDown(r.uplink, func() {
			for n := range 900 {
				r.say("in/a", strings.Repeat("1", 1+n%2), 1)
				r.pass(time.Second)
			}
			r.expect(r.status().Budget.Highest == 1, "the budget is %+v", r.status().Budget)
		})
		r.pass(time.Minute)
		r.expect(r.status().Budget.Scale == 1 && len(r.ledger.others["out"]) == 900, "the budget is %+v", r.status().Budget)
	})
}

func (r *run) queueCommands(count, size int) {
	r.whileStopped(func() {
		for n := range count {
			r.command("cmd/a", fmt.Sprintf("%0*d", size, n), 1)
		}
	})
}

func TestABacklogOfCommandsThatOverdrawsAPeriodRunsOnceAndLocksNothingOut(t *testing.T) {
	overVersions(t, metered(plan{limit: 40_000}, meteredPipelines), func(r *run) {
		r.queueCommands(30, 5000)
		r.pass(10 * budgetPeriod)
		r.say("in/a", "fire", 1)
		r.pass(time.Second)
		r.expectOutput("alarm", "fire")
		r.expect(len(r.ledger.others["cmd/a"]) == 30, "%d commands have run", len(r.ledger.others["cmd/a"]))
	})
}

func TestOneLargeCommandIsNoFlood(t *testing.T) {
	script(t, metered(plan{limit: 1_000_000}, meteredPipelines), func(r *run) {
		for range 40 {
			r.command("cmd/a", "on", 1)
		}
		r.command("cmd/a", strings.Repeat("x", 100_000), 1)
		r.pass(time.Second)
		r.expectBudget(budget.Flowing)
	})
}

func TestReconnectingDoesNotPayForWhatIsRetained(t *testing.T) {
	for _, prefix := range []string{"others/", "cmd/"} {
		script(t, metered(plan{limit: 1000, inMessages: true}, strings.Replace(meteredPipelines, "cmd/+", "cmd/#", 1)), func(r *run) {
			r.whileStopped(func() {
				for n := range 150 {
					r.uplink.retained = append(r.uplink.retained, message.Incoming{Message: message.Message{Topic: fmt.Sprint(prefix, n), Payload: "x"}})
				}
			})
			before := r.uplink.carrier.present().messages
			r.whileStopped(func() {})
			r.pass(time.Minute)
			spent := r.uplink.carrier.present().messages
			r.expect(spent == before && (spent == 0 || prefix == "cmd/"), "%s: %d are billed, and then %d", prefix, before, spent)
		})
	}
}

func TestAChangeOfUnitStartsAfresh(t *testing.T) {
	plans := []plan{{limit: 400_000}, {limit: 1000, inMessages: true}}
	for i := range plans {
		s := metered(plans[i], meteredPipelines)
		s.settings.keepAlive, s.latency = time.Minute, 100*time.Millisecond
		script(t, s, func(r *run) {
			r.sayNumbers("in/a", 500)
			r.pass(300 * time.Millisecond)
			r.weir.settings.plan = plans[1-i]
			r.reloadWith(meteredPipelines)
			r.expectOutput("out", numbers(500))
		})
	}
}

func TestWhatAStalledDiskDelaysIntoTheNextPeriodCountsThere(t *testing.T) {
	script(t, metered(plan{limit: 100, inMessages: true}, meteredPipelines), func(r *run) {
		r.runUntil(budgetPeriod - time.Second)
		r.weir.stall = 5 * time.Second
		r.sayNumbers("in/a", 300)
		r.pass(time.Minute)
		r.checkBills(0)
	})
}
