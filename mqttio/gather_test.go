package mqttio

import (
	"testing"
	"time"
)

// feed gives the gatherer a read of the same messages every millisecond.
func feed(g *gatherer, now *time.Time, reads, messages int, qos byte, timedOut bool) {
	for range reads {
		var t tally
		for range messages {
			t.add(100, qos)
		}
		if timedOut {
			g.noteTimeout()
		}
		*now = now.Add(time.Millisecond)
		g.observe(t, *now)
	}
}

func TestOnlyABusyConnectionWaits(t *testing.T) {
	g, now := newGatherer(), time.Unix(0, 0)
	for _, phase := range []struct{ perMillisecond, wantBytes int }{{1, 0}, {10, gatherBytes}, {1, 0}} {
		feed(g, &now, 50, phase.perMillisecond, 0, false)
		if bytes, _ := g.plan(); bytes != phase.wantBytes {
			t.Errorf("at %d,000 messages a second it waits for %d bytes", phase.perMillisecond, bytes)
		}
	}
}

// Each period it tries for one message more, and that one wait may be in vain.
func TestWaitsAdaptToWhatTheBrokerAllowsInFlight(t *testing.T) {
	const settling, observed = 50, 200
	for _, inFlight := range []int{20, 10, 3} {
		g, now, inVain := newGatherer(), time.Unix(0, 0), 0
		for read := range settling + observed {
			bytes, _ := g.plan()
			tooMany := bytes > 100*inFlight
			if read >= settling && tooMany {
				inVain++
			}
			feed(g, &now, 1, inFlight, 1, tooMany)
		}
		if bytes, _ := g.plan(); bytes == 0 || inVain > observed/int(busyPeriod.Milliseconds()) {
			t.Errorf("with %d messages in flight, %d of %d waits are in vain, and the next is for %d bytes", inFlight, inVain, observed, bytes)
		}
	}
}
