package processor_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/processor"
)

const lastPerDevice = "{name: p%[1]d, from: site%[1]d/+/telemetry, group_by: deviceId, steps: [window: {time: 1h}], to: 'sampled/{deviceId}'}"

func reading(pipeline, device int) message.Incoming {
	payload := fmt.Sprintf(`{"deviceId":"d%07d","temperature":21.5,"humidity":48,"firmware":"%052d"}`, device, 0)
	return message.Incoming{Message: message.Message{Topic: fmt.Sprintf("site%d/d%07d/telemetry", pipeline, device), Payload: payload}}
}

// warmEngine returns an engine that holds one message of each device, and those messages.
func warmEngine(tb testing.TB, pipelines, devices int) (*processor.Engine, []message.Incoming) {
	tb.Helper()
	specs := make([]string, pipelines)
	for i := range specs {
		specs[i] = fmt.Sprintf(lastPerDevice, i)
	}
	engine := newEngine(tb, "pipelines: ["+strings.Join(specs, ",")+"]", processor.Options{Durable: true})
	readings := make([]message.Incoming, devices)
	for i := range readings {
		readings[i] = reading(i%pipelines, i)
		engine.Add(at(0), readings[i])
	}
	return engine, readings
}

func benchmarkLastWindow(b *testing.B, pipelines, devices int) {
	engine, readings := warmEngine(b, pipelines, devices)
	now := at(0)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		now.Steady += clock.Steady(time.Microsecond)
		engine.Add(now, readings[i%devices])
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/1e6, "Mmsg/s")
}

func BenchmarkGroups(b *testing.B) {
	for _, groups := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(groups), func(b *testing.B) { benchmarkLastWindow(b, 1, groups) })
	}
}

func BenchmarkPipelines(b *testing.B) {
	for _, pipelines := range []int{1, 1000} {
		b.Run(fmt.Sprint(pipelines), func(b *testing.B) { benchmarkLastWindow(b, pipelines, 1000) })
	}
}

func BenchmarkMemoryPerGroup(b *testing.B) {
	const groups = 100_000
	var before, after runtime.MemStats
	for b.Loop() {
		runtime.GC()
		runtime.ReadMemStats(&before)
		engine, _ := warmEngine(b, 1, groups)
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(engine)
	}
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/groups, "B/group")
}

func TestAKnownGroupAllocatesNothing(t *testing.T) {
	engine, readings := warmEngine(t, 1, 10)
	if allocations := testing.AllocsPerRun(100, func() { engine.Add(at(1), readings[3]) }); allocations != 0 {
		t.Errorf("%v allocations a message", allocations)
	}
}
