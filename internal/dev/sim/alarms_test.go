package sim

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const coldStore = "[{name: p, from: in/+, steps: [despike: {jump: 30, max_wait: 5m}], to: out, " +
	"urgent: {crosses: [{when: payload > 8, for: 10m}, {silent: 20m}], to: alarm, clear_to: clear}}]"

// absences each keep input from Weir for an hour.
var absences = map[string]func(r *run){
	"a stop":    func(r *run) { r.whileStopped(func() { r.pass(time.Hour) }) },
	"an outage": func(r *run) { r.whileDown(r.source, func() { r.pass(time.Hour) }) },
	"a power cut": func(r *run) {
		r.say("in/other", "1", 1) // the state then has the time
		r.pass(time.Second)
		r.ending, r.weir.losePower = true, true
		r.weir.die()
		r.pass(time.Hour)
		r.ending = false
		r.weir.start()
		r.pass(10 * time.Second)
	},
	"a stop in an outage": func(r *run) {
		r.whileDown(r.source, func() {
			r.pass(30 * time.Minute)
			r.whileStopped(func() { r.pass(30 * time.Minute) })
		})
	},
}

func TestTimeWithoutInputTurnsNoAlarmOnAndForgetsNothing(t *testing.T) {
	for name, absence := range absences {
		t.Run(name, func(t *testing.T) {
			script(t, withPipelines(coldStore), func(r *run) {
				r.say("in/a", "9", 1)
				r.pass(6 * time.Minute)
				absence(r)
				r.pass(3 * time.Minute)
				r.expectOutput("alarm", "")
				r.pass(2 * time.Minute)
				r.expectOutput("alarm", "9")
				absence(r)
				r.pass(7 * time.Minute)
				r.expectOutput("alarm", "9")
				r.pass(3 * time.Minute)
				r.expectOutput("alarm", "9 9")
				absence(r)
				r.say("in/a", "4", 1)
				r.pass(time.Second)
				r.expect(slices.Contains(r.ledger.others["clear"], "4"), "there is no all-clear")
			})
		})
	}
}

func TestAnEditKeepsAlarmsThatAreCountingDownOrOn(t *testing.T) {
	script(t, withPipelines(coldStore), func(r *run) {
		r.say("in/a", "9", 1)
		r.pass(6 * time.Minute)
		edited := strings.Replace(coldStore, "for: 10m", "for: 8m", 1)
		r.reloadWith(edited)
		r.pass(time.Minute)
		r.expectOutput("alarm", "")
		r.pass(time.Minute)
		r.expectOutput("alarm", "9")
		r.weir.settings.pipelines = strings.Replace(edited, "to: out", "to: elsewhere", 1)
		r.whileStopped(func() {})
		r.pass(13 * time.Minute)
		r.expectOutput("alarm", "9 9")
		r.reloadWith(coldStore)
		r.say("in/a", "4", 1)
		r.pass(time.Second)
		r.expectOutput("clear", "4")
	})
}

func TestAnAlarmThatAnEditReleasesFromDespikeGetsItsAllClear(t *testing.T) {
	const pipelines = "[{name: p, from: in/+, steps: [despike: {jump: 30, max_wait: 5m}], to: out, urgent: {crosses: payload > 8, to: alarm, clear_to: clear}}]"
	script(t, withPipelines(pipelines), func(r *run) {
		r.say("in/a", "4", 1)
		r.say("in/a", "85", 1)
		r.pass(time.Second)
		r.reloadWith(strings.Replace(pipelines, "30", "40", 1))
		r.say("in/a", "5", 1)
		r.pass(time.Second)
		r.expectOutput("alarm", "85")
		r.expectOutput("clear", "5")
	})
}

func TestAGlitchIsStillBlockedAfterACrash(t *testing.T) {
	script(t, withPipelines(coldStore), func(r *run) {
		r.say("in/a", "4", 1)
		r.pass(5 * time.Second)
		r.say("in/a", "85", 1)
		r.pass(10 * time.Millisecond)
		r.weir.die()
		r.pass(10 * time.Second)
		r.say("in/a", "5", 1)
		r.pass(time.Second)
		r.expectOutput("out", "4 5")
	})
}

func TestAQueuesBurstIsNoLargerAfterDowntime(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in/+, steps: [throttle: {interval: 1m, burst: 3, mode: queue}], to: out}]"), func(r *run) {
		r.sayNumbers("in/a", 20)
		r.pass(time.Second)
		r.whileStopped(func() { r.pass(time.Hour) })
		r.expectOutput("out", numbers(6))
	})
}

func TestAnAllClearThatAnEditReleasesFromDespikeEndsItsAlarm(t *testing.T) {
	for alarm, want := range map[string]string{"payload > 8": "60 61", "{when: payload > 8, for: 1m}": ""} {
		pipelines := "[{name: p, from: in/+, steps: [despike: {jump: 30, max_wait: 5m}], to: out, urgent: {crosses: " + alarm + ", to: alarm, clear_to: clear}}]"
		script(t, withPipelines(pipelines), func(r *run) {
			r.say("in/a", "60", 1)
			r.say("in/a", "4", 1)
			r.pass(time.Second)
			r.reloadWith(strings.Replace(pipelines, "30", "40", 1))
			r.pass(2 * time.Minute)
			r.say("in/a", "61", 1)
			r.pass(time.Second)
			r.expectOutput("alarm", want)
		})
	}
}

func TestAGlitchStaysHeldWhileItsRefutationWaitsAtTheBroker(t *testing.T) {
	script(t, withPipelines(coldStore), func(r *run) {
		r.say("in/a", "4", 1)
		r.say("in/a", "85", 1)
		r.pass(time.Second)
		r.whileStopped(func() {
			r.say("in/a", "5", 1)
			r.pass(time.Hour)
		})
		r.pass(time.Second)
		r.expectOutput("out", "4 5")
	})
}
