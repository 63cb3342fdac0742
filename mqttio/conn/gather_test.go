package conn

import (
	"testing"
	"time"
)

// planAfter returns the wait that follows a period in which that many messages of 100 bytes came.
func planAfter(g *gatherer, messages int, qos byte, answers, room int) gathering {
	for range messages {
		g.count(100, qos)
	}
	return g.plan(g.period.start.Add(busyPeriod), answers, func() int { return room })
}

func TestWhatAReadWaitsFor(t *testing.T) {
	for name, test := range map[string]struct {
		messages      int
		qos           byte
		answers, room int
		want          gathering
	}{
		"a quiet link":              {messages: 39},
		"a busy one":                {messages: 40, want: gathering{gatherBytes, maxGathering}},
		"what the broker allows":    {messages: 200, qos: 1, room: 20, want: gathering{1950, 8 * time.Millisecond}},
		"a broker that allows 1":    {messages: 200, qos: 1, room: 1, want: gathering{50, 400 * time.Microsecond}},
		"a few answers are awaited": {messages: 200, answers: 1},
		"many are":                  {messages: 200, answers: 20, want: gathering{80, answerGathering}},
	} {
		if got := planAfter(&gatherer{}, test.messages, test.qos, test.answers, test.room); got != test.want {
			t.Errorf("%s: %+v, want %+v", name, got, test.want)
		}
	}
}

func TestReadsStopWaitingOnceThatHasHeldTheBrokerUp(t *testing.T) {
	g := &gatherer{}
	planAfter(g, 200, 1, 0, 20)
	g.timedOut(g.period.start)
	periods := 1
	for planAfter(g, 200, 1, 0, 20) == (gathering{}) {
		periods++
	}
	if rest := time.Duration(periods) * busyPeriod; rest != restAfterMiss {
		t.Errorf("reads waited again after %v", rest)
	}
}
