package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func alarming(name, crosses, window string) string {
	return fmt.Sprintf("[{name: %s, from: in/+, urgent: {crosses: %s, to: alarms}, steps: [window: {time: %s}], to: out}]", name, crosses, window)
}

func TestAnAllClearIsPublishedAfterAnEdit(t *testing.T) {
	for edited, want := range map[string]string{
		alarming("p", "payload > 80", "2s"):                              "85 70",
		alarming("renamed", "payload > 80", "1s"):                        "85 70",
		alarming("p", "[payload < 0, payload>80]", "1s"):                 "85 70",
		alarming("p", "{when: payload > 80, until: payload < 65}", "1s"): "85 60",
		alarming("p", "payload > 90", "1s"):                              "85 86",
	} {
		for _, restart := range []bool{false, true} {
			script(t, withPipelines(alarming("p", "payload > 80", "1s")), func(r *run) {
				r.say("in/a", "85", 1)
				r.pass(time.Second)
				r.weir.settings.pipelines = edited
				if !restart {
					r.reloadWith(edited)
				}
				r.whileStopped(func() {})
				r.say("in/calm", "1", 1)
				for _, value := range []string{"86", "70", "60"} {
					r.say("in/a", value, 1)
				}
				r.pass(time.Second)
				r.expectOutput("alarms", want)
			})
		}
	}
}

func TestALimitForgetsAnAlarmLast(t *testing.T) {
	s := withPipelines(alarming("p", "payload > 80", "1h"))
	s.settings.heldLimit = 5000
	script(t, s, func(r *run) {
		r.say("in/a", "85", 1)
		r.say("in/a", "86", 1)
		for n := range 500 {
			r.say(fmt.Sprint("in/", n), "1", 1)
		}
		r.say("in/a", "70", 1)
		r.pass(time.Second)
		r.expectOutput("alarms", "85 70")
	})
}

func chainOfThree(link, second string) string {
	return fmt.Sprintf(`
- {name: a, from: in, steps: [window: {time: 1h, select: all}], to: %[1]s/1}
- {name: b, from: %[1]s/1, to: %[1]s/2}
- {name: c, from: %[1]s/2, steps: [%[2]s], to: out}`, link, second)
}

func TestWhatAnEditReleasesGoesThroughThePipelinesThatItFed(t *testing.T) {
	edits := map[string]func(r *run, edited string){
		"a reload":  (*run).reloadWith,
		"a restart": func(r *run, edited string) { r.whileStopped(func() { r.weir.settings.pipelines = edited }) },
		"a reload in an outage, and a crash": func(r *run, edited string) {
			end := r.source.goDown()
			r.reloadWith(edited)
			r.weir.end()
			r.pass(time.Minute)
			end()
		},
	}
	for _, edit := range edits {
		for second, want := range map[string]string{"": numbers(100), "window: {time: 1h}": "99"} {
			for _, edited := range []string{chainOfThree("renamed", second), "[{name: other, from: elsewhere, to: nowhere}]"} {
				overVersions(t, withPipelines(chainOfThree("mid", second)), func(r *run) {
					r.sayNumbers("in", 100)
					r.pass(time.Second)
					edit(r, edited)
					r.pass(time.Minute)
					r.expectOutput("out", want)
					r.expect(len(r.source.sessions[r.weir.session].matches("mid/2")) == 0, "Weir is still subscribed to the old topic")
				})
			}
		}
	}
}

func TestAnEditedPipelineThatKeepsItsTopicTakesTheReleaseOnce(t *testing.T) {
	script(t, withPipelines(chainOfThree("mid", "")), func(r *run) {
		r.sayNumbers("in", 100)
		r.pass(time.Second)
		r.reloadWith(strings.Replace(chainOfThree("mid", "delay: 1s"), "1h", "2h", 1))
		r.expectOutput("out", numbers(100))
	})
}

func TestANewClientIDLosesNothingOfTheOldSession(t *testing.T) {
	for _, oneSession := range []bool{false, true} {
		overVersions(t, passing(func(s *scenario) {
			s.settings.login, s.sourceHabits.oneSessionForLogin, s.sourceHabits.queue = true, oneSession, 1000
		}), func(r *run) {
			former := r.source.sessions[r.weir.session]
			end := r.source.goDown()
			r.stream(plain, 2, 300, 5*time.Millisecond, 0)
			r.changeClientID("new")
			r.weir.reload()
			r.stream(plain, 2, 300, 5*time.Millisecond, 0)
			end()
			r.await(time.Minute, func() bool { return r.status().Connections[0].Connects > 1 })
			r.stream(plain, 2, 4000, 2*time.Millisecond, 0)
			r.awaitDelivery(time.Minute, everyReading)
			r.expectNoDrops()
			r.checkOutput()
			r.checkEveryFilterStands()
			r.expect(oneSession || (len(former.subscriptions)+len(former.queued) == 0 && former.link == nil), "the old session is %+v", former)
			r.expect(len(r.status().Warnings) == 0, "Weir warns: %q", r.status().Warnings)
		})
	}
}

func TestASessionThatAnotherClientUsesIsLeftAlone(t *testing.T) {
	script(t, passing(func(*scenario) {}), func(r *run) {
		former := r.source.sessions[r.weir.session]
		for range 4 {
			former.link.hangUp(true) // as when the other client logs in
			r.pass(6 * time.Second)
		}
		r.weir.settings.clientID = "new"
		r.weir.reload()
		r.pass(time.Minute)
		r.expect(len(former.subscriptions) > 0, "Weir has unsubscribed the other client")
		r.expectLog("another client seems to use its id")
	})
}

func TestAStartWithAnotherClientIDWarns(t *testing.T) {
	script(t, passing(func(*scenario) {}), func(r *run) {
		r.whileStopped(func() { r.weir.settings.clientID = "new" })
		r.expectLog("former session stays there")
	})
}

func (r *run) notices() (text string) {
	for _, notice := range r.status().Pipelines[0].Notices {
		text += notice.Text
	}
	return text
}

func TestEachFilterThatBringsNothingIsNoticed(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in/a, to: out}]"), func(r *run) {
		r.say("in/a", "1", 1)
		r.reloadWith("[{name: p, from: [in/a, in/typo], to: out}]")
		r.say("in/a", "1", 1)
		r.pass(time.Minute)
		r.expect(strings.Contains(r.notices(), "from in/typo;"), "the notices are %q", r.notices())
		r.reloadWith("[{name: p, from: on/a, to: out}]")
		r.expect(r.notices() == "", "the notices are %q", r.notices())
		r.pass(time.Minute)
		r.expect(strings.Contains(r.notices(), "from on/a;"), "the notices are %q", r.notices())
	})
}

func TestOnlyTimeWithASubscriptionCountsTowardsANotice(t *testing.T) {
	script(t, withPipelines("[{name: p, from: in, steps: [gate: {when: payload.tmp > 1}], to: out}]"), func(r *run) {
		var end func()
		r.whileStopped(func() { end = r.source.goDown() })
		r.pass(time.Hour)
		end()
		r.pass(30 * time.Second)
		for range 3 {
			r.expect(r.notices() == "", "the notices are %q", r.notices())
			r.say("in", `{"temp":2}`, 1)
			r.pass(4 * time.Minute)
		}
		r.expect(strings.Contains(r.notices(), "the field tmp"), "the notices are %q", r.notices())
		r.expectLog("the field tmp")
	})
}

func alarmBehind(link, groupBy string) string {
	return fmt.Sprintf(`
- {name: a, from: in, steps: [delay: 20s], to: %[1]s}
- {name: b, from: %[1]s, group_by: %[2]s, urgent: {crosses: payload.v > 80, to: alarms}, steps: [window: {time: 1s}], to: out}`, link, groupBy)
}

func TestAnAlarmBehindARenamedTopicGetsItsAllClear(t *testing.T) {
	const alarm, allClear = `{"id":1,"v":85}`, `{"id":1,"v":70}`
	for _, groupBy := range []string{"topic", "[]", "id"} {
		for _, beforeEdit := range []time.Duration{time.Second, time.Minute} { // the alarm is still held, or is on
			for _, links := range [][]string{{"renamed"}, {"renamed", "third"}, {"renamed", "mid"}} {
				script(t, withPipelines(alarmBehind("mid", groupBy)), func(r *run) {
					r.say("in", alarm, 1)
					r.pass(beforeEdit)
					end := r.source.goDown()
					for _, link := range links {
						r.reloadWith(alarmBehind(link, groupBy))
					}
					end()
					r.pass(time.Minute)
					r.say("in", allClear, 1)
					r.pass(time.Minute)
					r.expectOutput("alarms", alarm+" "+allClear)
				})
			}
		}
	}
}

func TestInputAfterAnEditOvertakesNothingThatAFedPipelineHolds(t *testing.T) {
	const pipelines = "[{name: a, from: in, steps: [delay: %s], to: %s}, {name: b, from: %[2]s, steps: [delay: %[1]s], to: out}]"
	s := withPipelines(fmt.Sprintf(pipelines, "1h", "mid"))
	s.sourceHabits.queue = 0
	for _, size := range []int{1, 100_000} {
		script(t, s, func(r *run) {
			for range 100 {
				r.say("in", strings.Repeat("x", size), 1)
			}
			r.pass(time.Second)
			r.watchTurns()
			r.after(500*time.Millisecond, func() { r.say("in", "newest", 1) })
			r.reloadWith(fmt.Sprintf(pipelines, "0s", "renamed"))
			r.expect(slices.Index(r.ledger.others["out"], "newest") == 100, "it comes behind %d", slices.Index(r.ledger.others["out"], "newest"))
		})
	}
}

func TestPipelinesThatMayFeedEachOtherRetire(t *testing.T) {
	script(t, withPipelines("[{name: a, from: a/x, to: 'b/{to}'}, {name: b, from: b/x, to: 'a/{to}'}]"), func(r *run) {
		r.reloadWith("[{name: other, from: in, to: out}]")
		r.expect(len(r.source.sessions[r.weir.session].subscriptions) == 1, "Weir is still subscribed to the old topics")
	})
}

func TestAFedPipelineWaitsForABrokerThatIsSlowToRoute(t *testing.T) {
	s := withPipelines(chainOfThree("mid", ""))
	s.sourceHabits.routesAfter = 200 * time.Millisecond
	script(t, s, func(r *run) {
		r.sayNumbers("in", 100)
		r.pass(time.Second)
		r.reloadWith(chainOfThree("renamed", ""))
		r.expectOutput("out", numbers(100))
	})
}

func TestWeirDoesWithoutAFormerSessionThatItCannotHave(t *testing.T) {
	for reason, trouble := range map[string]func(r *run, former string){
		"refused": func(r *run, former string) { r.source.banned = former },
		"another client": func(r *run, former string) {
			for n := range time.Duration(30) { // as when it logs in
				r.after(n*time.Second, func() {
					if l := r.source.sessions[former].link; l != nil && r.weir.session != former {
						l.hangUp(true)
					}
				})
			}
		},
	} {
		script(t, passing(func(*scenario) {}), func(r *run) {
			trouble(r, r.weir.session)
			r.changeClientID("new")
			r.weir.reload()
			r.pass(time.Second)
			r.stream(plain, 1, 100, time.Second, 0)
			r.expect(r.ledger.readings[0].delivered > 0 && r.ledger.readings[0].deliveredAt-r.ledger.readings[0].at < 7*time.Second, "input has waited")
			r.expect(regexp.MustCompile("stays there.*"+reason).MatchString(r.weir.log.String()), "Weir has not given up")
		})
	}
}

func TestARefusedFilterIsNotBlamedAndHidesNoOther(t *testing.T) {
	script(t, withPipelines("[{name: p, from: [typo, secret], to: out}]"), func(r *run) {
		r.whileStopped(func() {
			r.source.forgetAll()
			r.source.strictFilters, r.source.filters = true, []string{"typo"}
		})
		r.pass(time.Minute)
		r.expect(strings.Contains(r.notices(), "from typo;"), "the notices are %q", r.notices())
	})
}

func TestATopicThatIsRenamedInTwoReloadsLosesNothing(t *testing.T) {
	const pipelines = "[{name: a, from: in, steps: [delay: 1h], to: %s}, {name: b, from: %s, to: out}]"
	script(t, withPipelines(fmt.Sprintf(pipelines, "mid", "mid")), func(r *run) {
		r.sayNumbers("in", 100)
		r.pass(time.Second)
		end := r.source.goDown()
		r.reloadWith(fmt.Sprintf(pipelines, "renamed", "mid"))
		r.reloadWith(fmt.Sprintf(pipelines, "renamed", "renamed"))
		end()
		r.pass(time.Minute)
		r.expectOutput("out", numbers(100))
	})
}

func TestAFormerIDThatCannotLogInMakesNoBrokerDrop(t *testing.T) {
	script(t, usualScenario(settings{kinds: []kind{plain}}), func(r *run) {
		r.source.banned = r.weir.session
		r.changeClientID("new")
		r.weir.reload()
		r.pass(100 * time.Millisecond)
		r.stream(plain, 1, 5000, time.Millisecond, 0)
		r.pass(time.Second)
		r.expect(len(r.ledger.output["out/plain/0"]) == 5000, "%d have come out", len(r.ledger.output["out/plain/0"]))
	})
}

func TestAFormerSessionThatStaysSubscribedIsLeftOnceItsBacklogIsThrough(t *testing.T) {
	script(t, passing(func(s *scenario) { s.sourceHabits.keepsFilters = true }), func(r *run) {
		r.changeClientID("new")
		r.weir.reload()
		r.stream(plain, 1, 600, 100*time.Millisecond, 0)
		r.awaitDelivery(time.Second, everyReading)
		r.expect(r.duplicates() < 150, "%d have come twice", r.duplicates())
	})
}
