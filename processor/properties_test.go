package processor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
	"weir/processor"
)

// books follows each message by what is published, apart from the engine's own counters.
type books struct {
	*rapid.T
	scenario
	// fates counts the times that each received message has left, on any topic.
	fates    map[int64]int
	topics   map[string]uint64
	lastOut  map[string]int64
	lastTime clock.Steady
}

func (b *books) enter(engine *processor.Engine) {
	for _, effect := range engine.Effects() {
		n := gjson.Get(effect.Payload, "n").Int()
		if effect.Kind == processor.Received || (effect.Kind == processor.Failed && effect.Step.Number == 0) {
			b.fates[n] = 0
		}
		if !effect.Publishes() {
			continue
		}
		if effect.Payload != b.events[n].Payload || effect.At.Steady < max(b.lastTime, b.events[n].at.Steady) {
			b.Fatalf("message %d leaves altered or early: %+v", n, effect)
		}
		b.lastTime = effect.At.Steady
		if effect.Kind == processor.PublishUrgent { // a copy
			continue
		}
		b.fates[n]++
		b.topics[effect.Topic]++
		// To a line, a suspected copy is an earlier reading again, and leaves without ending it.
		isEarlier := b.events[n].Suspicion != message.Unsuspected && b.has("trend", "track")
		if id := gjson.Get(effect.Payload, "id").Raw; effect.Topic == "out" && !b.has("pause", "await") && !isEarlier {
			if n < b.lastOut[id] {
				b.Fatalf("message %d follows %d in its group", n, b.lastOut[id])
			}
			b.lastOut[id] = n
		}
	}
	stats := engine.Stats()[0]
	if stats.Received != uint64(len(b.fates)) || stats.Passed != b.topics["out"] || stats.Blocked != b.topics["blocked"] || stats.ErrorCount() != b.topics["errors"] ||
		stats.Received+stats.Copies != stats.Passed+stats.Blocked+stats.ErrorCount()+uint64(stats.Held) {
		b.Fatalf("the counters %+v do not add up, with %d received and %v published", stats, len(b.fates), b.topics)
	}
}

func TestEveryMessageIsAccountedForOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, anyLimits, anyUrgency)
		b := &books{T: t, scenario: s, fates: map[int64]int{}, topics: map[string]uint64{}, lastOut: map[string]int64{}}
		engine, limits := newEngine(t, s.config, processor.Options{Trace: true}), parse(t, s.config).Limits
		for _, e := range s.events {
			engine.Add(e.at, e.Incoming)
			b.enter(engine)
			if engine.HeldBytes() > limits.Held || int64(engine.Stats()[0].Groups) > limits.Groups {
				t.Fatalf("past a limit: %d bytes, %+v", engine.HeldBytes(), engine.Stats())
			}
		}
		engine.Advance(muchLater)
		b.enter(engine)
		engine.ReleaseAll(muchLater)
		b.enter(engine)
		for n, times := range b.fates {
			if times == 0 || (times > 1 && !s.has("repeat")) {
				t.Fatalf("message %d left %d times", n, times)
			}
		}
		if _, pending := engine.NextDeadline(); pending || engine.HeldBytes() != 0 || engine.Stats()[0].Groups != 0 {
			t.Fatalf("left behind: %d bytes, %+v", engine.HeldBytes(), engine.Stats())
		}
	})
}

func TestThinningNeverDiscardsAnUrgentMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, anyLimits, []string{"urgent: {when: payload.v == 5},"})
		engine := newEngine(t, s.config, processor.Options{Trace: true})
		for _, e := range append(s.events, event{at: muchLater}) {
			engine.Add(e.at, e.Incoming)
			for _, effect := range engine.Effects() {
				thins := slices.Contains([]string{"window", "throttle", "debounce", "deadband", "trend", "track"}, effect.Step.Kind)
				if thins && effect.Kind != processor.Held && gjson.Get(effect.Payload, "v").Raw == "5" {
					t.Fatalf("%+v", effect)
				}
			}
		}
	})
}

// diary keeps an engine's records as the store does, compactions included.
type diary struct {
	records, compacted [][]byte
	snapshot           func(*wire.Encoder, int) bool
	piece              int
}

func (d *diary) save(engine *processor.Engine, waiting bool) {
	for more := true; more; {
		var out wire.Encoder
		more = engine.Save(&out, 100, waiting)
		d.records, d.compacted = append(d.records, out.Bytes), append(d.compacted, out.Bytes)
	}
}

func (d *diary) compactOneGroup(engine *processor.Engine) {
	d.save(engine, true)
	var out wire.Encoder
	if d.snapshot == nil {
		d.snapshot, d.compacted = engine.Snapshot(&out), nil
	}
	done := d.snapshot(&out, len(out.Bytes)+1)
	for engine.MidGroup() {
		done = d.snapshot(&out, len(out.Bytes)+1)
	}
	if d.compacted = append(d.compacted, out.Bytes); done {
		d.records, d.compacted, d.snapshot = d.compacted, nil, nil
	}
}

func (d *diary) restore(t fataler, now clock.Instant, config string) *processor.Engine {
	engine := processor.New(processor.Options{Durable: true, Piece: d.piece})
	for _, record := range d.records {
		if err := engine.Restore(record); err != nil {
			t.Fatalf("%v", err)
		}
	}
	configure(t, engine, now, config)
	d.snapshot = nil
	return engine
}

// holdAlike allows for a held message's arrival number, which may take a byte more or less.
func holdAlike(a, b *processor.Engine) bool {
	x, y := a.Stats()[0], b.Stats()[0]
	return x.Held == y.Held && x.Groups == y.Groups && math.Abs(float64(a.HeldBytes()-b.HeldBytes())) <= float64(9*x.Held)
}

func TestSavingAndRestoringAtAnyPointChangesNoOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A message that changes nothing is not stored, so at a limit a restart may pick another group to release.
		s := drawScenario(t, noLimits, anyUrgency)
		var d diary
		steady, restarted := newEngine(t, s.config, processor.Options{}), newEngine(t, s.config, processor.Options{Durable: true})
		for i, e := range append(s.events, event{at: muchLater}) {
			steady.Add(e.at, e.Incoming)
			restarted.Add(e.at, e.Incoming)
			if want, got := published(steady), published(restarted); !slices.Equal(got, want) || !holdAlike(steady, restarted) {
				t.Fatalf("at event %d: published %q and holds %d bytes, want %q and %d", i, got, restarted.HeldBytes(), want, steady.HeldBytes())
			}
			switch oneOf(t, "then", "nothing", "save what presses", "save all", "compact", "restart") {
			case "save what presses":
				d.save(restarted, false)
			case "save all":
				d.save(restarted, true)
			case "compact":
				d.compactOneGroup(restarted)
			case "restart":
				d.save(restarted, true)
				restarted = d.restore(t, e.at, s.config)
			}
		}
		steady.ReleaseAll(muchLater)
		restarted.ReleaseAll(muchLater)
		if want, got := published(steady), published(restarted); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("still held %q, want %q", got, want)
		}
	})
}

func inGroupOrder(lines []string) []string {
	key := func(line string) string {
		if strings.Contains(line, " blocked ") {
			return line
		}
		_, members, _ := strings.Cut(line, "{")
		// An urgent copy goes ahead of other output in any case.
		return fmt.Sprint(gjson.Get("{"+members, "id").Raw, strings.Contains(line, " alarm ") || strings.Contains(line, " clear "))
	}
	return slices.SortedStableFunc(slices.Values(lines), func(a, b string) int { return strings.Compare(key(a), key(b)) })
}

func TestWorkingInPiecesChangesNoOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, noLimits, anyUrgency)
		d := diary{piece: oneOf(t, "piece", 1, 1000)}
		whole, pieces := newEngine(t, s.config, processor.Options{}), newEngine(t, s.config, processor.Options{Durable: true, Piece: d.piece})
		var got []string
		finish := func(now clock.Instant) {
			for got = append(got, published(pieces)...); pieces.Busy(); got = append(got, published(pieces)...) {
				if d.save(pieces, true); oneOf(t, "restart", false, false, true) {
					pieces = d.restore(t, now, s.config)
				} else {
					pieces.FireNext(now)
				}
			}
		}
		for _, e := range append(s.events, event{at: muchLater}) {
			if s.has("repeat") { // a record names held messages by their arrival, and so cannot say which copy is the suspect
				e.Suspicion = message.Unsuspected
			}
			whole.Add(e.at, e.Incoming)
			for due, _ := pieces.NextDeadline(); due <= e.at.Steady; due, _ = pieces.NextDeadline() {
				pieces.FireNext(clock.Instant{Steady: due})
				finish(clock.Instant{Steady: due})
			}
			pieces.Add(e.at, e.Incoming)
			finish(e.at)
		}
		// Groups may take their turns within one instant in another order, and so may steps that block.
		want := published(whole)
		if !slices.Equal(inGroupOrder(got), inGroupOrder(want)) {
			t.Fatalf("%s\npublished %q\nwant %q", s.config, got, want)
		}
	})
}

func TestALongListOfHeldMessagesIsStoredInSmallRecords(t *testing.T) {
	const count, size = 100, 10_000
	config := oneStep("window: {time: 1h, select: all}", "")
	engine := newEngine(t, config, processor.Options{Durable: true})
	for n := range count {
		add(engine, at(0), "in/a", fmt.Sprint(n, strings.Repeat(" ", size)))
	}
	var d diary
	d.save(engine, true)
	if longest := len(slices.MaxFunc(d.records, func(a, b []byte) int { return len(a) - len(b) })); longest > 10*size {
		t.Errorf("a record has %d bytes", longest)
	}
	for lost := range d.records {
		damaged := diary{records: slices.Delete(slices.Clone(d.records), lost, lost+1)}
		restored := processor.New(processor.Options{Expected: parse(t, config).Pipelines})
		for _, record := range damaged.records {
			_ = restored.Restore(record)
		}
		configure(t, restored, at(1), config)
		if restored.Advance(muchLater); restored.Stats()[0].Passed < count-10 || restored.HeldBytes() != 0 {
			t.Errorf("without record %d: %+v", lost, restored.Stats())
		}
	}
}

func TestALostRecordBreaksNoStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, noLimits, anyUrgency)
		var d diary
		engine, plan := newEngine(t, s.config, processor.Options{Durable: true}), parse(t, s.config).Plan()
		for _, e := range s.events {
			engine.Add(e.at, e.Incoming)
			d.save(engine, true)
		}
		lost := rapid.IntRange(0, len(d.records)-1).Draw(t, "lost")
		damaged := processor.New(processor.Options{Durable: true, Expected: plan.Pipelines})
		for _, record := range slices.Delete(slices.Clone(d.records), lost, lost+1) {
			if err := damaged.Restore(record); err != nil {
				t.Fatal(err)
			}
		}
		end := s.events[len(s.events)-1].at
		damaged.Configure(end, plan)
		for _, e := range s.events {
			damaged.Add(end, e.Incoming)
		}
		if damaged.ReleaseAll(muchLater); damaged.HeldBytes() != 0 || damaged.Stats()[0].Held != 0 {
			t.Fatalf("left behind: %d bytes, %+v", damaged.HeldBytes(), damaged.Stats())
		}
	})
}
