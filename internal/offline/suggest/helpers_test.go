package suggest_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/config"
	"weir/internal/offline/capture"
	"weir/internal/offline/replay"
	"weir/internal/offline/suggest"
	"weir/message"
)

const length = time.Hour

var start = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// traffic makes up a capture, and knows which of its messages must survive.
type traffic struct {
	*rand.Rand
	records []capture.Record
	needed  map[message.Message]int
	states  map[string]string
	// leftOut is how many messages no pipeline is to take.
	leftOut int
}

func newTraffic(devices ...func(*traffic)) *traffic {
	tr := &traffic{Rand: rand.New(rand.NewPCG(1, 2)), needed: map[message.Message]int{}, states: map[string]string{}}
	for _, add := range devices {
		add(tr)
	}
	slices.SortStableFunc(tr.records, func(a, b capture.Record) int { return a.At.Compare(b.At) })
	return tr
}

// every returns the times of a device that reports by the clock.
func (tr *traffic) every(interval time.Duration) (times []time.Time) {
	for d := time.Duration(tr.Int64N(int64(interval))); d < length; d += interval {
		times = append(times, start.Add(d))
	}
	return times
}

// nowAndThen returns the times of something that happens at random.
func (tr *traffic) nowAndThen(count int) (times []time.Time) {
	for range count {
		times = append(times, start.Add(time.Duration(tr.Int64N(int64(length)))))
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

func (tr *traffic) reading(at time.Time, topic, format string, values ...any) message.Message {
	m := message.Message{Topic: topic, Payload: fmt.Sprintf(format, values...)}
	tr.records = append(tr.records, capture.Record{At: at, Incoming: message.Incoming{Message: m}})
	return m
}

func (tr *traffic) event(m message.Message) { tr.needed[m]++ }

// state marks m as needed if it changes the state of a device.
func (tr *traffic) state(m message.Message, device, state string) {
	if before, known := tr.states[m.Topic+device]; !known || before != state {
		tr.event(m)
	}
	tr.states[m.Topic+device] = state
}

// sensor returns a function that gives a wandering value with noise.
func (tr *traffic) sensor(value, noise float64) func() float64 {
	return func() float64 {
		value += tr.NormFloat64() * noise / 2
		return value + tr.NormFloat64()*noise
	}
}

// selector returns a function that gives one of values, and now and then moves on to the next.
func (tr *traffic) selector(values ...string) func() string {
	i := 0
	return func() string {
		if tr.IntN(60) == 0 {
			i++
		}
		return values[i%len(values)]
	}
}

type records []capture.Record

func (r *records) Read() (record capture.Record, err error) {
	if len(*r) == 0 {
		return record, io.EOF
	}
	record, *r = (*r)[0], (*r)[1:]
	return record, nil
}

func (tr *traffic) source() *records { return new(records(tr.records)) }

// outcome is a suggestion, and a replay of it.
type outcome struct {
	*suggest.Suggestion
	cfg         *config.Config
	summary     *replay.Summary
	share       float64
	bytesAMonth float64
}

// suggest checks what holds for every suggestion: it is valid, its replay has no error or
// notice, each message is taken once, and all that is needed survives.
func (tr *traffic) suggest(t *testing.T, options suggest.Options) (o outcome) {
	t.Helper()
	var err error
	if o.Suggestion, err = suggest.Run(tr.source(), options); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + o.Overview + o.Configuration)
	if o.cfg, err = config.Parse("suggestion", []byte(o.Configuration)); err != nil {
		t.Fatal(err)
	}
	if o.summary = tr.replay(t, o.cfg); o.summary.Failure() != nil || len(o.cfg.Warnings(start)) > 0 {
		t.Fatal(o.summary, o.cfg.Warnings(start))
	}
	in, kept := 0.0, 0.0
	for _, p := range o.summary.Pipelines {
		in, kept = in+float64(p.Received), kept+float64(p.Out())
	}
	if o.share = kept / in; int(in) != len(tr.records)-tr.leftOut {
		t.Errorf("the pipelines took %v of %d messages, of which %d are to be left out", in, len(tr.records), tr.leftOut)
	}
	return o
}

// replay checks that all that is needed survives.
func (tr *traffic) replay(t *testing.T, cfg *config.Config) *replay.Summary {
	t.Helper()
	var output bytes.Buffer
	summary, err := replay.Run(cfg, tr.source(), &output, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	survivors := map[message.Message]int{}
	reader := capture.NewReader(&output)
	for r, err := reader.Read(); err == nil; r, err = reader.Read() {
		_, r.Topic, _ = strings.Cut(r.Topic, "/")
		survivors[r.Message]++
	}
	for m, count := range tr.needed {
		if survivors[m] < count {
			t.Fatalf("%d of %d survive of %s %s", survivors[m], count, m.Topic, m.Payload)
		}
	}
	return summary
}

func expectAll(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing", phrase)
		}
	}
}

func budgetOf(t *testing.T, text string) suggest.Target {
	t.Helper()
	target, err := suggest.NewBudget(text)
	if err != nil {
		t.Fatal(err)
	}
	return target
}
