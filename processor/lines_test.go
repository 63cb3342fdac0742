package processor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"weir/processor"
)

// fix is a reading as the checker sees it. A value is NaN where the payload has no number.
type fix struct {
	seconds float64
	values  [2]float64
}

// bounded is a kind of series, a step for it, and an independent measure of a line's miss.
type bounded struct {
	step string
	// draw returns the next values, given the last.
	draw func(random *rand.Rand, last [2]float64) [2]float64
	// miss returns the error as a share of the bound, for a reading at a share of the way from a to b.
	miss func(a, b, reading [2]float64, share float64) float64
}

func drawTrend(t *rapid.T) (bounded, [2]float64) {
	bounds := [2]float64{oneOf(t, "error", 0.5, 2, 10), 3}
	stride, grain := oneOf(t, "stride", 0.2, 1, 6), oneOf(t, "grain", 1, 0.1, 1e-9)
	return bounded{
		step: fmt.Sprintf("trend: {error: {a: %v, b: %v}", bounds[0], bounds[1]),
		draw: func(random *rand.Rand, last [2]float64) [2]float64 {
			return [2]float64{grain * math.Round((last[0]+stride*random.NormFloat64())/grain), last[1] + random.NormFloat64()/2}
		},
		miss: func(a, b, reading [2]float64, share float64) (worst float64) {
			for i := range reading {
				if !math.IsNaN(reading[i]) {
					worst = max(worst, math.Abs(reading[i]-a[i]-share*(b[i]-a[i]))/bounds[i])
				}
			}
			return worst
		},
	}, [2]float64{oneOf(t, "level", 0, -40, 1e15), 0}
}

func drawTrack(t *rapid.T) (bounded, [2]float64) {
	const earthRadius, radians = 6_371_000, math.Pi / 180
	metres := oneOf(t, "metres", 5.0, 50, 50_000)
	stride := metres / 111_000 * oneOf(t, "stride", 0.2, 1, 4)
	return bounded{
		step: fmt.Sprintf("track: {lat: a, lon: b, metres: %v", metres),
		draw: func(random *rand.Rand, last [2]float64) [2]float64 {
			east := stride * (0.5 + random.NormFloat64()) / max(0.01, math.Cos(last[0]*radians))
			return [2]float64{max(-90, min(90, last[0]+stride*random.NormFloat64())), math.Remainder(last[1]+east, 360)}
		},
		miss: func(a, b, reading [2]float64, share float64) float64 {
			if math.IsNaN(reading[0]) {
				return 0
			}
			lat, lon := a[0]+share*(b[0]-a[0]), a[1]+share*math.Remainder(b[1]-a[1], 360)
			haversine := math.Pow(math.Sin((lat-reading[0])*radians/2), 2) +
				math.Cos(lat*radians)*math.Cos(reading[0]*radians)*math.Pow(math.Sin((lon-reading[1])*radians/2), 2)
			return 2 * earthRadius * math.Asin(math.Sqrt(haversine)) / metres
		},
	}, oneOf(t, "place", [2]float64{52, 13}, [2]float64{-17, 179.9999}, [2]float64{80, -180}, [2]float64{89.999, 0})
}

func TestLinesNeverExceedTheirBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind, values := oneOf(t, "kind", drawTrend, drawTrack)(t)
		maxWait := oneOf(t, "max_wait", 5.0, 40, 1e6)
		config := fmt.Sprintf("limits: {groups: 1}\npipelines: [{name: p, from: in/+, time: ts, urgent: {when: payload.alarm}, "+
			"steps: [%s, max_wait: %.0fs}], to: 'out/{topic}'}]", kind.step, maxWait)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		engine := newEngine(t, config, processor.Options{Durable: true})
		var d diary
		var fixes []fix
		var kept []int
		collect := func() {
			for _, effect := range engine.Effects() {
				if effect.Topic == "out/in/a" {
					kept = append(kept, int(gjson.Get(effect.Payload, "n").Int()))
				}
			}
		}
		seconds, arrival, gone := 0.0, 0.0, false
		for n := range rapid.IntRange(1, 80).Draw(t, "readings") {
			seconds += []float64{0, 1, 1, 1, 2, 7}[random.IntN(6)]
			values, gone = kind.draw(random, values), gone != (random.IntN(25) == 0)
			f, a := fix{seconds, values}, fmt.Sprint(values[0])
			if gone {
				f.values[0], a = math.NaN(), `"unavailable"`
			}
			fixes = append(fixes, f)
			add(engine, at(arrival), "in/a", fmt.Sprintf(`{"n":%d,"ts":%v,"a":%s,"b":%v,"alarm":%v}`, n, 1000+seconds, a, values[1], random.IntN(40) == 0))
			if held := engine.Stats()[0].Held; held > 8 {
				t.Fatalf("%d messages are held", held)
			}
			collect()
			switch random.IntN(60) {
			case 0: // a silence
				arrival += 10
			case 1: // another device takes the one group
				add(engine, at(arrival), "in/b", `{"ts":1,"a":1,"b":1}`)
			case 2: // a reload that changes the pipeline
				config = strings.Replace(config, "name: p", "name: pp", 1)
				configure(t, engine, at(arrival), config)
			case 3, 4, 5:
				d.compactOneGroup(engine)
			case 6, 7:
				d.save(engine, true)
				engine = d.restore(t, at(arrival), config)
			}
			collect()
		}
		engine.Advance(at(1e7))
		collect()
		checkLines(t, kind, fixes, kept, maxWait)
	})
}

func checkLines(t *rapid.T, kind bounded, fixes []fix, kept []int, maxWait float64) {
	if kept[0] != 0 || kept[len(kept)-1] != len(fixes)-1 || !slices.IsSorted(kept) || len(slices.Compact(slices.Clone(kept))) != len(kept) {
		t.Fatalf("of %d readings it kept %v", len(fixes), kept)
	}
	for i := 1; i < len(kept); i++ {
		a, b := fixes[kept[i-1]], fixes[kept[i]]
		for n := kept[i-1] + 1; n < kept[i]; n++ {
			share := 0.0
			if b.seconds > a.seconds {
				share = (fixes[n].seconds - a.seconds) / (b.seconds - a.seconds)
			}
			gone := math.IsNaN(fixes[n].values[0])
			if miss := kind.miss(a.values, b.values, fixes[n].values, share); !(miss <= 1+1e-9) || b.seconds-fixes[n].seconds > maxWait ||
				gone != math.IsNaN(a.values[0]) || gone != math.IsNaN(b.values[0]) {
				t.Fatalf("the line from %v to %v misses %v by %v times the bound", a, b, fixes[n], miss)
			}
		}
	}
}

// fewest finds the shortest path by trying every line.
func fewest(values []float64, bound float64) int {
	hops := make([]int, len(values))
	for end := 1; end < len(values); end++ {
		hops[end] = hops[end-1] + 1
		for start := range end {
			fits := hops[start]+1 < hops[end]
			for i := start + 1; i < end && fits; i++ {
				fits = math.Abs(values[i]-values[start]-(values[end]-values[start])*float64(i-start)/float64(end-start)) <= bound
			}
			if fits {
				hops[end] = hops[start] + 1
			}
		}
	}
	return hops[len(hops)-1] + 1
}

func TestTrendKeepsCloseToTheFewestPossible(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, 1000)
	for i := 1; i < len(values); i++ {
		values[i] = values[i-1] + math.Sin(float64(i)/30)/2 + random.NormFloat64()
	}
	for _, bound := range []float64{1, 2, 4} {
		engine := newEngine(t, fmt.Sprintf("pipelines: [{name: p, from: in, time: ts, steps: [trend: {field: v, error: %v, max_wait: 1h}], to: out}]", bound), processor.Options{})
		for i, value := range values {
			add(engine, at(0), "in", fmt.Sprintf(`{"ts":%d,"v":%v}`, i, value))
		}
		engine.Advance(muchLater)
		if kept, least := len(published(engine)), fewest(values, bound); kept < least || float64(kept) > 1.15*float64(least) {
			t.Errorf("within %v it keeps %d, and the fewest possible are %d", bound, kept, least)
		}
	}
}
