package processor_test

import (
	"strconv"
	"strings"
	"testing"

	"weir/message"
	"weir/processor"
)

// scaled gives a pipeline one payload a second, and returns what comes out within a minute. A word such as x4 sets the scale.
func scaled(t *testing.T, keys, input string) string {
	engine := newEngine(t, "output_broker: {budget: 50MB/month}\npipelines: [{name: p, from: a, to: b, "+keys+"}]", processor.Options{})
	var out []string
	chain := processor.NewChain(engine, func(effects []processor.Effect) {
		for i := range effects {
			if effects[i].Publishes() {
				out = append(out, effects[i].Payload)
			}
		}
	})
	second := 0.0
	for _, word := range strings.Fields(input) {
		if factor, isScale := strings.CutPrefix(word, "x"); isScale {
			scale, _ := strconv.ParseFloat(factor, 64)
			engine.SetScale(scale)
			continue
		}
		chain.Add(at(second), message.Incoming{Message: message.Message{Topic: "a", Payload: word}})
		second++
	}
	chain.Advance(at(60))
	return strings.Join(out, " ")
}

func TestWhatAScaleWidens(t *testing.T) {
	const fixes = `{"t":1,"v":0} {"t":2,"v":0.001} {"t":3,"v":0}`
	const ends = `{"t":1,"v":0} {"t":3,"v":0}`
	for _, c := range []struct{ keys, input, want string }{
		{"steps: [deadband: {change: 0.1}]", "x3 20 20.29 20.3 x1 20.4", "20 20.3 20.4"},
		{"steps: [deadband: {change: 1}]", "x1000 20 29 30", "20 30"},
		{"steps: [deadband: {change: 1}], max_scale: 1", "x10 20 21", "20 21"},
		{"steps: [deadband: {change: 1}], direction: local", "x10 20 21", "20 21"},
		{"steps: [deadband: {change: 10%}]", "x10 100 149 150", "100 150"},
		{"steps: [deadband: {change: 60%}]", "x10 100 159 160", "100 160"},
		{"steps: [deadband: {change: 0.5}]", "x10 0 1 0 off 0", "0 1 0 off 0"},
		{"steps: [deadband: {change: 1, heartbeat: 2s}]", "x10 20 21 22", "20 22"},
		{"steps: [deadband: {change: 1}], urgent: {crosses: payload > 21}", "x10 20 21 22", "20 22"},
		{"steps: [window: {time: 2s}]", "x2 1 2 3 4 5 6", "4 6"},
		{"steps: [window: {time: 2s}]", "1 x2 2 3 4 5 6 7", "2 6 7"},
		{"steps: [window: {length: 9, timeout: 2s}]", "x2 1 2 3 4", "2 4"},
		{"steps: [throttle: {interval: 1s}]", "x2.5 1 2 3 4", "1 4"},
		{"steps: [throttle: {interval: 20s, mode: queue}]", "x10 1 2 3", "1 2 3"},
		{"time: t, steps: [trend: {field: v, error: 0.0002, max_wait: 9s}]", "x4 " + fixes, fixes},
		{"time: t, steps: [trend: {field: v, error: 0.0002, max_wait: 9s}]", "x6 " + fixes, ends},
		{"time: t, steps: [track: {lat: v, lon: t, metres: 20, max_wait: 9s}]", "x4 " + fixes, fixes},
		{"time: t, steps: [track: {lat: v, lon: t, metres: 20, max_wait: 9s}]", "x6 " + fixes, ends},
	} {
		if got := scaled(t, strings.Replace(c.keys, "time: t,", "time: {field: t, unit: s},", 1), c.input); got != c.want {
			t.Errorf("%s gives %q for %q, want %q", c.keys, got, c.input, c.want)
		}
	}
}
