package suggest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"weir/internal/offline/suggest"
)

var untidyCaptures = flag.Int("untidy", 25, "how many random captures to suggest a configuration for")

func pick[T any](tr *traffic, choices ...T) T { return choices[tr.IntN(len(choices))] }

// untidyValue returns a function that gives a field's JSON, now and then of another type.
func untidyValue(tr *traffic) func(time.Time) string {
	sensor, scale, n := tr.sensor(20, 1), pick(tr, 1, 1e-320, 1e12, 5e306), 0
	kinds := []func(time.Time) string{
		func(time.Time) string { return fmt.Sprint(sensor() * scale) },
		func(time.Time) string { return fmt.Sprintf(`"%.1f W"`, sensor()) },
		func(time.Time) string { n++; return fmt.Sprint(n) },
		func(time.Time) string { return fmt.Sprint(tr.IntN(3)) },
		func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		func(at time.Time) string { return `"` + at.Format(time.DateTime) + `"` },
		func(time.Time) string { return pick(tr, `"m1"`, `"m2"`, `"single"`, `""`, "\"\xff\"") },
		func(time.Time) string { return pick(tr, "null", "true", `[1,2.5]`, `{"id":1}`, "nan") },
	}
	usual, odd := pick(tr, kinds...), pick(tr, 5, 50, 5000)
	return func(at time.Time) string {
		if tr.IntN(odd) == 0 {
			return pick(tr, kinds...)(at)
		}
		return usual(at)
	}
}

func untidyDevice(tr *traffic) {
	names := strings.Fields(`ts time seq id device model channel action state value rssi noise lat lon power topic payload in a.b 0 * rxInfo`)
	values := map[string]func(time.Time) string{}
	var order []string
	for _, i := range tr.Perm(len(names))[:tr.IntN(6)] {
		order, values[names[i]] = append(order, names[i]), untidyValue(tr)
	}
	topic := pick(tr, "a", "b1", "") + pick(tr, "/x", "/button", "/", "/x/power", "/y/power", "/y/state", "z")
	bare, missing, wrap := untidyValue(tr), pick(tr, 3, 5000), pick(tr, "{%s}", "{%s}", `{"in":{%s}}`, "[{%s}]")
	for _, at := range tr.every(pick(tr, 30*time.Second, 10*time.Minute)) {
		var members []string
		for _, name := range order {
			if tr.IntN(missing) > 0 {
				members = append(members, fmt.Sprintf("%q:%s", name, values[name](at)))
			}
		}
		if len(order) == 0 || tr.IntN(100) == 0 {
			tr.reading(at, topic, "%s", pick(tr, bare(at), bare(at), bare(at), `{"ts":`))
		} else {
			tr.reading(at, topic, wrap, strings.Join(members, ","))
		}
	}
}

func TestAnyCaptureGetsAConfigurationThatReplaysStrictly(t *testing.T) {
	for seed := range *untidyCaptures {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			reseed := func(tr *traffic) { tr.Rand = rand.New(rand.NewPCG(uint64(seed), 0)) }
			newTraffic(reseed, untidyDevice, untidyDevice, untidyDevice).suggest(t, suggest.Options{Lines: seed%2 == 1})
		})
	}
}
