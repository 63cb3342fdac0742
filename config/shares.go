package config

import (
	"slices"

	"weir/message/form"
	"weir/message/topic"
)

// checkShares refuses the uses of $share that would give wrong results.
func checkShares(pipelines []*locatedPipeline) {
	var filters []string
	for _, p := range pipelines {
		filters = append(filters, p.Filters()...)
	}
	if slices.ContainsFunc(filters, isShared) {
		filters = topic.Disjoint(filters)
	}
	for _, p := range pipelines {
		keepsKeys := p.keys.Get("share_keeps_keys").Boolean()
		for _, shared := range p.From {
			if !isShared(shared) {
				continue
			}
			if !keepsKeys && p.DependsOnGroup() {
				p.keys.Get("from").Fail("%q lets the broker spread one group over several Weirs, as Mosquitto does, which gives "+
					"wrong results in steps that keep state; set share_keeps_keys: true only if your broker keeps each key on one member", shared)
			}
			checkShareOverlap(p.keys.Get("from"), shared, filters)
		}
	}
}

// checkShareOverlap takes the filters as they will be subscribed to.
func checkShareOverlap(from form.Node, shared string, subscribed []string) {
	share, plain := topic.Unshare(shared)
	for _, filter := range subscribed {
		if name, widened := topic.Unshare(filter); name == share && topic.Covers(widened, plain) {
			plain = widened
		}
	}
	for _, filter := range subscribed {
		if name, other := topic.Unshare(filter); name != share && topic.Overlap(plain, other) {
			from.Fail("%q overlaps %q, so messages would arrive twice; put both in one share, or keep them apart", shared, filter)
		}
	}
}

func isShared(filter string) bool { return topic.Plain(filter) != filter }
