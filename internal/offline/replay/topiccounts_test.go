package replay

import (
	"fmt"
	"strings"
	"testing"

	"weir/message"
)

func TestABusyTopicIsFoundInBoundedMemoryHoweverLateItComes(t *testing.T) {
	const oneOffs, busy = 20_000, 100
	var counts topicCounts
	padding := strings.Repeat("x", 1000)
	for n := range oneOffs {
		counts.add(message.Broker, fmt.Sprint(padding, n))
		if n >= oneOffs/2 && n%(oneOffs/2/busy) == 0 {
			counts.add(message.Broker, "busy")
		}
		if len(counts.byTopic) > maxCountedBytes/len(padding) {
			t.Fatalf("it keeps %d topics", len(counts.byTopic))
		}
	}
	if first := counts.busiest()[0]; first.Topic != "busy" || first.Messages > busy || first.Messages < busy-5 {
		t.Errorf("the busiest is %.20s, with %d", first.Topic, first.Messages)
	}
	if counts.total != oneOffs+busy || !counts.approximate {
		t.Errorf("the total is %d, and approximate is %t", counts.total, counts.approximate)
	}
}
