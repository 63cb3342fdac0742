package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
)

// model is what an outbox should hold.
type model struct {
	ahead  []message.Outgoing
	parked map[string][]message.Outgoing
}

func (m *model) size() int {
	size := len(m.ahead)
	for _, messages := range m.parked {
		size += len(messages)
	}
	return size
}

// passHead settles or parks the first n messages, and checks them.
func (m *model) passHead(t *testing.T, outbox *store.Outbox, n int, parks func() bool) {
	t.Helper()
	got := peek(outbox, n)
	if len(got) != min(n, len(m.ahead)) {
		t.Fatalf("%d messages of %d are at the head", len(got), len(m.ahead))
	}
	for _, first := range got {
		if first.Outgoing != m.ahead[0] {
			t.Fatalf("the head is %.20q, want %.20q", first.Payload, m.ahead[0].Payload)
		}
		if len(m.parked[first.Topic]) > 0 || parks() {
			outbox.Park(&first)
			m.parked[first.Topic] = append(m.parked[first.Topic], first.Outgoing)
		} else {
			outbox.Settle(&first)
		}
		m.ahead = m.ahead[1:]
	}
}

// settleParked settles up to n of a topic's parked messages, and checks them.
func (m *model) settleParked(t *testing.T, outbox *store.Outbox, topic string, n int) {
	t.Helper()
	for range min(n, len(m.parked[topic])) {
		numbers, _ := outbox.Parked(topic)
		if len(numbers) != len(m.parked[topic]) {
			t.Fatalf("%s has %d parked messages, want %d", topic, len(numbers), len(m.parked[topic]))
		}
		first, _ := outbox.ReadParked(numbers[0])
		if first.Outgoing != m.parked[topic][0] {
			t.Fatalf("the first of %s is %.20q, want %.20q", topic, first.Payload, m.parked[topic][0].Payload)
		}
		outbox.Settle(&first)
		m.parked[topic] = m.parked[topic][1:]
	}
}

func TestEachLaneAndEachParkedTopicIsAQueueThroughSegmentsAndRestarts(t *testing.T) {
	const topics = 6
	random := rand.New(rand.NewPCG(2, 2))
	disk := storetest.New(nil)
	r := start(t, disk, passAll, small)
	var models [len(store.Lanes)]model
	for lane := range models {
		models[lane].parked = map[string][]message.Outgoing{}
	}
	for step := range 20_000 {
		lane, topic := store.Lanes[random.IntN(len(store.Lanes))], fmt.Sprint(random.IntN(topics))
		outbox, want := r.Outbox(lane), &models[lane]
		switch action := random.IntN(100); {
		case action < 70:
			m := message.Outgoing{QoS: byte(step % 3), Retain: step%2 == 0, Pipeline: lane.String(), Suspicion: message.Suspicion(step % 3)}
			m.Topic, m.Payload = topic, fmt.Sprint(step, strings.Repeat("\x00", random.IntN(900)))
			outbox.Add(0, m)
			want.ahead = append(want.ahead, m)
		case action < 80:
			want.passHead(t, outbox, random.IntN(16), func() bool { return random.IntN(30) == 0 })
		case action < 84:
			want.settleParked(t, outbox, topic, random.IntN(30))
		case action < 99:
			check(t, r.Tidy(monday))
		default:
			err := r.Commit(monday, store.Required)
			check(t, err)
			disk = storetest.New(disk.Files())
			r = start(t, disk, passAll, small)
		}
		if count, _ := r.Outbox(lane).Size(); count != want.size() || len(r.TakeDamage()) > 0 {
			t.Fatalf("step %d: %v counts %d messages of %d, or reports damage", step, lane, count, want.size())
		}
	}
	for _, lane := range store.Lanes {
		models[lane].passHead(t, r.Outbox(lane), models[lane].size(), func() bool { return false })
		for topic := range topics {
			models[lane].settleParked(t, r.Outbox(lane), fmt.Sprint(topic), models[lane].size())
		}
	}
	r.tidy()
	if left := segmentsIn(disk.Files()); len(left) > 0 || r.OutboxBytes() != 0 {
		t.Errorf("drained outboxes count %d bytes, and leave %v", r.OutboxBytes(), left)
	}
}

// parkEvery adds count messages, of which each nth is on a topic that is then parked, and publishes the others.
func (r *rig) parkEvery(nth, count int) {
	for n := range count {
		m := message.Outgoing{Message: message.Message{Topic: "taken", Payload: fmt.Sprint(n, " ", strings.Repeat("x", 200))}}
		if n%nth == 0 {
			m.Topic = "refused"
		}
		r.out.Add(0, m)
	}
	r.commit()
	r.tidy()
	for _, m := range peek(r.out, count) {
		if m.Topic == "refused" {
			r.out.Park(&m)
		} else {
			r.out.Settle(&m)
		}
	}
	r.commit()
	r.tidy()
}

func TestAFewParkedMessagesDoNotKeepAWholeBacklogOnDisk(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, passAll, small)
	r.parkEvery(10, 1000)
	size, files := 0, disk.Files()
	for _, name := range segmentsIn(files) {
		size += len(files[name])
	}
	if int64(size) > 2*r.OutboxBytes()+3*small || start(t, storetest.New(files), passAll, small).OutboxMessages() != 100 {
		t.Errorf("%d parked messages of %d bytes keep %d", r.OutboxMessages(), r.OutboxBytes(), size)
	}
}

func TestDamageAmongParkedMessagesCostsOnlyThoseAndIsReported(t *testing.T) {
	disk := storetest.New(nil)
	start(t, disk, passAll, small).parkEvery(1, 100)
	files := disk.Files()
	name := segmentsIn(files)[1]
	flipped := with(files, name, func(data []byte) []byte { data[100] ^= 1; return data })
	delete(files, name)
	for lost, files := range map[int]map[string][]byte{1: flipped, 15: files} {
		r := start(t, storetest.New(files), passAll, small)
		if damage := r.TakeDamage(); r.OutboxMessages() != 100-lost || !slices.ContainsFunc(damage, func(d store.Damage) bool { return d.Messages == lost }) {
			t.Errorf("%d messages are left, and the report is %v", r.OutboxMessages(), damage)
		}
	}
}

func TestRejectedMessagesAreKeptAsCaptureLines(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes, usual)
	for _, payload := range []string{"denied", "refused", "last"} {
		r.add("in/a", payload)
	}
	r.commit()
	check(t, r.out.Reject(peek(r.out, 2), "too large"))
	const want = `"topic":"out","qos":1,"retain":0,"payload":"refused","pipeline":"p","reason":"too large"}` + "\n"
	if kept := string(disk.SyncedFiles()["rejected.jsonl"]); !strings.HasSuffix(kept, want) || strings.Count(kept, "\n") != 2 {
		t.Errorf("rejected.jsonl holds %q", kept)
	}
	if rest := waiting(r.out); len(rest) != 1 || rest[0].Payload != "last" {
		t.Errorf("the outbox holds %+v", rest)
	}
}
