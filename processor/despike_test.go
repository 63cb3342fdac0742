package processor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weir/message"
	"weir/message/wire"
	"weir/processor"
)

func despiked(t fataler, readings int, input []message.Incoming) (out []string) {
	engine := newEngine(t, fmt.Sprintf("pipelines: [{name: p, from: a, steps: [despike: {jump: 10, readings: %d, max_wait: 20s}], to: b}]", readings), processor.Options{})
	for i, in := range append(input, message.Incoming{}) {
		now := at(float64(i))
		if i == len(input) {
			now = muchLater
		}
		engine.Add(now, in)
		for _, effect := range engine.Effects() {
			out = append(out, effect.Payload)
		}
	}
	return out
}

func onTopicA(payloads ...string) (input []message.Incoming) {
	for _, payload := range payloads {
		in := message.Incoming{Message: message.Message{Topic: "a", Payload: strings.TrimSuffix(payload, "?")}}
		if in.Payload != payload {
			in.Suspicion = message.LikelyCopy
		}
		input = append(input, in)
	}
	return input
}

// A real series drifts, steps to a level that lasts, and ramps in one direction. Text may come anywhere.
func TestASeriesWithoutGlitchesComesOutWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		readings, level := rapid.IntRange(1, 8).Draw(t, "readings"), 0
		var series []string
		for range rapid.IntRange(1, 8).Draw(t, "stretches") {
			step := rapid.IntRange(-500, 500).Draw(t, "step")
			for range rapid.IntRange(1, 5).Draw(t, "ramp") {
				level += step
				series = append(series, fmt.Sprint(level))
			}
			for range readings + rapid.IntRange(0, 3).Draw(t, "stay") {
				if rapid.IntRange(0, 5).Draw(t, "text") == 0 {
					series = append(series, "unavailable")
				}
				series = append(series, fmt.Sprint(level+rapid.IntRange(-2, 2).Draw(t, "noise")))
			}
		}
		if got := despiked(t, readings, onTopicA(series...)); !slices.Equal(got, series) {
			t.Fatalf("%v\ncomes out as\n%v", series, got)
		}
	})
}

func TestEachRunOfGlitchesUpToReadingsIsRemoved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		readings := rapid.IntRange(1, 8).Draw(t, "readings")
		clean, noisy := []string{"20"}, []string{"20"}
		for range rapid.IntRange(1, 10).Draw(t, "runs") {
			noisy = append(noisy, slices.Repeat([]string{oneOf(t, "glitch", "85", "-127")}, rapid.IntRange(0, readings).Draw(t, "run"))...)
			next := fmt.Sprint(rapid.IntRange(16, 24).Draw(t, "reading"))
			clean, noisy = append(clean, next), append(noisy, next)
		}
		if got := despiked(t, readings, onTopicA(noisy...)); !slices.Equal(got, clean) {
			t.Fatalf("%v\ncomes out as\n%v", noisy, got)
		}
	})
}

func TestASuspectedCopyNeitherConfirmsAGlitchNorExposesOne(t *testing.T) {
	for input, want := range map[string]string{"20 85 85? 21": "20 21", "20 50 20? 51": "20 50 51"} {
		if got := strings.Join(despiked(t, 1, onTopicA(strings.Fields(input)...)), " "); got != want {
			t.Errorf("%s gives %s, want %s", input, got, want)
		}
	}
}

// storedBytes returns what a pipeline writes for three rounds of readings from each of many devices, with an outage after each.
func storedBytes(t *testing.T, keys string) int {
	const devices = 20_000
	engine := newEngine(t, "pipelines: [{name: p, from: 'site0/#', "+keys+", to: out}]", processor.Options{Durable: true})
	engine.StopListening(message.Broker, 0) // as at a first start
	engine.StartListening(message.Broker, at(0))
	var out wire.Encoder
	for round := range 3 {
		for device := range devices {
			engine.Add(at(float64(100*round)), reading(0, device))
		}
		engine.Save(&out, math.MaxInt, true)
		engine.StopListening(message.Broker, at(float64(100*round+1)).Steady)
		engine.StartListening(message.Broker, at(float64(100*round+90)))
		engine.Save(&out, math.MaxInt, true)
	}
	return len(out.Bytes)
}

func TestWatchingForSilenceStoresNoMoreThanALastWindow(t *testing.T) {
	silence, window := storedBytes(t, "urgent: {crosses: {silent: 1h}, to: alarm}"), storedBytes(t, "steps: [window: {time: 1h}]")
	// This window never closes, and so writes no output either. The rest differs by the lengths of a few numbers.
	if silence > window+window/100 {
		t.Errorf("it stores %d bytes, and the window %d", silence, window)
	}
}

func TestAtTheLimitOfGroupsSilenceCostsOneGroupAndSparesARaisedAlarm(t *testing.T) {
	engine := newEngine(t, "limits: {groups: 2}\npipelines: [{name: p, from: in/+, steps: [deadband: {change: 100}], to: out, "+
		"urgent: {crosses: [payload > 50, {silent: 1h}], to: alarm, clear_to: clear}}]", processor.Options{})
	for _, reading := range []string{"a 60", "b 20", "c 21", "c 22", "a 23"} {
		in := message.Incoming{QoS: 1}
		in.Topic, in.Payload, _ = strings.Cut("in/"+reading, " ")
		engine.Add(at(10), in)
	}
	var got []string
	for _, effect := range engine.Effects() {
		if effect.Publishes() {
			got = append(got, effect.Topic+" "+effect.Payload)
		}
	}
	if want := []string{"alarm 60", "out 60", "out 20", "out 21", "clear 23", "out 23"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
