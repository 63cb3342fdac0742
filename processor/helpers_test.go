package processor_test

import (
	"time"

	"weir/config"
	"weir/message/clock"
	"weir/processor"
)

// fataler is a *testing.T, a *testing.B or a *rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func at(seconds float64) clock.Instant {
	return clock.At(monday.Add(time.Duration(seconds * float64(time.Second))))
}

func parse(t fataler, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("test.yaml", []byte("timezone: UTC\n"+text))
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, text)
	}
	return cfg
}

func configure(t fataler, engine *processor.Engine, now clock.Instant, text string) {
	t.Helper()
	engine.Configure(now, parse(t, text).Plan())
}

func newEngine(t fataler, text string, options processor.Options) *processor.Engine {
	t.Helper()
	engine := processor.New(options)
	configure(t, engine, at(0), text)
	return engine
}
