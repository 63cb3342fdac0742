package config

import (
	"fmt"
	"slices"
	"strings"

	"weir/message/ref"
	"weir/message/topic"
	"weir/processor"
)

// settleOverlaps goes through one side's pipelines whose filters overlap. A fallback yields to those above
// it, and any other gets a warning if it would publish a message a second time.
func settleOverlaps(pipelines []*locatedPipeline, topology processor.Topology) {
	var earlier topic.Index
	for i := range pipelines {
		p := pipelines[i]
		var above []int
		for _, filter := range p.From {
			above = append(above, earlier.Overlapping(topic.Plain(filter))...)
		}
		slices.Sort(above)
		above = slices.Compact(above)
		if p.keys.Get("fallback").Boolean() {
			p.yield(pipelines, above)
		} else {
			goesElsewhere := func(i int) bool { return topology.Resolve(pipelines[i].Direction) != topology.Resolve(p.Direction) }
			p.warnOfCopies(pipelines, slices.DeleteFunc(above, goesElsewhere))
		}
		for _, filter := range p.From {
			earlier.Add(topic.Plain(filter), i)
		}
	}
}

func (p *locatedPipeline) yield(pipelines []*locatedPipeline, above []int) {
	for _, i := range above {
		p.YieldTo(&pipelines[i].Spec)
	}
	isOpen := func(own string) bool {
		return !slices.ContainsFunc(p.Above, func(claim processor.Claim) bool {
			return len(claim.Except) == 0 && slices.ContainsFunc(claim.From, func(wide string) bool { return topic.Covers(wide, topic.Plain(own)) })
		})
	}
	if !slices.ContainsFunc(p.From, isOpen) {
		p.keys.Get("fallback").Warn("the pipelines above take all of its topics, so it gets no message; put the narrower pipeline first")
	}
}

func (p *locatedPipeline) warnOfCopies(pipelines []*locatedPipeline, above []int) {
	// Real files have a few pipelines for one topic. Comparing thousands with each other would take minutes.
	const maxCompared = 16
	for _, i := range above[:min(len(above), maxCompared)] {
		other := pipelines[i]
		if output, found := sharedOutput(&other.Spec, &p.Spec); found {
			p.keys.Get("from").Warn(fmt.Sprintf("pipeline %q takes some of the same messages, so both can publish one to %s; "+
				"if one pipeline is to take it, put the wider one last and give it fallback: true", other.Name, output))
			return
		}
	}
}

// sharedOutput looks for a topic that both pipelines take, and returns the template of b that gives the same topic for it as one of a.
func sharedOutput(a, b *processor.Spec) (output ref.Template, found bool) {
	for _, input := range commonTopics(a, b) {
		for _, template := range slices.Concat(b.To, b.UrgentTopics()) {
			published := exactSketch(&template, input)
			same := func(other ref.Template) bool { return exactSketch(&other, input) == published }
			if slices.ContainsFunc(slices.Concat(a.To, a.UrgentTopics()), same) {
				return template, true
			}
		}
	}
	return output, false
}

// commonTopics returns samples of the topics that both pipelines take.
func commonTopics(a, b *processor.Spec) (names []string) {
	const depths = 4
	for _, fromA := range a.From {
		for _, fromB := range b.From {
			if !topic.Overlap(topic.Plain(fromA), topic.Plain(fromB)) {
				continue
			}
			common := topic.Common(topic.Plain(fromA), topic.Plain(fromB))
			for depth := range depths {
				if name := sampleTopic(common, depth); name != "" && a.Takes(name) && b.Takes(name) {
					names = append(names, name)
				}
			}
		}
	}
	return slices.Compact(names)
}

// exactSketch gives each reference whose value is not known a stand-in of its own.
func exactSketch(output *ref.Template, input string) string {
	return output.SketchOn(input, func(r *ref.Reference) string { return unknownValue + strings.TrimPrefix(r.String(), "payload.") })
}
