package store_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
)

func TestEachLaneIsAQueueThroughSegmentsAndRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	disk := storetest.New(nil)
	r := start(t, disk, passAll, small)
	var model [len(store.Lanes)][]message.Outgoing
	for step := range 3000 {
		lane := store.Lanes[random.IntN(len(store.Lanes))]
		outbox, want := r.Outbox(lane), model[lane]
		switch action := random.IntN(100); {
		case action < 70:
			m := message.Outgoing{QoS: byte(step % 3), Retain: step%2 == 0, Pipeline: lane.String()}
			m.Topic, m.Payload = fmt.Sprint(step), strings.Repeat("\x00", random.IntN(900))
			outbox.Add(m)
			model[lane] = append(want, m)
		case action < 85:
			r.Release()
			skip, into := random.IntN(len(want)+1), make([]message.Outgoing, 1+random.IntN(20))
			got := into[:outbox.Peek(skip, into)]
			if !slices.Equal(got, want[skip:min(len(want), skip+len(into))]) {
				t.Fatalf("step %d: %v gives %d wrong messages after %d of %d", step, lane, len(got), skip, len(want))
			}
			settled := random.IntN(len(got) + 1)
			outbox.Settle(settled)
			model[lane] = want[settled:]
		case action < 98:
			check(t, r.Tidy(monday))
		default:
			_, err := r.Commit(monday, store.Pressing)
			check(t, err)
			disk = storetest.New(disk.Files())
			r = start(t, disk, passAll, small)
		}
		if count, _ := r.Outbox(lane).Size(); count != len(model[lane]) {
			t.Fatalf("step %d: %v counts %d messages of %d", step, lane, count, len(model[lane]))
		}
	}
	r.Release()
	for _, lane := range store.Lanes {
		r.Outbox(lane).Settle(len(waiting(r.Outbox(lane))))
	}
	r.tidy()
	if left, damage := segmentsIn(disk.Files()), r.TakeDamage(); len(left) > 0 || r.OutboxBytes() != 0 || len(damage) > 0 {
		t.Errorf("drained outboxes count %d bytes, and leave %v and %v", r.OutboxBytes(), left, damage)
	}
}

func TestAPublisherDrainsWhileSegmentsAreWritten(t *testing.T) {
	const count = 3000
	r := start(t, storetest.New(nil), passAll, small)
	published := make(chan []int)
	go func() {
		var numbers []int
		for len(numbers) < count {
			next := r.publish(7)
			if numbers = append(numbers, next...); len(next) == 0 {
				<-r.out.Ready()
			}
		}
		published <- numbers
	}()
	for n := range count {
		if r.addNumber(n, 300); n%40 == 39 {
			r.commit()
			check(t, r.Tidy(monday))
		}
	}
	if got := <-published; !slices.Equal(got, run(0, count)) {
		t.Errorf("published %v", got)
	}
}

func TestThePublisherSeesOnlyWhatIsReleased(t *testing.T) {
	s := store.InMemory(func() {})
	urgent, m := s.Outbox(store.OutputUrgent), message.Outgoing{Message: message.Message{Topic: "t", Properties: format1Properties}}
	if urgent.Add(m); len(waiting(urgent)) > 0 {
		t.Error("a message is out before its release")
	}
	s.Release()
	if got := waiting(urgent); !reflect.DeepEqual(got, []message.Outgoing{m}) || len(s.Outbox(store.Output).Ready()) == 0 {
		t.Errorf("after a release the lane holds %v, or its broker's publisher is not told", got)
	}
}

func TestRejectedMessagesAreKeptAsCaptureLines(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes, usual)
	for _, payload := range []string{"denied", "refused", "last"} {
		r.add("in/a", payload)
	}
	r.commit()
	waiting(r.out)
	check(t, r.out.SetAside(2, "too large"))
	const want = `"topic":"out","qos":1,"retain":0,"payload":"refused","pipeline":"p","reason":"too large"}` + "\n"
	if kept := string(disk.SyncedFiles()["rejected.jsonl"]); !strings.HasSuffix(kept, want) || strings.Count(kept, "\n") != 2 {
		t.Errorf("rejected.jsonl holds %q", kept)
	}
	if rest, counted := waiting(r.out), r.TakeRejected(); len(rest) != 1 || rest[0].Payload != "last" || !slices.Equal(counted, []string{"p", "p"}) {
		t.Errorf("the outbox holds %+v, and the rejected are %v", rest, counted)
	}
}
