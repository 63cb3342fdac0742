package processor_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weir/message"
	"weir/processor"
)

func payloads(engine *processor.Engine) (payloads []string) {
	for _, effect := range engine.Effects() {
		if effect.Publishes() {
			payloads = append(payloads, effect.Payload)
		}
	}
	return payloads
}

func TestAnUploadHasTheSurvivorsThatItWouldHaveHadLive(t *testing.T) {
	followers := slices.DeleteFunc(slices.Clone(everyStep), func(s string) bool {
		return !slices.Collect(parse(t, oneStep(s, "group_by: id, ")).Pipelines[0].Traits())[0].FollowsTime
	})
	rapid.Check(t, func(t *rapid.T) {
		step, urgency := oneOf(t, "step", followers...), oneOf(t, "urgent", untimedUrgency...)
		config := oneStep(step, urgency+"time: ts,")
		live, uploaded := newEngine(t, oneStep(step, urgency), processor.Options{}), newEngine(t, config, processor.Options{Durable: true})
		var d diary
		var got []string
		seconds := oneOf(t, "start", 0.0, 45)
		for n := range rapid.IntRange(1, 40).Draw(t, "readings") {
			seconds += oneOf(t, "gap", 0.0, 0.5, 1, 1, 2, 3, 7)
			payload := fmt.Sprintf(`{"n":%d,"id":1,"v":%s,"ts":%q}`, n, oneOf(t, "v", "1", "2", "3", "5", "null"), at(seconds).Wall().Format(time.RFC3339Nano))
			add(live, at(seconds), "in/a", payload)
			add(uploaded, at(5000), "in/a", payload)
			if got = append(got, payloads(uploaded)...); oneOf(t, "restart", false, false, false, false, true) {
				d.save(uploaded, false)
				uploaded = d.restore(t, at(5000), config)
			}
		}
		live.Advance(muchLater)
		uploaded.Advance(muchLater)
		if got, want := append(got, payloads(uploaded)...), payloads(live); !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func oneStep(step, keys string) string {
	return "pipelines: [{name: p, from: in/+, " + keys + " steps: [" + step + "], to: out}]"
}

func TestTimeInWhichNobodyListensIsNotQuiet(t *testing.T) {
	for keys, want := range map[string]string{"": "1m44s", "time: {field: ts, wait: 1s},": "1m45s"} {
		config := oneStep("debounce: {quiet: 5s}", keys)
		engine := newEngine(t, config, processor.Options{Durable: true})
		add(engine, at(0), "in/a", `{"ts":7}`)
		engine.StopListening(message.Broker, at(1).Steady)
		engine.Advance(at(50))
		expect(t, engine)

		var d diary
		d.save(engine, false)
		engine = d.restore(t, at(99), config)
		engine.StopListening(message.Broker, at(50).Steady)
		engine.StartListening(message.Broker, at(100))
		engine.Advance(muchLater)
		expect(t, engine, want+` out {"ts":7}`)
	}
}

func TestABacklogAfterAnAbsenceHasTheSurvivorsThatItWouldHaveHadLive(t *testing.T) {
	config := oneStep("window: {time: 10s}", "time: payload,")
	engine := newEngine(t, config, processor.Options{Durable: true})
	add(engine, at(0), "in/talks", "100")
	add(engine, at(0), "in/silent", "7")
	var d diary
	d.save(engine, false)
	engine = d.restore(t, at(500), config)
	engine.StopListening(message.Broker, at(1).Steady)
	engine.Advance(at(600))
	engine.StartListening(message.Broker, at(600))
	for _, ts := range []string{"105", "112"} {
		add(engine, at(601), "in/talks", ts)
	}
	engine.Advance(muchLater)
	expect(t, engine, "10m1s out 105", "10m5s out 7", "10m14s out 112")
}
