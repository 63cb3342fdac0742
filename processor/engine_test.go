package processor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/message/wire"
	"weir/processor"
)

func perTopic(steps string) string {
	return "pipelines: [{name: p, from: in/+, group_by: topic, steps: [" + steps + "], to: out}]"
}

func add(engine *processor.Engine, now clock.Instant, topic, payload string) {
	engine.Add(now, message.Incoming{Message: message.Message{Topic: topic, Payload: payload}, QoS: 1})
}

func expect(t *testing.T, engine *processor.Engine, want ...string) {
	t.Helper()
	if got := published(engine); !slices.Equal(got, want) {
		t.Errorf("published %q, want %q", got, want)
	}
}

func TestAMillionOneOffKeysLeaveNoGroupBehind(t *testing.T) {
	const keys = 1_000_000
	engine := newEngine(t, perTopic("throttle: {interval: 1s}"), processor.Options{})
	for i := range keys {
		add(engine, at(float64(i)/1000), fmt.Sprint("in/", i), "")
		engine.Effects()
	}
	if groups := engine.Stats()[0].Groups; groups > 1001 {
		t.Errorf("%d groups, though only the last second's matter", groups)
	}
	engine.Advance(muchLater)
	if stats := engine.Stats()[0]; stats.Groups != 0 || stats.Passed != keys || engine.HeldBytes() != 0 {
		t.Errorf("%+v, holding %d bytes", stats, engine.HeldBytes())
	}
}

func TestAtLimitsHeldTheOldestLeavesFirst(t *testing.T) {
	large := strings.Repeat("x", 1000)
	engine := newEngine(t, "limits: {held: 3000B}\n"+perTopic("window: {time: 1h, select: first}"), processor.Options{})
	for i, topic := range []string{"in/a", "in/b", "in/a", "in/c"} {
		add(engine, at(float64(i)), topic, fmt.Sprint(i, large))
	}
	expect(t, engine, "3s out 0"+large)
	if stats := engine.Stats()[0]; stats.OverHeld != 1 || stats.Held != 2 {
		t.Errorf("%+v", stats)
	}
}

func TestAnOutputTopicTooLongForMQTTIsAnErrorOnArrival(t *testing.T) {
	const longest = (math.MaxUint16 - len("out/")) / len("%2F")
	engine := newEngine(t, "pipelines: [{name: p, from: in, group_by: id, steps: [delay: 1s], to: 'out/{id}'}]", processor.Options{})
	for slashes := longest - 5; slashes <= longest+1; slashes++ {
		add(engine, at(0), "in", `{"id":"`+strings.Repeat("/", slashes)+`"}`)
	}
	if stats := engine.Stats()[0]; stats.Held != 6 || stats.Errors[ref.BadTopic.Label] != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestAMessageThatChangesNothingCostsNoRecord(t *testing.T) {
	for _, step := range []string{"throttle: {interval: 1h}", "deadband: {}", "window: {time: 1h, select: first}", "gate: {when: 'false'}"} {
		engine := newEngine(t, perTopic(step), processor.Options{Durable: true})
		var first, second wire.Encoder
		add(engine, at(0), "in/a", "1")
		engine.Save(&first, math.MaxInt, true)
		add(engine, at(1), "in/a", "1")
		if engine.Save(&second, math.MaxInt, true); len(first.Bytes) == 0 || len(second.Bytes) != 0 {
			t.Errorf("%s: records of %d and %d bytes", step, len(first.Bytes), len(second.Bytes))
		}
	}
}

func TestSettingTheClockMovesCronAndNoDuration(t *testing.T) {
	set := func(seconds float64, by time.Duration) clock.Instant {
		return clock.Instant{Steady: at(seconds).Steady, Skew: by}
	}
	const year = 365 * 24 * time.Hour
	for _, test := range []struct {
		step string
		by   time.Duration
		due  float64
	}{
		{"window: {time: 1m}", year, 70},
		{"window: {time: 1m}", -year, 70},
		{"window: {cron: '0 * * * * ?'}", 15 * time.Second, 45},
		{"window: {cron: '0 * * * * ?'}", -year, 60},
		{"window: {cron: '0 * * * * ?'}", year, 20},
	} {
		engine := newEngine(t, perTopic(test.step), processor.Options{})
		add(engine, at(10), "in/a", "A")
		if test.due > 20 {
			engine.Advance(set(20, test.by))
			engine.Advance(set(test.due-0.001, test.by))
			expect(t, engine)
		}
		engine.Advance(set(test.due, test.by))
		expect(t, engine, fmt.Sprint(set(test.due, test.by).Wall().Sub(monday), " out A"))
	}
}

func TestAfterDowntimeWhatIsOverdueLeavesAtOnceAndAQueueKeepsItsPace(t *testing.T) {
	config := perTopic("throttle: {interval: 10s, mode: queue}")
	engine := newEngine(t, config, processor.Options{Durable: true})
	for _, payload := range []string{"A", "B", "C"} {
		add(engine, at(0), "in/a", payload)
	}
	var d diary
	d.save(engine, false)
	engine = d.restore(t, at(100), config)
	engine.Advance(muchLater)
	expect(t, engine, "1m40s out B", "1m50s out C")
}

func TestAChangedPipelineReleasesWhatItHoldsAndKeepsItsGateClosed(t *testing.T) {
	engine := newEngine(t, perTopic("gate: {topic: control}, window: {length: 5}"), processor.Options{})
	add(engine, at(0), "in/a", "held")
	add(engine, at(0), "control", "closed")
	configure(t, engine, at(1), strings.Replace(perTopic("gate: {topic: control}"), "out", "new", 1))
	add(engine, at(2), "in/a", "blocked")
	add(engine, at(2), "control", "open")
	add(engine, at(2), "in/a", "passed")
	expect(t, engine, "1s out held", "2s new passed")
}

func TestGroupsOutliveTheLossOfTheirPipelinesDefinition(t *testing.T) {
	config := perTopic("window: {time: 10s}")
	engine := newEngine(t, config, processor.Options{Durable: true})
	engine.Save(new(wire.Encoder), math.MaxInt, true)
	add(engine, at(0), "in/a", "A")
	var saved wire.Encoder
	engine.Save(&saved, math.MaxInt, true)
	if processor.New(processor.Options{}).Restore(saved.Bytes) == nil {
		t.Error("groups of an unknown pipeline were skipped in silence")
	}
	engine = processor.New(processor.Options{Expected: parse(t, config).Pipelines})
	if err := engine.Restore(saved.Bytes); err != nil {
		t.Fatal(err)
	}
	configure(t, engine, at(1), config)
	engine.Advance(muchLater)
	expect(t, engine, "10s out A")
}

func TestAGateFollowsWhatChangedWhileWeirWasAway(t *testing.T) {
	for retained, want := range map[string]uint64{"closed": 1, "open": 0} {
		engine := newEngine(t, perTopic("gate: {topic: control}"), processor.Options{Live: true})
		replay := message.Incoming{Message: message.Message{Topic: "control", Payload: "open"}, Retained: true}
		engine.Add(at(0), replay)
		engine.Add(at(0), message.Incoming{Message: message.Message{Topic: "control"}, Cue: message.UpToDate})
		add(engine, at(1), "control", "closed")
		if effects := engine.Effects(); len(effects) != 1 || effects[0].Kind != processor.ControlHeard {
			t.Fatalf("%+v", effects)
		}
		engine.Add(at(1), message.Incoming{Message: message.Message{Topic: "control", Payload: retained}, Retained: true, Cue: message.Reminder})
		add(engine, at(2), "in/a", "blocked")
		engine.Add(at(3), replay)
		if add(engine, at(4), "in/a", "A"); engine.Stats()[0].Passed != want {
			t.Errorf("after the broker retained %s: %+v", retained, engine.Stats())
		}
	}
}

func TestWhatAGateHasDecidedToPassStillPassesAfterACrash(t *testing.T) {
	config := perTopic("gate: {topic: control, default: closed}")
	options := processor.Options{Live: true, Durable: true, Piece: 1}
	engine, replay := newEngine(t, config, options), message.Incoming{Message: message.Message{Topic: "control", Payload: "open"}, Retained: true}
	for _, name := range []string{"in/a", "in/b", "in/c"} {
		add(engine, at(0), name, "waits")
	}
	engine.Add(at(1), replay)
	var saved wire.Encoder
	engine.Save(&saved, math.MaxInt, true)
	restarted := processor.New(options)
	if err := restarted.Restore(saved.Bytes); err != nil {
		t.Fatal(err)
	}
	configure(t, restarted, at(2), config)
	replay.Payload = "closed"
	restarted.Add(at(3), replay)
	if before, after := engine.Stats()[0].Passed, restarted.Stats()[0].Passed; before == 3 || before+after != 3 {
		t.Errorf("%d have passed before the crash, and %d after", before, after)
	}
}
