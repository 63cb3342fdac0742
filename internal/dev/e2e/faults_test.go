package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"weir/internal/dev/testbed"
)

var (
	faultCount = flag.Int("faults", 9, "faults in each test that causes them")
	faultSeed  = flag.Uint64("seed", 1, "the seed that chooses those faults")
)

// In each of these pipelines, what must come out does not depend on timing or on
// input being taken twice.
const faultPipelines = `pipelines:
  - {name: all, from: in/+, group_by: topic, steps: [window: {time: 200ms, select: all}], to: 'out/all/{topic.1}'}
  - {name: changes, from: in/+, group_by: topic, steps: [deadband: {field: level}], to: 'middle/{topic.1}'}
  - {name: chained, from: middle/+, group_by: topic, steps: [delay: 100ms], to: 'out/changes/{topic.1}'}
  - {name: last, from: in/+, group_by: topic, steps: [window: {time: 300ms}], to: 'out/last/{topic.1}'}`

// Devices report in turn, and each one's level changes every levelLength readings.
const devices, levelLength = 20, 5

func reading(n int) testbed.Message {
	payload := fmt.Sprintf(`{"n":%d,"level":%d}`, n, n/devices/levelLength)
	return testbed.Message{Topic: fmt.Sprint("in/", n%devices), Payload: payload, QoS: 1}
}

// selected returns the numbers of the readings that must appear on each topic, in order.
func selected(readings int) map[string][]int {
	want := map[string][]int{}
	for n := range readings {
		for pipeline, must := range map[string]bool{"all": true, "changes": n/devices%levelLength == 0, "last": n >= readings-devices} {
			if topic := fmt.Sprint("out/", pipeline, "/", n%devices); must {
				want[topic] = append(want[topic], n)
			}
		}
	}
	return want
}

// keepConnected runs use on one connection after another until ctx ends.
func keepConnected(ctx context.Context, address string, login testbed.Login, receive func(testbed.Message), use func(*testbed.Client)) {
	for ctx.Err() == nil {
		if client, err := testbed.Dial(address, login, receive); err == nil {
			use(client)
			client.Close()
		}
		pause(ctx, 10*time.Millisecond)
	}
}

// pause paces the load and the faults. No result depends on its length.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// feed publishes about 1,000 readings a second until ctx ends, and returns how many the broker took.
func feed(ctx context.Context, address string) (readings int) {
	keepConnected(ctx, address, testbed.Login{ID: "feeder"}, nil, func(client *testbed.Client) {
		for ; ctx.Err() == nil; readings += devices {
			for n := range devices {
				client.Send(reading(readings + n))
			}
			if client.Wait() != nil {
				return
			}
			pause(ctx, devices*time.Millisecond)
		}
	})
	return readings
}

// ledger keeps the first copy of each reading on each topic.
type ledger struct {
	mutex      sync.Mutex
	firsts     map[string][]int
	seen       map[string]bool
	duplicates int
	altered    []string
}

func newLedger() *ledger { return &ledger{firsts: map[string][]int{}, seen: map[string]bool{}} }

func (l *ledger) hear(m testbed.Message) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	n := int(gjson.Get(m.Payload, "n").Int())
	switch key := m.Topic + m.Payload; {
	case m.Payload != reading(n).Payload:
		l.altered = append(l.altered, m.Payload)
	case l.seen[key]:
		l.duplicates++
	default:
		l.seen[key], l.firsts[m.Topic] = true, append(l.firsts[m.Topic], n)
	}
}

// shortfall describes a topic whose first copies do not include the wanted ones in order, or returns "".
func (l *ledger) shortfall(want map[string][]int) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.altered) > 0 {
		return "altered: " + strings.Join(l.altered, " ")
	}
	for topic, rest := range want {
		for _, n := range l.firsts[topic] {
			if len(rest) > 0 && rest[0] == n {
				rest = rest[1:]
			}
		}
		if len(rest) > 0 {
			return fmt.Sprintf("reading %d on %s is lost or out of order (heard: %t)", rest[0], topic, l.seen[topic+reading(rest[0]).Payload])
		}
	}
	return ""
}

func (l *ledger) duplicateCount() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.duplicates
}

func (l *ledger) await(t *testing.T, want map[string][]int) {
	t.Helper()
	if !testbed.Until(func() bool { return l.shortfall(want) == "" }) {
		t.Fatal(l.shortfall(want))
	}
}

// collect fills a ledger from a persistent session until the test ends.
func collect(t *testing.T, address string) *ledger {
	t.Helper()
	l, subscribed, done := newLedger(), make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(subscribed) })
	go func() {
		defer close(done)
		keepConnected(t.Context(), address, testbed.Login{ID: "collector", Persistent: true}, l.hear, func(client *testbed.Client) {
			if client.Subscribe("out/#") == nil {
				announce()
				select {
				case <-client.Lost():
				case <-t.Context().Done():
				}
			}
		})
	}()
	t.Cleanup(func() { <-done })
	<-subscribed
	return l
}

type fault struct {
	name  string
	cause func()
}

// underLoad causes the faults in turn, at random moments up to maxPause apart, while
// readings flow. It returns how many did.
func underLoad(t *testing.T, w *weir, address string, maxPause time.Duration, faults ...fault) (readings int) {
	t.Helper()
	feeding, stopFeeding := context.WithCancel(t.Context())
	defer stopFeeding()
	fed := make(chan int, 1)
	go func() { fed <- feed(feeding, address) }()
	random, counts := rand.New(rand.NewPCG(*faultSeed, 0)), map[string]int{}
	for i := range *faultCount {
		if i%len(faults) == 0 {
			random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		if random.IntN(4) > 0 { // the others may strike while Weir is still recovering
			w.awaitReady()
		}
		pause(feeding, time.Duration(random.Int64N(int64(maxPause))))
		fault := faults[i%len(faults)]
		fault.cause()
		counts[fault.name]++
	}
	w.awaitReady()
	stopFeeding()
	if readings = <-fed; readings == 0 {
		t.Fatal("there was no load")
	}
	t.Logf("%v over %d readings", counts, readings)
	return readings
}

func (w *weir) crash() {
	w.kill()
	w.expectNoLog("set aside", "damaged")
	w.start()
}

func TestNothingSelectedIsLostThroughFaults(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{}, "persistence true", longQueue, "set_tcp_nodelay true")
		link := newProxy(t, b.address)
		w := startWeir(t, on(link.Address(), version)+faultPipelines)
		heard := collect(t, b.address)
		readings := underLoad(t, w, b.address, 600*time.Millisecond,
			fault{"kill -9", w.crash}, fault{"broker restart", b.restart}, fault{"TCP cut", link.Cut})
		want, total := selected(readings), 0
		heard.await(t, want)
		for _, numbers := range want {
			total += len(numbers)
		}
		w.expectNoLog("set aside", "damaged")
		t.Logf("%d selected, none lost or out of order, %d duplicates", total, heard.duplicateCount())
	})
}
