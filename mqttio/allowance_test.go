package mqttio

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// simulate runs a minute of a broker whose limit on unacknowledged messages may change, and which
// gets a message after each gap. It returns the syncs a second, and how long the broker held messages back.
func simulate(gap func() time.Duration, limit func(elapsed time.Duration) int) (syncs float64, delays []time.Duration) {
	const length, syncTime = time.Minute, 500 * time.Microsecond
	var a allowance
	start := time.Unix(1e9, 0)
	for now, next := start, start; next.Sub(start) < length; {
		if due := a.due(); a.unacknowledged > 0 && (!due.After(next) || !due.After(now) || a.unacknowledged >= limit(now.Sub(start))) {
			now = later(now, due).Add(syncTime)
			a.acknowledge(a.unacknowledged, now)
			syncs++
			continue
		}
		now = later(now, next)
		arrived := 0
		for ; !next.After(now) && a.unacknowledged+arrived < limit(now.Sub(start)); arrived++ {
			delays, next = append(delays, now.Sub(next)), next.Add(gap())
		}
		a.arrive(arrived, now)
	}
	slices.Sort(delays)
	return syncs / length.Seconds(), delays
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func steady(rate int) func() time.Duration {
	return func() time.Duration { return time.Second / time.Duration(rate) }
}

func random(rate int) func() time.Duration {
	source := rand.New(rand.NewPCG(1, 2))
	return func() time.Duration { return time.Duration(source.ExpFloat64() * float64(time.Second) / float64(rate)) }
}

func TestDeferredAcknowledgementsSaveSyncsAndStarveNoBroker(t *testing.T) {
	for _, test := range []struct {
		rate, limit int
		maxSyncs    float64
	}{{10, 20, 1.5}, {200, 20, 11}, {2000, 1000, 7}, {2000, 20, 101}, {200, 10, 21}, {10, 1, 11}, {200, 1, 205}, {1000, 1, 1020}} {
		for name, gaps := range map[string]func(int) func() time.Duration{"steady": steady, "random": random} {
			syncs, delays := simulate(gaps(test.rate), func(time.Duration) int { return test.limit })
			p95, worst := delays[len(delays)*95/100], delays[len(delays)-1]
			if syncs > test.maxSyncs || p95 > 3*time.Millisecond || worst > maxSilence+time.Millisecond {
				t.Errorf("%+v, %s: %.1f syncs a second; delays of %v at p95, and %v at worst", test, name, syncs, p95, worst)
			}
		}
	}
}

func TestABurstAfterQuietIsHardlyHeldUp(t *testing.T) {
	for _, limit := range []int{1, 10, 20} {
		sent := 0
		_, delays := simulate(func() time.Duration {
			if sent++; sent%200 == 0 {
				return 5 * time.Second
			}
			return time.Millisecond
		}, func(time.Duration) int { return limit })
		if worst := delays[len(delays)-1]; worst > 2*minProbe {
			t.Errorf("with a limit of %d, a message waits for %v", limit, worst)
		}
	}
}

func TestABrokerThatComesToAllowFewerIsNotStarved(t *testing.T) {
	_, delays := simulate(steady(500), func(elapsed time.Duration) int {
		if elapsed < 10*time.Second {
			return 100
		}
		return 2
	})
	if p90, worst := delays[len(delays)*9/10], delays[len(delays)-1]; p90 > time.Millisecond || worst > 3*maxSilence {
		t.Errorf("delays of %v at p90, and %v at worst", p90, worst)
	}
}
