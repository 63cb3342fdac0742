package processor_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weir/message"
	"weir/message/clock"
	"weir/processor"
	"weir/processor/step"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks search further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Times are whole seconds, so that deadlines and arrivals often tie.
var everyStep = []string{
	"window: {time: 3s}", "window: {time: 2s, select: all}", "window: {time: 4s, select: [first, min, max, last], field: v}",
	"window: {length: 3, select: first}", "window: {length: 2, timeout: 3s, select: max, field: v}", "window: {cron: '*/5 * * * * ?'}",
	"throttle: {interval: 3s}", "throttle: {interval: 3s, mode: trailing}", "throttle: {interval: 2s, mode: both}", "throttle: {interval: 2s, mode: queue}",
	"throttle: {interval: 3s, burst: 2}", "throttle: {interval: 2s, burst: 3, mode: queue}",
	"debounce: {quiet: 2s}", "debounce: {quiet: 2s, max_wait: 3s}",
	"deadband: {field: v, change: 2}", "deadband: {field: v, change: 50%, heartbeat: 4s}", "deadband: {ignore: [n, ts]}",
	"deadband: {field: [v, id], change: {v: 2}}",
	"gate: {topic: control}", "gate: {when: payload.v != 3}", "hours: {start: '00:00', end: '00:00'}",
	"delay: 0s", "delay: 2s", "repeat: {count: 0}", "repeat: {count: 2}", "repeat: {count: 3, pause: 2s}",
	"await: {topics: [in/a, in/b]}", "await: {topics: [in/b, in/+], timeout: 3s}",
}

// screens come first.
var screens = []string{
	"drop: payload.v == 2", "despike: {field: v, jump: 1, max_wait: 4s}", "despike: {jump: {v: 1, ts: 30}, readings: 3, max_wait: 9s}",
	"despike: {lat: v, lon: id, metres: 150000, readings: 2, max_wait: 3s}",
}

// lineSteps need time.
var lineSteps = []string{
	"trend: {field: v, error: 1}", "trend: {error: {v: 2, id: 1}, max_wait: 6s}", "track: {lat: v, lon: id, metres: 200000, max_wait: 9s}",
}

func TestThePropertiesCoverEveryKindOfStep(t *testing.T) {
	for _, kind := range step.Kinds() {
		if !slices.ContainsFunc(slices.Concat(screens, everyStep, lineSteps), func(s string) bool { return strings.HasPrefix(s, kind+":") }) {
			t.Errorf("everyStep has no %s", kind)
		}
	}
}

// scenario is a random pipeline and timeline. Each payload holds its own number n.
type scenario struct {
	config string
	events []event
}

type event struct {
	at clock.Instant
	message.Incoming
}

func oneOf[T any](t *rapid.T, name string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, name)
}

var (
	noLimits       = []string{""}
	anyLimits      = []string{"", "", "groups: 2", "held: 900B"}
	untimedUrgency = []string{
		"", "urgent: {when: payload.v == 5},", "urgent: {changed: topic},", "urgent: {changed: {ignore: n}},",
		"urgent: {crosses: ['payload.v > 3 || payload.v == 1', {when: payload.v > 4, until: payload.v < 3}]},",
	}
	anyUrgency = append(untimedUrgency, "urgent: {crosses: [{when: payload.v > 2, for: 3s}, {silent: 5s}, payload.v == 1], to: alarm, clear_to: clear},")
)

func drawScenario(t *rapid.T, limits, urgency []string) scenario {
	steps, ownTime := everyStep, oneOf(t, "time", "", "time: {field: ts, wait: 1s},")
	if ownTime != "" {
		steps = slices.Concat(everyStep, lineSteps)
	}
	s := scenario{config: fmt.Sprintf(
		"limits: {%s}\npipelines: [{name: p, from: in/+, group_by: id, steps: [%s], %s %s %s to: out, blocked_to: blocked, errors_to: errors}]",
		oneOf(t, "limits", limits...),
		strings.Join(append(rapid.SliceOfN(rapid.SampledFrom(screens), 0, 2).Draw(t, "screens"), rapid.SliceOfN(rapid.SampledFrom(steps), 1, 4).Draw(t, "steps")...), ", "),
		oneOf(t, "urgent", urgency...), ownTime,
		oneOf(t, "retained", "", "retained: process,"))}
	seconds := oneOf(t, "start", 0.0, 45) // hours closes at 60
	for n := range rapid.IntRange(1, 50).Draw(t, "events") {
		seconds += oneOf(t, "gap", 0.0, 0, 1, 1, 2, 3, 7)
		in := message.Incoming{QoS: oneOf[byte](t, "qos", 0, 1), Retained: oneOf(t, "replay", false, false, false, false, true)}
		in.Suspicion = oneOf(t, "suspicion", message.Unsuspected, message.Unsuspected, message.Unsuspected, message.SameBytes, message.LikelyCopy)
		if in.Topic = oneOf(t, "topic", "in/a", "in/a", "in/a", "in/b", "in/b", "in/c", "control"); in.Topic == "control" {
			in.Payload = oneOf(t, "control", "open", "closed")
		} else {
			in.Payload = fmt.Sprintf(`{"n":%d,"id":%s,"v":%s,"ts":%.0f}`, n, oneOf(t, "id", "1", "1", "1", "2", "2", "3", "null"), oneOf(t, "v", "1", "2", "3", "4", "5", "nan", `"2 W"`),
				float64(monday.Unix())+seconds+oneOf(t, "drift", 0.0, 0, 0, 0, 0, -2, 60, -1e10))
		}
		s.events = append(s.events, event{at(seconds), in})
	}
	return s
}

func (s scenario) has(words ...string) bool {
	for _, word := range words {
		if strings.Contains(s.config, word) {
			return true
		}
	}
	return false
}

var muchLater = at(1e5)

// published returns a line for each publication since the last call.
func published(engine *processor.Engine) (lines []string) {
	for _, effect := range engine.Effects() {
		if effect.Publishes() {
			lines = append(lines, fmt.Sprint(effect.At.Wall().Sub(monday), " ", effect.Topic, " ", effect.Payload))
		}
	}
	return lines
}
