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
	// ownTopics has a hash of each topic that the replay has published to on the input's broker.
	// A capture that was recorded beside a running Weir has messages there.
	ownTopics map[uint64]struct{}
	seed      maphash.Seed
}

func newUntakenFilter(cfg *config.Config) *untakenFilter {
	return &untakenFilter{specs: cfg.Pipelines, topology: cfg.Topology(), ownTopics: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

func (f *untakenFilter) notePublication(effect *processor.Effect) {
	if f.topology.Reaches(effect.Direction, effect.Kind, message.Broker) && len(f.ownTopics) < maxOwnTopics {
		f.ownTopics[maphash.String(f.seed, effect.Topic)] = struct{}{}
	}
}

// counts takes an Untaken effect, and the capture's latest message.
func (f *untakenFilter) counts(effect *processor.Effect, latest *message.Incoming) bool {
	topic := effect.Topic
	fedBack := topic != latest.Topic
	_, own := f.ownTopics[maphash.String(f.seed, topic)]
	if fedBack || (own && latest.From == message.Broker) {
		return false
	}
	return !slices.ContainsFunc(f.specs, func(spec processor.Spec) bool {
		return spec.Direction.Source() == latest.From && (spec.IsControl(topic) || (latest.Retained && spec.Takes(topic)))
	})
}
