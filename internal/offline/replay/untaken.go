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
	specs         []processor.Spec
	controls      map[string]bool
	outputReturns bool
	// ownTopics has a hash of each topic that the replay has published to on the input's broker.
	// A capture that was recorded beside a running Weir has messages there.
	ownTopics map[uint64]struct{}
	seed      maphash.Seed
}

func newUntakenFilter(cfg *config.Config) *untakenFilter {
	f := &untakenFilter{
		specs: cfg.Pipelines, controls: map[string]bool{}, outputReturns: cfg.OutputReturns(),
		ownTopics: map[uint64]struct{}{}, seed: maphash.MakeSeed(),
	}
	for i := range f.specs {
		for _, topic := range f.specs[i].Controls() {
			f.controls[topic] = true
		}
	}
	return f
}

func (f *untakenFilter) notePublication(effect *processor.Effect) {
	if (f.outputReturns || effect.Kind == processor.PublishSide) && len(f.ownTopics) < maxOwnTopics {
		f.ownTopics[maphash.String(f.seed, effect.Topic)] = struct{}{}
	}
}

// counts takes an Untaken effect, and the capture's latest message.
func (f *untakenFilter) counts(effect *processor.Effect, latest *message.Incoming) bool {
	topic := effect.Topic
	fedBack := topic != latest.Topic
	_, own := f.ownTopics[maphash.String(f.seed, topic)]
	if fedBack || own || f.controls[topic] {
		return false
	}
	ignoredReplay := latest.Retained && slices.ContainsFunc(f.specs, func(spec processor.Spec) bool { return spec.Takes(topic) })
	return !ignoredReplay
}
