package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
	"weir/message/clock"
	"weir/processor"
)

const logName = "state.log"

const threes = "pipelines: [{name: p, from: in/+, group_by: topic, steps: [window: {length: 3, select: all}], to: out}]"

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
}

func open(tb testing.TB, disk store.Disk) (*rig, error) {
	r := &rig{tb: tb, engine: processor.New(processor.Options{Durable: true})}
	var err error
	r.Store, err = store.Open(disk, r.engine, func() {})
	return r, err
}

func start(tb testing.TB, disk store.Disk, text string) *rig {
	tb.Helper()
	r, err := open(tb, disk)
	check(tb, err)
	cfg, err := config.Parse("test.yaml", []byte(text))
	check(tb, err)
	r.engine.Configure(monday, cfg.Plan(), func() {})
	return r
}

func (r *rig) add(topic, payload string) {
	r.engine.Add(monday, message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: 1})
	r.queue()
}

func (r *rig) queue() {
	for _, effect := range r.engine.Effects() {
		if effect.Publishes() {
			r.Broker.Add(effect.Outgoing)
		}
	}
}

// commit returns once the input so far could be acknowledged.
func (r *rig) commit() {
	r.tb.Helper()
	_, err := r.Commit(monday, store.Everything)
	check(r.tb, err)
	check(r.tb, r.Sync())
	r.Release()
}

func waiting(outbox *store.Outbox) []message.Outgoing {
	count, _ := outbox.Size()
	messages := make([]message.Outgoing, count)
	return messages[:outbox.Peek(0, messages)]
}

// contents opens the files, and returns the number of each message held or waiting, sorted.
func contents(tb testing.TB, files map[string][]byte) []int {
	tb.Helper()
	r := start(tb, storetest.New(files), threes)
	r.engine.ReleaseAll(monday)
	r.queue()
	r.commit()
	var numbers []int
	for _, m := range waiting(r.Broker) {
		numbers = append(numbers, numberOf(tb, m.Payload))
	}
	slices.Sort(numbers)
	return numbers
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

// isRunFromZero reports whether the numbers are 0, 1, 2 and so on.
func isRunFromZero(numbers []int) bool {
	for i, n := range numbers {
		if n != i {
			return false
		}
	}
	return true
}
