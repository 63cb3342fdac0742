package daemon

import (
	"slices"

	"weir/config"
	"weir/message"
	"weir/mqttio/subscription"
	"weir/processor"
)

// planFor returns what the pipelines need from a side, and the retiring ones by their filters.
func planFor(cfg *config.Config, side message.Side, retiring []string) subscription.Plan {
	needs := subscription.Needs{Filters: slices.Clone(retiring), Retained: newlyRetained(nil, cfg, side), Commands: side == message.OutputBroker}
	needs.Metered = side == message.OutputBroker && cfg.Budget != nil
	if broker := cfg.BrokerOn(side); broker != nil {
		needs.MQTT5 = broker.MQTT5
	}
	for i := range cfg.Pipelines {
		spec := &cfg.Pipelines[i]
		if spec.Direction.Source() != side {
			continue
		}
		if spec.Direction == processor.Down && spec.QoS == 0 {
			needs.Unqueued = append(needs.Unqueued, spec.From...)
		} else {
			needs.Filters = append(needs.Filters, spec.From...)
		}
		if spec.KeepsRetain {
			needs.Flagged = append(needs.Flagged, spec.From...)
		}
		needs.Filters, needs.Controls = slices.Concat(needs.Filters, spec.Controls(), spec.ResetOn()), append(needs.Controls, spec.Controls()...)
	}
	return subscription.NewPlan(needs)
}

// newlyRetained returns the filters of a side's pipelines that process retained messages, but for those that old, which may be nil, has had unchanged.
func newlyRetained(old, cfg *config.Config, side message.Side) (filters []string) {
	before := map[string]bool{}
	for i := 0; old != nil && i < len(old.Pipelines); i++ {
		before[old.Pipelines[i].Definition()] = true
	}
	for i := range cfg.Pipelines {
		if spec := &cfg.Pipelines[i]; spec.ProcessRetained && spec.Direction.Source() == side && !before[spec.Definition()] {
			filters = append(filters, spec.From...)
		}
	}
	return filters
}

// use is what a configuration's pipelines do with each side.
type use struct {
	takesFrom, keepsFor [len(message.Sides)]bool
	// feeds says, for each side's input, which outboxes it adds to.
	feeds [len(message.Sides)][len(message.Sides)]bool
}

func useOf(cfg *config.Config) (u use) {
	for i := range cfg.Pipelines {
		spec := &cfg.Pipelines[i]
		from, to := spec.Direction.Source(), cfg.Topology().Resolve(spec.Direction).Destination(processor.PublishOutput)
		u.takesFrom[from], u.feeds[from][to] = true, true
		u.keepsFor[to] = u.keepsFor[to] || spec.KeepsRetain
		if len(spec.BlockedTo)+len(spec.ErrorsTo) > 0 {
			u.feeds[from][message.Broker] = true
		}
	}
	return u
}

func (u *use) publishesOn(side message.Side) bool {
	return u.feeds[message.Broker][side] || u.feeds[message.OutputBroker][side]
}
