package conn

import (
	"slices"
	"testing"
	"time"
)

const allowedBytes = 16 << 10

// planAfter returns the wait that follows a period in which that many messages of 100 bytes came.
func planAfter(g *gatherer, messages int, qos byte, answers, room int) gathering {
	for range messages {
		g.count(100, qos)
	}
	return g.plan(g.period.start.Add(busyPeriod), Expectation{Answers: answers, Messages: room, Bytes: allowedBytes})
}

func TestWhatAReadWaitsFor(t *testing.T) {
	for name, test := range map[string]struct {
		messages      int
		qos           byte
		answers, room int
		want          gathering
	}{
		"a quiet link":               {messages: 2},
		"a busy one":                 {messages: 3, want: gathering{allowedBytes, maxGathering, true}},
		"what the broker allows":     {messages: 200, qos: 1, room: 20, want: gathering{1950, 8 * time.Millisecond, true}},
		"no more than ack_batch KiB": {messages: 200, qos: 1, room: 1000, want: gathering{allowedBytes, maxGathering, true}},
		"a broker that allows 1":     {messages: 200, qos: 1, room: 1, want: gathering{50, 400 * time.Microsecond, true}},
		"a few answers are awaited":  {messages: 200, answers: 1},
		"many are":                   {messages: 200, answers: 20, want: gathering{80, answerGathering, false}},
	} {
		if got := planAfter(&gatherer{}, test.messages, test.qos, test.answers, test.room); got != test.want {
			t.Errorf("%s: %+v, want %+v", name, got, test.want)
		}
	}
}

func TestWaitsShrinkAndThenStopWhileTheBrokerHoldsABacklogBack(t *testing.T) {
	g := &gatherer{}
	planAfter(g, 200, 1, 0, 20)
	var waits []time.Duration
	for range backlogAfter + 1 {
		if g.latest.asked > 0 {
			g.timeOut()
		}
		waits = append(waits, planAfter(g, 200, 1, 0, 20).patience/time.Millisecond)
	}
	if want := append(slices.Repeat([]time.Duration{1}, backlogAfter-1), 0, 1); !slices.Equal(waits, want) {
		t.Errorf("waits of %d ms, want %d", waits, want)
	}
}

func TestReadsRestFromWaitingForASenderWhoWaitsToo(t *testing.T) {
	g := &gatherer{}
	planAfter(g, 200, 0, 0, 0)
	g.timeOut()
	planAfter(g, 1, 0, 0, 0)
	if got := planAfter(g, 200, 0, 0, 0); got != (gathering{}) {
		t.Errorf("the next busy period waits for %+v", got)
	}
}
