package replay_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"weir/config"
	"weir/internal/offline/capture"
	"weir/internal/offline/replay"
)

func BenchmarkRun(b *testing.B) {
	const lines = 100_000
	cfg, err := config.Parse("bench.yaml", []byte("pipelines: [{name: p, from: s/+, group_by: deviceId, steps: [window: {time: 1s}], to: 'out/{deviceId}'}]"))
	if err != nil {
		b.Fatal(err)
	}
	var text bytes.Buffer
	for n := range lines {
		at := time.Unix(1767571200, int64(n)*1e5).UTC().Format("2006-01-02T15:04:05.000000")
		payload := fmt.Sprintf(`{"n":%07d,"temperature":21.5,"humidity":48,"deviceId":"d%07d","firmware":"%039d"}`, n, n%1000, 0)
		fmt.Fprintf(&text, `{"tst":"%sZ+0100","topic":"s/d%07d","qos":0,"retain":0,"payloadlen":120,"payload":%q}`+"\n", at, n%1000, payload)
	}
	for b.Loop() {
		if _, err := replay.Run(cfg, capture.NewReader(bytes.NewReader(text.Bytes())), io.Discard, replay.Options{}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)*lines/b.Elapsed().Seconds(), "lines/s")
}
