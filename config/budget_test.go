package config_test

import (
	"strings"
	"testing"
	"time"
)

func metered(keys, pipelineKeys string) string {
	return "output_broker: {url: 'mqtts://cloud', " + keys + "}\npipelines: [{name: p, from: a, to: b, " + pipelineKeys + "}]\n"
}

func TestWhatIsRefusedOfABudget(t *testing.T) {
	for text, want := range map[string]string{
		minimal + "broker: {budget: 50MB/month}":                   "only output_broker takes a budget",
		metered("budget: 50MB", ""):                                "is no budget",
		metered("budget: 50MB/fortnight", ""):                      "is no period",
		metered("budget: 5MB/month, keepalive: 30s", ""):           "lengthen keepalive",
		metered("budget: 3kB/10s", ""):                             "cannot pay for a connection",
		metered("budget: 50MB/month, budget_block: 512B", ""):      "for a budget in messages",
		metered("budget: 50MB/month, budget_starts: 17", ""):       "is no date",
		metered("budget_starts: 2026-01-17", ""):                   "without a budget",
		metered("budget: 50MB/month", "") + "state.enabled: false": "state.enabled",
		metered("budget: 50MB/month", "max_scale: 0.5"):            "from 1 to 1000",
		metered("budget: 50MB/month", "max_scale: 1001"):           "from 1 to 1000",
	} {
		if got := problems(text); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestABudgetSetsOnlyTheDefaultKeepAlive(t *testing.T) {
	for keys, want := range map[string]time.Duration{"budget: 50MB/month": 234 * time.Second, "budget: 50MB/month, keepalive: 1m": time.Minute} {
		if got := parse(t, metered(keys, "")).OutputBroker.KeepAlive; got != want {
			t.Errorf("%s gives %v, want %v", keys, got, want)
		}
	}
}

func TestOnlyPipelinesThatCanScaleRaiseTheHighestScale(t *testing.T) {
	for keys, want := range map[string]float64{
		"steps: [window: {time: 1s}]": 10, "steps: [deadband: {change: 1}], max_scale: 2.5": 2.5,
		"steps: [deadband: {}]": 1, "steps: [deadband: {change: 60%}]": 1, "steps: [throttle: {interval: 1s, mode: queue}]": 1,
		"steps: [window: {length: 5}]": 1, "steps: [window: {time: 1s}], direction: local": 1,
	} {
		if got := parse(t, metered("budget: 50MB/month", keys)).Budget.MaxScale; got != want {
			t.Errorf("%s gives %v, want %v", keys, got, want)
		}
	}
}
