package processor_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"weir/message/wire"
	"weir/processor"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// expectAccounted checks that the engine keeps no more alive than it counts, nor counts much more.
func expectAccounted(t *testing.T, when string, engine *processor.Engine, baseline int64) {
	t.Helper()
	const buffers = 1 << 20
	engine.Save(new(wire.Encoder), math.MaxInt, true)
	if live, counted := liveBytes()-baseline, engine.HeldBytes(); live > counted+counted/5+buffers || counted > live+live/5+buffers {
		t.Errorf("%s, %d bytes are alive and %d count against limits.held", when, live, counted)
	}
	runtime.KeepAlive(engine)
}

func TestLimitsHeldCountsWhatIsAlive(t *testing.T) {
	for _, load := range []struct{ groups, messages, padding int }{{10_000, 2, 0}, {20, 2, 100_000}} {
		padding := strings.Repeat("x", load.padding)
		for _, step := range slices.Concat(everyStep, lineSteps) {
			kind, _, _ := strings.Cut(step, ":")
			if load.padding == 0 && !isFirstOfItsKind(step, kind) && !strings.Contains(step, "all") {
				continue
			}
			t.Run(fmt.Sprint(load.groups, " ", step), func(t *testing.T) {
				baseline := liveBytes()
				engine := newEngine(t, oneStep(step, "group_by: key, time: ts, urgent: {crosses: payload.pad != nil},"), processor.Options{Durable: true})
				for i := range load.groups * load.messages {
					add(engine, at(0), "in/a", fmt.Sprintf(`{"key":%d,"ts":%d,"id":1,"v":%d,"pad":"%s"}`, i%load.groups, monday.Unix(), i/load.groups, padding))
					if i%load.groups == load.groups-1 {
						engine.Effects()
					}
				}
				expectAccounted(t, "under load", engine, baseline)
				engine.Advance(muchLater)
				engine.Effects()
				expectAccounted(t, "after all timers", engine, baseline)
				engine.ReleaseAll(muchLater)
				engine.Effects()
				expectAccounted(t, "with no groups", engine, baseline)
			})
		}
	}
}

func isFirstOfItsKind(step, kind string) bool {
	all := slices.Concat(everyStep, lineSteps)
	return step == all[slices.IndexFunc(all, func(s string) bool { return strings.HasPrefix(s, kind) })]
}

func TestAHeldMessageKeepsNothingAliveOfTheBufferThatItCameIn(t *testing.T) {
	baseline := liveBytes()
	engine := newEngine(t, oneStep("deadband: {change: 1}, window: {time: 1h, select: max, field: payload}", "retained: process,"), processor.Options{Durable: true})
	for i := range 20 {
		message := fmt.Sprintf("in/%02d21.50000000000000001 W", i)
		buffer := message + strings.Repeat(" ", 500_000)
		add(engine, at(0), buffer[:5], buffer[5:len(message)])
		engine.Effects()
	}
	expectAccounted(t, "with 20 groups", engine, baseline)
}
