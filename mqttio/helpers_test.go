package mqttio

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"weir/message"
	"weir/message/clock"
)

// listQueue is a Queue in memory.
type listQueue struct {
	ready    chan struct{}
	mutex    sync.Mutex
	messages []message.Outgoing
	setAside []string
}

func (q *listQueue) add(qos byte, lines ...string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, line := range lines {
		name, payload, _ := strings.Cut(line, " ")
		q.messages = append(q.messages, message.Outgoing{Message: message.Message{Topic: name, Payload: payload}, QoS: qos})
	}
	signal(q.ready)
}

func (q *listQueue) Peek(skip int, into []message.Outgoing) int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return copy(into, q.messages[min(skip, len(q.messages)):])
}

func (q *listQueue) Settle(n int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.messages = q.messages[n:]
}

func (q *listQueue) SetAside(n int, _ string) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, m := range q.messages[:n] {
		q.setAside = append(q.setAside, m.Topic+" "+m.Payload)
	}
	q.messages = q.messages[n:]
	return nil
}

func (q *listQueue) isEmpty() bool { return q.Peek(0, make([]message.Outgoing, 1)) == 0 }

// rig is a client and a fake broker, on virtual time. The test's goroutine is the inbox's taker.
type rig struct {
	*fakeBroker
	t               *testing.T
	options         Options
	client          *Client
	urgent, regular *listQueue
	inbox           *Inbox
	logs            *observer.ObservedLogs
	stop            func()

	// While taking, each pause takes input into taken and receipts.
	taking   bool
	taken    []Delivery
	receipts []Receipt
}

func withRig(t *testing.T, mqtt5 bool, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		ready := make(chan struct{}, 1)
		r := &rig{
			fakeBroker: &fakeBroker{mqtt5: mqtt5, unreleased: map[uint16]publish{}}, t: t, logs: logs, taking: true,
			urgent: &listQueue{ready: ready}, regular: &listQueue{ready: ready}, inbox: NewInbox(func() {}, SpoolPlace{Dir: t.TempDir()}),
		}
		r.inbox.SetPayloadLimit(1 << 20)
		r.options = Options{
			Broker: Broker{ClientID: "weir", KeepAlive: 30 * time.Second, MQTT5: mqtt5}, Log: zap.New(core),
			Output: &Output{Queues: []Queue{r.urgent, r.regular}, Ready: ready}, Now: func() clock.Steady { return 1 },
		}
		defer func() {
			r.stop()
			r.inbox.Close()
			time.Sleep(time.Hour) // lets the broker's goroutines end
		}()
		test(r)
	})
}

func overVersions(t *testing.T, test func(r *rig)) {
	t.Helper()
	t.Run("3.1.1", func(t *testing.T) { withRig(t, false, test) })
	t.Run("5", func(t *testing.T) { withRig(t, true, test) })
}

// start runs a client that publishes and, if there are filters, subscribes in a persistent session.
// A filter that ends in ! needs its retained messages.
func (r *rig) start(filters ...string) {
	if len(filters) > 0 && r.options.Input == nil {
		r.options.Persistent, r.options.Input = true, &Input{Inbox: r.inbox}
	}
	r.client = NewClient(r.options)
	if r.client.dial = r.dial; len(filters) > 0 {
		r.client.Subscriber.Subscribe(planOf(filters...), nil)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.client.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func planOf(marked ...string) Plan {
	var filters, retained []string
	for _, filter := range marked {
		filter, needsRetained := strings.CutSuffix(filter, "!")
		if filters = append(filters, filter); needsRetained {
			retained = append(retained, filter)
		}
	}
	return NewPlan(filters, retained)
}

// step lets a little time pass, and does the taker's work but for acknowledging.
func (r *rig) step() {
	time.Sleep(10 * time.Millisecond)
	synctest.Wait()
	for r.taking {
		d, found := r.inbox.Next()
		if !found {
			break
		}
		if r.taken = append(r.taken, d); d.Receipt.ID != 0 {
			r.receipts = append(r.receipts, d.Receipt)
		}
	}
	if _, waits := r.inbox.AwaitsReceipts(); waits {
		r.inbox.Resume(r.receipts)
		r.receipts = nil
	}
}

func (r *rig) pause(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		r.step()
	}
}

// await fails unless the condition holds within the limit, of virtual time.
func (r *rig) await(limit time.Duration, what string, condition func() bool) {
	r.t.Helper()
	end := time.Now().Add(limit)
	for r.step(); !condition(); r.step() {
		if time.Now().After(end) {
			r.t.Fatalf("no %s within %v, after %d logins and %d publishes; the log begins\n%.2000s", what, limit, r.logins, len(r.accepted), r.log())
		}
	}
}

func (r *rig) awaitDrained(limit time.Duration) {
	r.t.Helper()
	r.await(limit, "empty queue", func() bool { return r.regular.isEmpty() && r.urgent.isEmpty() })
}

// expectRequests waits until the subscriber has settled, and checks what it has asked for since the last call.
func (r *rig) expectRequests(want ...string) {
	r.t.Helper()
	r.await(5*time.Second, "settled subscriber", r.client.Subscriber.Settled)
	r.do(func() {
		expectEqual(r.t, "requests", r.requests, want)
		r.requests = nil
	})
}

// reconnect cuts the link, and returns at the next login.
func (r *rig) reconnect() {
	r.t.Helper()
	logins := r.client.Status().Connects
	r.cut()
	r.await(10*time.Second, "login", func() bool { return r.client.Status().Connects > logins })
}

func (r *rig) deliver(messages ...publish) {
	r.do(func() { r.send(messages...) })
	r.step()
}

func (r *rig) log() string {
	var text strings.Builder
	for _, entry := range r.logs.All() {
		fmt.Fprintln(&text, entry.Message, entry.ContextMap()["error"])
	}
	return text.String()
}

// published returns what the broker has accepted, probes aside.
func (r *rig) published() (lines []string) {
	r.do(func() {
		for _, m := range r.accepted {
			if m.topic != probeTopic {
				lines = append(lines, m.topic+" "+m.payload)
			}
		}
	})
	return lines
}

// lastCopies keeps the last of equal lines.
func lastCopies(lines []string) (last []string) {
	seen := map[string]bool{}
	for _, line := range slices.Backward(lines) {
		if !seen[line] {
			seen[line], last = true, append(last, line)
		}
	}
	slices.Reverse(last)
	return last
}

func numbered(format string, count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(format, i)
	}
	return lines
}

func expectEqual[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %d, %.300s\nwant %d, %.300s", what, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}
