package store_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
	"weir/mqttio/inbound"
	"weir/mqttio/packet"
	"weir/processor"
)

const logName = "state.log"

const (
	threes  = "pipelines: [{name: p, from: in/+, group_by: topic, steps: [window: {length: 3, select: all}], to: out}]"
	passAll = "pipelines: [{name: p, from: in/+, to: out}]"
)

var monday = clock.At(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// rig does the daemon's part around a store.
type rig struct {
	*store.Store
	tb     testing.TB
	engine *processor.Engine
	inbox  *inbound.Inbox
	out    *store.Outbox
}

// usual and small are sizes of segments. With the second, a small state goes through every stage.
const usual, small = 1 << 20, 4 << 10

func open(tb testing.TB, disk store.Disk, size int, expected ...processor.Spec) (*rig, error) {
	r := &rig{tb: tb, inbox: inbound.New(0), engine: processor.New(processor.Options{Durable: true, Expected: expected})}
	var err error
	r.Store, err = store.Open(store.Options{
		Disk: disk, State: r.engine, Evidence: [...]store.Evidence{&r.inbox.Suspects, &inbound.Suspects{}}, Wall: monday.Wall,
		Sizes: store.Sizes{Segment: int64(size), Slack: int64(size), Piece: size / 4},
	})
	if err == nil {
		r.out = r.Outbox(store.Broker)
	}
	return r, err
}

var parsed = map[string]*config.Config{}

// start opens a store and configures its engine, at the stored time or on monday.
func start(tb testing.TB, disk store.Disk, text string, size int) *rig {
	tb.Helper()
	if parsed[text] == nil {
		cfg, err := config.Parse("test.yaml", []byte(text))
		check(tb, err)
		parsed[text] = cfg
	}
	r, err := open(tb, disk, size, parsed[text].Pipelines...)
	check(tb, err)
	r.engine.Configure(clock.Instant{Steady: max(r.Saved.Steady, monday.Steady)}, parsed[text].Plan())
	return r
}

func (r *rig) add(topic, payload string) {
	r.engine.Add(monday, message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: 1})
	r.queue()
}

func (r *rig) queue() {
	for _, effect := range r.engine.Effects() {
		if effect.Publishes() {
			r.out.Add(0, effect.Outgoing)
		}
	}
}

// commit returns once the input so far could be acknowledged.
func (r *rig) commit() {
	r.tb.Helper()
	err := r.Commit(monday, store.Everything)
	check(r.tb, err)
	check(r.tb, r.Sync())
}

// peek returns up to n messages from the head on.
func peek(outbox *store.Outbox, n int) (messages []message.Queued) {
	for next := uint64(0); len(messages) < n; {
		m, found := outbox.Next(next)
		if !found {
			break
		}
		messages, next = append(messages, m), m.Number+1
	}
	return messages
}

func waiting(outbox *store.Outbox) (messages []message.Outgoing) {
	for _, m := range peek(outbox, math.MaxInt) {
		messages = append(messages, m.Outgoing)
	}
	return messages
}

// addReceipt has the evidence note a message with that packet id.
func (r *rig) addReceipt(id uint16) {
	r.inbox.Receive(monday.Steady, &packet.Packet{Incoming: message.Incoming{QoS: 1}, ID: id}, inbound.Overlap{})
	r.inbox.Take()
}

// receipts returns the packet ids in the evidence.
func (r *rig) receipts() (ids []uint16) {
	var saved wire.Encoder
	r.inbox.Suspects.Save(&saved, true)
	in := wire.NewDecoder(saved.Bytes)
	in.Bool()
	for range in.Len() {
		ids = append(ids, uint16(in.Uint()))
		in.Fixed()
	}
	return ids
}

func (r *rig) tidy() {
	r.tb.Helper()
	for r.WantsTidying() {
		check(r.tb, r.Tidy(monday))
	}
}

// publish settles up to n waiting messages, and returns their numbers.
func (r *rig) publish(n int) (numbers []int) {
	for _, m := range peek(r.out, n) {
		numbers = append(numbers, numberOf(r.tb, m.Payload))
		r.out.Settle(&m)
	}
	r.out.Next(0) // it passes over what damage has taken from the end
	return numbers
}

// all publishes every message that is held or waiting, and returns their numbers, sorted.
func (r *rig) all() []int {
	r.engine.ReleaseAll(monday)
	r.queue()
	numbers := r.publish(r.OutboxMessages() + 1)
	slices.Sort(numbers)
	return numbers
}

// contents is all for files in which there must be no damage.
func contents(tb testing.TB, files map[string][]byte) []int {
	tb.Helper()
	r := start(tb, storetest.New(files), threes, usual)
	numbers := r.all()
	if damage := r.realDamage(); len(damage) > 0 {
		tb.Fatalf("false alarm: %v", damage)
	}
	return numbers
}

func (r *rig) realDamage() []store.Damage {
	return slices.DeleteFunc(r.TakeDamage(), func(d store.Damage) bool { return d.Torn })
}

func segmentsIn(files map[string][]byte) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !strings.HasPrefix(name, "outbox-") })
}

// crashes returns what kill -9 would leave, and a power cut with none or some of the unsynced sectors.
func crashes(disk *storetest.Disk, random *rand.Rand) map[string]map[string][]byte {
	return map[string]map[string][]byte{
		"kill -9":           disk.Files(),
		"power cut":         disk.SyncedFiles(),
		"partial power cut": disk.FilesAfterPowerCut(func() bool { return random.IntN(2) == 0 }),
	}
}

func numberOf(tb testing.TB, payload string) (n int) {
	tb.Helper()
	_, err := fmt.Sscan(payload, &n)
	check(tb, err)
	return n
}

// addNumber adds message n, of about size bytes, to one of four groups.
func (r *rig) addNumber(n, size int) {
	r.add(fmt.Sprint("in/", n%4), fmt.Sprint(n, " ", strings.Repeat("x", size)))
}

// run returns the numbers from first up to, but without, end.
func run(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}
