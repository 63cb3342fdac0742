package daemon

import (
	"slices"

	"weir/config"
	"weir/mqttio/subscription"
)

// planFor returns what the pipelines need from the broker, and the retiring ones by their filters.
func planFor(cfg *config.Config, retiring []string) subscription.Plan {
	filters, controls := slices.Clone(retiring), []string(nil)
	for i := range cfg.Pipelines {
		filters, controls = append(filters, cfg.Pipelines[i].Filters()...), append(controls, cfg.Pipelines[i].Controls()...)
	}
	return subscription.NewPlan(subscription.Needs{Filters: filters, Retained: newlyRetained(nil, cfg), Controls: controls, MQTT5: cfg.Broker.MQTT5})
}

// newlyRetained returns the filters of the pipelines that process retained messages, but for those that old, which may be nil, has had unchanged.
func newlyRetained(old, cfg *config.Config) (filters []string) {
	before := map[string]bool{}
	for i := 0; old != nil && i < len(old.Pipelines); i++ {
		before[old.Pipelines[i].Definition()] = true
	}
	for i := range cfg.Pipelines {
		if spec := &cfg.Pipelines[i]; spec.ProcessRetained && !before[spec.Definition()] {
			filters = append(filters, spec.From...)
		}
	}
	return filters
}
