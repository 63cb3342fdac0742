package mqttio

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// expectAllThrough checks that nothing is set aside, and that the last copies are in order.
func (r *rig) expectAllThrough(limit time.Duration, lines []string) {
	r.t.Helper()
	r.awaitDrained(limit)
	expectEqual(r.t, "published", lastCopies(r.published()), lines)
	expectEqual(r.t, "set aside", r.regular.setAside, nil)
	if strings.Contains(r.log(), "duplicate client id") {
		r.t.Error("a duplicate client id is blamed")
	}
}

func TestABacklogDrainsQuicklyOverALongLinkAndUrgentOutputOvertakesIt(t *testing.T) {
	overVersions(t, func(r *rig) {
		lines := numbered("out %d", 10_000)
		r.delay = 100 * time.Millisecond
		r.regular.add(1, lines...)
		r.start()
		r.pause(time.Second)
		r.urgent.add(1, "alarm fire")
		r.await(300*time.Millisecond, "alarm", r.urgent.isEmpty)
		r.awaitDrained(5 * time.Second)
		expectEqual(r.t, "published", slices.DeleteFunc(r.published(), func(line string) bool { return line == "alarm fire" }), lines)
	})
}

// Each limiter takes 100 a second.
var limiters = map[string]func() (takes func() bool){
	"in each second": func() func() bool {
		counts := map[int64]int{}
		return func() bool {
			counts[time.Now().Unix()]++
			return counts[time.Now().Unix()] <= 100
		}
	},
	"in a bucket of 100": func() func() bool { return bucket(100) },
	"in a bucket of 2":   func() func() bool { return bucket(2) },
}

func bucket(size float64) (takes func() bool) {
	tokens, last := size, time.Now()
	return func() bool {
		if tokens, last = min(size, tokens+100*time.Since(last).Seconds()), time.Now(); tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func TestARateLimitSetsNothingAsideHoweverItRefuses(t *testing.T) {
	for name, limiter := range limiters {
		for _, refusal := range []answer{0x97, 0x83, ignore, hangUp} {
			t.Run(fmt.Sprint(name, refusal), func(t *testing.T) {
				withRig(t, refusal > accept, func(r *rig) {
					takes, lines := limiter(), numbered("out %d", 1000)
					r.onPublish = func(publish) answer {
						if takes() {
							return accept
						}
						return refusal
					}
					r.regular.add(1, lines...)
					r.start()
					r.expectAllThrough(30*time.Second, lines)
				})
			})
		}
	}
}

func TestOutputGoesOnAfterAnyLongRefusal(t *testing.T) {
	for _, refusal := range []answer{0x83, ignore, hangUp} {
		withRig(t, true, func(r *rig) {
			end, lines := time.Now().Add(20*time.Second), numbered("out %d", 50)
			r.onPublish = func(publish) answer {
				if time.Now().Before(end) && len(r.accepted) >= 10 {
					return refusal
				}
				return accept
			}
			r.regular.add(1, lines...)
			r.start()
			r.expectAllThrough(time.Minute, lines)
		})
	}
}

func TestOnlyFinalCodesSetAMessageAside(t *testing.T) {
	withRig(t, true, func(r *rig) {
		codes := map[string]answer{"a": 0x87, "b": 0x90, "c": 0x95, "d": 0x99, "out": accept}
		r.onPublish = func(m publish) answer { return codes[m.topic] }
		r.regular.add(1, "a 1", "a 2", "out 3", "b 4", "c 5", "d 6", "not\xffutf8 7", "out 8")
		r.start()
		r.awaitDrained(time.Second)
		expectEqual(t, "published", r.published(), []string{"out 3", "out 8"})
		expectEqual(t, "set aside", r.regular.setAside, []string{"a 1", "a 2", "b 4", "c 5", "d 6", "not\xffutf8 7"})
	})
}

// closingOn makes the broker close the connection on topics with these prefixes.
func (r *rig) closingOn(prefixes ...string) {
	r.onPublish = func(m publish) answer {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(m.topic, prefix) }) {
			return hangUp
		}
		return accept
	}
}

func TestDeniedMessagesBlockNothingBehindThem(t *testing.T) {
	for _, prefixes := range [][]string{{"denied"}, {"denied", "$"}} {
		for _, run := range []int{1, 2, 100} {
			withRig(t, false, func(r *rig) {
				denied := numbered("denied %d", run)
				r.closingOn(prefixes...)
				r.regular.add(1, slices.Concat(denied, []string{"out 1", "out 2", "denied again", "out 3", "denied last"})...)
				r.start()
				r.awaitDrained(10 * time.Second)
				expectEqual(t, "first copies", slices.Compact(r.published()), []string{"out 1", "out 2", "out 3"})
				expectEqual(t, "set aside", r.regular.setAside, append(denied, "denied again", "denied last"))
			})
		}
	}
}

func TestADeniedMessageWaitsForAWitnessFromEitherLane(t *testing.T) {
	withRig(t, false, func(r *rig) {
		r.closingOn("denied", "$")
		r.urgent.add(1, "denied 1")
		r.start()
		if r.pause(time.Minute); r.urgent.isEmpty() || r.client.Status().Connects > 40 {
			t.Errorf("with no other publish, %q is set aside after %d logins", r.urgent.setAside, r.client.Status().Connects)
		}
		r.regular.add(1, "out 1")
		r.awaitDrained(2 * time.Second)
		expectEqual(t, "set aside", r.urgent.setAside, []string{"denied 1"})
	})
}

func TestAPublisherRestsOnceItsTrialHasEmptiedTheQueue(t *testing.T) {
	withRig(t, false, func(r *rig) {
		r.closingOn("denied")
		r.regular.add(1, "denied 1")
		r.start()
		r.awaitDrained(2 * time.Second)
		time.Sleep(2 * knownToCloseFor)
		r.reconnect() // virtual time would stand still if the publisher spun
		r.regular.add(1, "out 1")
		r.awaitDrained(time.Second)
	})
}

func TestASlowLinkSetsNothingAside(t *testing.T) {
	for _, strict := range []bool{false, true} {
		overVersions(t, func(r *rig) {
			lines := []string{"out before", "out " + strings.Repeat("x", 200_000), "out after"}
			r.bytesPerSecond, r.strictKeepAlive, r.options.Broker.KeepAlive = 20_000, strict, 2*time.Second
			r.regular.add(1, lines...)
			r.start()
			if r.expectAllThrough(40*time.Second, lines); !strict && r.logins != 1 {
				r.t.Errorf("%d logins", r.logins)
			}
		})
	}
}

func TestALinkThatIsCutLikeClockworkSetsNothingAside(t *testing.T) {
	withRig(t, false, func(r *rig) {
		r.bytesPerSecond, r.lifetime = 20_000, time.Second
		r.regular.add(1, "out "+strings.Repeat("x", 50_000), "out after")
		r.start()
		r.pause(2 * time.Minute)
		expectEqual(t, "set aside", r.regular.setAside, nil)
	})
}

func TestADeadLinkIsGivenUp(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.options.Broker.KeepAlive = 2 * time.Second
		r.start()
		r.step()
		r.do(func() { r.deaf = true })
		r.await(5*time.Second, "loss", func() bool { return !r.client.Status().Connected })
	})
}

func TestAnUnfinishedQoS2PublishSwallowsNoLaterOne(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.sessions = 1
		r.unreleased[1<<16-1] = publish{topic: "out", payload: "left over"}
		r.onPublish = func(m publish) answer {
			if m.payload == "2" && r.logins == 1 {
				return hangUp
			}
			return accept
		}
		r.regular.add(2, numbered("out %d", 5)...)
		r.start("in")
		r.expectAllThrough(time.Second, append([]string{"out left over"}, numbered("out %d", 5)...))
		if len(r.unreleased) > 0 {
			r.t.Errorf("unfinished: %v", r.unreleased)
		}
	})
}

func TestMaxRateIsKeptAndReached(t *testing.T) {
	withRig(t, false, func(r *rig) {
		r.options.Broker.Pace = time.Millisecond
		r.regular.add(1, numbered("out %d", 2000)...)
		r.start()
		if r.pause(time.Second); len(r.published()) < 990 || len(r.published()) > 1002 {
			t.Errorf("%d left in a second, want 1,000", len(r.published()))
		}
	})
}

func TestAStopWaitsForWhatIsInFlight(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.delay = time.Second
		r.regular.add(1, "out 1", "out 2")
		r.start()
		r.await(2*time.Second, "publishes", func() bool { return len(r.published()) == 2 })
		if r.stop(); !r.regular.isEmpty() || r.farewells != 1 {
			r.t.Errorf("%d would be sent again, and the broker has read %d DISCONNECTs", len(r.regular.messages), r.farewells)
		}
		if s := r.client.Status(); s.Sent < 40 || s.Received < 12 {
			r.t.Errorf("counted %d bytes sent and %d received", s.Sent, s.Received)
		}
	})
}
