package watch

import (
	"testing"
	"time"
)

func TestTheTableHasTheBusiestThatFitAndCountsWhatIsMissed(t *testing.T) {
	var r Ranking
	r.add(&Count{Pipeline: "p", Device: "quiet", In: 1}, 0)
	r.add(&Count{Device: "loud", In: 30, Out: 2, BytesIn: 90}, 0)
	r.add(&Count{}, 7)
	want := "2 devices in 4s, busiest first\n\npipeline  device  in  in/s  out  bytes in\n(none)    loud    30  7.5   2    90 B\n"
	if got := r.Table(4*time.Second, 80, 1); got != want || r.Missed() != 7 {
		t.Errorf("with %d missed, the table is\n%s", r.Missed(), got)
	}
}
