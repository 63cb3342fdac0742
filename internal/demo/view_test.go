package demo

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"weir/processor"
)

func TestTheViewFitsEightyColumns(t *testing.T) {
	var out strings.Builder
	v := newView(&out, false)
	v.introduce("127.0.0.1:65535", "127.0.0.1:65535")
	stats := make([]processor.Stats, len(sensors))
	for ticks := range 2 * columns * ticksPerColumn {
		for i := range sensors {
			value, _ := sensors[i].read(ticks)
			v.sent(i, value)
			v.survived("thinned/"+sensors[i].name, sensors[i].payload(value, time.Now()))
			stats[i].Received, stats[i].Blocked = 999_999, 999_999
		}
		if err := v.advance(stats); err != nil {
			t.Fatal(err)
		}
	}
	if err := v.conclude(); err != nil || !strings.Contains(out.String(), "trend") {
		t.Fatalf("%v, after\n%s", err, &out)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Fatalf("this is too wide:\n%s", line)
		}
	}
}
