package replay

import (
	"hash/maphash"
	"slices"

	"weir/config"
	"weir/message"
	"weir/processor"
)

// maxOwnTopics bounds the memory for telling Weir's own output in a capture.
const maxOwnTopics = 100_000

// untakenFilter picks, among the messages that were data for no pipeline, those that a user may miss.
type untakenFilter struct {
	specs    []processor.Spec
	topology processor.Topology
	// ownTopics has a hash of each topic that the replay has published to, for each broker.
	// A capture that was recorded beside a running Weir has messages there.
	ownTopics [len(message.Sides)]map[uint64]struct{}
	seed      maphash.Seed
}

func newUntakenFilter(cfg *config.Config) *untakenFilter {
	return &untakenFilter{specs: cfg.Pipelines, topology: cfg.Topology(), ownTopics: [...]map[uint64]struct{}{{}, {}}, seed: maphash.MakeSeed()}
}

func (f *untakenFilter) notePublication(effect *processor.Effect) {
	for _, side := range message.Sides {
		if own := f.ownTopics[side]; f.topology.Reaches(effect.Direction, effect.Kind, side) && len(own) < maxOwnTopics {
			own[maphash.String(f.seed, effect.Topic)] = struct{}{}
		}
	}
}

// counts takes a message of the capture that was data for no pipeline.
func (f *untakenFilter) counts(in *message.Incoming) bool {
	if _, own := f.ownTopics[in.From][maphash.String(f.seed, in.Topic)]; own {
		return false
	}
	return !slices.ContainsFunc(f.specs, func(spec processor.Spec) bool {
		return spec.Direction.Source() == in.From && (spec.IsControl(in.Topic) || (in.Retained && spec.Takes(in.Topic)))
	})
}
