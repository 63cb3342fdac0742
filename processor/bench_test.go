package processor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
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
	engine := newEngine(tb, "limits: {held: 1GiB}\npipelines: ["+strings.Join(specs, ",")+"]", processor.Options{Durable: true})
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
		engine.Save(new(wire.Encoder), math.MaxInt, true)
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(engine)
	}
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/groups, "B/group")
}

// benchmarkStep gives one device's payloads to some pipelines, over and over.
func benchmarkStep(b *testing.B, pipelines int, keys string, payload func(i int) string) {
	specs := make([]string, pipelines)
	for i := range specs {
		specs[i] = fmt.Sprintf("{name: p%d, from: in/+, %s, to: out}", i, keys)
	}
	engine := newEngine(b, "pipelines: ["+strings.Join(specs, ",")+"]", processor.Options{})
	payloads := make([]string, 5000)
	for i := range payloads {
		payloads[i] = payload(i)
	}
	b.ReportAllocs()
	now := at(0)
	for i := 0; b.Loop(); i++ {
		add(engine, now, "in/a", payloads[i%len(payloads)])
		engine.Effects()
	}
	stats := engine.Stats()[0]
	b.ReportMetric(100*float64(stats.Passed)/float64(stats.Received), "%kept")
}

func BenchmarkSteps(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	wave := func(i int, phase float64) float64 { return math.Sin(float64(i)/40+phase) + random.NormFloat64()/50 }
	b.Run("deadband", func(b *testing.B) {
		benchmarkStep(b, 1, "steps: [deadband: {change: 2%, ignore: linkquality}]", func(i int) string {
			return fmt.Sprintf(`{"state":"ON","child_lock":"UNLOCK","power":%.1f,"current":%.3f,"voltage":%.1f,"energy":1204.17,`+
				`"temperature":31.5,"update":{"state":"idle","version":268513281},"overload":false,"linkquality":%d}`,
				500+40*wave(i, 0), 2+wave(i, 0)/6, 230+wave(i, 1), 100+i%50)
		})
	})
	b.Run("despike", func(b *testing.B) {
		benchmarkStep(b, 1, "steps: [despike: {field: celsius, jump: 10, max_wait: 5m}]", func(i int) string {
			celsius := 20 + 5*wave(i, 0)
			if i%50 == 49 {
				celsius = 85
			}
			return fmt.Sprintf(`{"id":"probe-17","battery":91,"celsius":%.2f,"linkquality":120}`, celsius)
		})
	})
	b.Run("trend", func(b *testing.B) {
		benchmarkStep(b, 1, "time: ts, steps: [trend: {field: celsius, error: 0.5}]", func(i int) string {
			return fmt.Sprintf(`{"ts":%d,"celsius":%.2f}`, 1767571200000+1000*int64(i), 60+10*wave(i, 0))
		})
	})
	b.Run("track", func(b *testing.B) {
		benchmarkStep(b, 1, "time: ts, steps: [track: {lat: lat, lon: lon, metres: 20}]", func(i int) string {
			return fmt.Sprintf(`{"ts":%d,"lat":%.6f,"lon":%.6f}`, 1767571200+i, 52+wave(i, 0)/500, 13+wave(i, 1)/500)
		})
	})
	large := func(i int) string { return fmt.Sprintf(`{"log":"%010000d","id":7,"v":%.2f}`, 0, wave(i, 0)) }
	for _, pipelines := range []int{1, 20} {
		b.Run(fmt.Sprint("peaks-of-10kB/", pipelines), func(b *testing.B) {
			benchmarkStep(b, pipelines, "group_by: id, steps: [window: {time: 1h, select: [min, max], field: v}]", large)
		})
	}
}

func BenchmarkRestore(b *testing.B) {
	for _, groups := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(groups), func(b *testing.B) {
			engine, _ := warmEngine(b, 1, groups)
			var saved wire.Encoder
			engine.Save(&saved, math.MaxInt, true)
			for b.Loop() {
				if err := processor.New(processor.Options{Durable: true}).Restore(saved.Bytes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAKnownGroupAllocatesNothing(t *testing.T) {
	engine, readings := warmEngine(t, 1, 10)
	if allocations := testing.AllocsPerRun(100, func() { engine.Add(at(1), readings[3]) }); allocations != 0 {
		t.Errorf("%v allocations a message", allocations)
	}
}
