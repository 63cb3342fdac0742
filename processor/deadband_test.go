package processor_test

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"weir/processor"
)

// device is a payload, and what the checker knows to be in it, by the path to each value.
type device struct {
	payload string
	values  map[string]string
}

func drawDevice(t *rapid.T, n int) device {
	if plain := oneOf(t, "plain", "json", "json", "json", "json", "json", "json", "offline", "", "7", "8", "12", `{"a":1`); plain != "json" {
		return device{plain, map[string]string{"payload": plain}}
	}
	d := device{values: map[string]string{}}
	members := []string{fmt.Sprintf(`"lq":%d`, n)}
	for _, name := range []string{"a", "b", "c"} {
		switch value := oneOf(t, name, "10", "10", "11", "12", "14", "0", "1", `"11 W"`, `"ON"`, "true", "null", "list", "absent"); value {
		case "absent":
		case "list":
			second := oneOf(t, "item", "10", "11", "14")
			members, d.values[name+".0"], d.values[name+".1"] = append(members, fmt.Sprintf(`%q:[1,%s]`, name, second)), "1", second
		default:
			members, d.values[name] = append(members, fmt.Sprintf("%q:%s", name, value)), value
		}
	}
	d.payload = "{" + strings.Join(rapid.Permutation(members).Draw(t, "order"), ",") + "}"
	return d
}

func TestWhatLastLeftADeadbandStandsForWhatLastCame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each has the change for the values under a name. All others are states.
		c := oneOf(t, "step", []struct {
			step    string
			changes map[string]float64
		}{
			{"deadband: {ignore: lq}", nil},
			{"deadband: {ignore: lq, change: 3, heartbeat: 5s}", map[string]float64{"a": 3, "b": 3, "c": 3, "p": 3}},
			{"deadband: {ignore: lq, change: {a: 2, b: 4}}", map[string]float64{"a": 2, "b": 4}},
			{"deadband: {ignore: lq, change: {a: 2}}, throttle: {interval: 3s, mode: both}", map[string]float64{"a": 2}},
		}...)
		engine := newEngine(t, oneStep(c.step, ""), processor.Options{})
		sent := map[string]device{}
		var in device
		for n := range rapid.IntRange(1, 12).Draw(t, "messages") {
			if n == 0 || rapid.Bool().Draw(t, "another") {
				in = drawDevice(t, n)
			} else if in.values["a"] == "10" {
				in = device{strings.Replace(in.payload, `"a":10`, `"a":11`, 1), maps.Clone(in.values)}
				in.values["a"] = "11"
			}
			sent[in.payload] = in
			add(engine, at(float64(n)), "in/a", in.payload)
		}
		engine.Advance(muchLater)
		left := payloads(engine)
		out := sent[left[len(left)-1]]
		if !maps.EqualFunc(in.values, out.values, func(string, string) bool { return true }) {
			t.Fatalf("%s stands for %s", out.payload, in.payload)
		}
		for path, value := range in.values {
			a, errA := strconv.ParseFloat(value, 64)
			b, errB := strconv.ParseFloat(out.values[path], 64)
			if value != out.values[path] && (errA != nil || errB != nil || math.Abs(a-b) >= c.changes[path[:1]]) {
				t.Fatalf("%s stands for %s", out.payload, in.payload)
			}
		}
	})
}

func TestADeadbandsMemoryIsBoundedHoweverManyMembersThereAre(t *testing.T) {
	engine := newEngine(t, oneStep("deadband: {change: 5}", ""), processor.Options{})
	list := "[" + strings.Repeat("10,", 100_000)
	for _, last := range []string{"10]", "10]", "20]"} {
		add(engine, at(0), "in/a", list+last)
	}
	if stats := engine.Stats()[0]; stats.Passed != 2 || engine.HeldBytes() > 10<<10 {
		t.Errorf("%+v, holding %d bytes", stats, engine.HeldBytes())
	}
}
