package daemon

import (
	"slices"

	"weir/config"
	"weir/mqttio/subscription"
	"weir/processor"
)

// planFor returns what the pipelines need from the broker.
func planFor(cfg *config.Config) subscription.Plan {
	var filters []string
	for i := range cfg.Pipelines {
		filters = append(filters, cfg.Pipelines[i].Filters()...)
	}
	return subscription.NewPlan(filters, newlyRetained(nil, cfg))
}

// newlyRetained returns the filters whose retained messages cfg needs and old, which may be nil,
// has not had: those of a new gate, and of a new or changed pipeline that processes them.
func newlyRetained(old, cfg *config.Config) (filters []string) {
	before := map[string]*processor.Spec{}
	if old != nil {
		for i := range old.Pipelines {
			before[old.Pipelines[i].Name] = &old.Pipelines[i]
		}
	}
	for i := range cfg.Pipelines {
		spec := &cfg.Pipelines[i]
		was := before[spec.Name]
		if spec.ProcessRetained && (was == nil || was.Definition() != spec.Definition()) {
			filters = append(filters, spec.Filters()...)
		}
		for _, control := range spec.Controls() {
			if was == nil || !slices.Contains(was.Controls(), control) {
				filters = append(filters, control)
			}
		}
	}
	return filters
}
