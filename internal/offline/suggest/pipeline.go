package suggest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var wordPattern = regexp.MustCompile(`[\pL\pN_]+`)

// pipeline is the families that have one rule.
type pipeline struct {
	rule
	name         string
	from, except []string
	families     []*family
	messages     int
	// ease scales this pipeline's tolerances alone.
	ease float64
}

// planPipelines gives each family with tolerances a pipeline, and lets the others share.
// Quiet numbers count as tolerances only if those may have to be widened.
func planPipelines(s *survey, prefix string, mayWiden bool) (pipelines []*pipeline) {
	shared := map[string]*pipeline{}
	for i, f := range s.families {
		r := f.rule()
		likeness := fmt.Sprint(r.passAll, r.key, r.ignored, r.events, r.switches)
		if r.patchy || slices.ContainsFunc(r.numbers, func(t tolerance) bool { return !t.quiet || mayWiden }) {
			likeness = fmt.Sprint(i)
		}
		p := shared[likeness]
		if p == nil {
			p = &pipeline{rule: r, ease: 1}
			pipelines, shared[likeness] = append(pipelines, p), p
		} else {
			p.time, p.interval = nil, max(p.interval, r.interval)
		}
		p.families, p.messages = append(p.families, f), p.messages+f.messages
	}
	slices.SortStableFunc(pipelines, func(a, b *pipeline) int { return cmp.Compare(b.messages, a.messages) })
	taken := map[string]int{}
	for _, p := range pipelines {
		p.selectTopics(s.sources, prefix)
		p.name = p.proposeName()
		if taken[p.name]++; taken[p.name] > 1 {
			p.name = fmt.Sprint(p.name, ".", taken[p.name])
		}
	}
	return pipelines
}

func (p *pipeline) selectTopics(sources []*source, prefix string) {
	isOwn := map[*family]bool{}
	for _, f := range p.families {
		isOwn[f] = true
	}
	var own, others []string
	for _, s := range sources {
		if isOwn[s.family] {
			own = append(own, s.topic)
		} else {
			others = append(others, s.topic)
		}
	}
	for _, part := range p.parts() {
		from, except := selectTopics(part, own, others)
		p.from, p.except = append(p.from, from...), append(p.except, except...)
	}
	if slices.ContainsFunc(p.from, func(filter string) bool { return strings.HasPrefix(filter, "+/") }) {
		p.except = append(p.except, prefix+"/#")
	}
	p.from, p.except = distinct(p.from), distinct(p.except)
}

// parts returns the sets of topics that a wildcard may stand for: each family, and
// many topics under one parent that are each a family of their own.
func (p *pipeline) parts() (parts [][]string) {
	const manySiblings = 4
	var lone []string
	for _, f := range p.families {
		var topics []string
		for _, s := range f.sources {
			topics = append(topics, s.topic)
		}
		if len(topics) == 1 {
			lone = append(lone, topics[0])
		} else {
			parts = append(parts, topics)
		}
	}
	for _, siblings := range partition(lone, func(name string) string { return name[:strings.LastIndexByte(name, '/')+1] }) {
		if len(siblings) >= manySiblings {
			parts = append(parts, siblings)
		} else {
			parts = slices.AppendSeq(parts, slices.Chunk(siblings, 1))
		}
	}
	return parts
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// proposeName takes the words that all of the filters have.
func (p *pipeline) proposeName() string {
	const maxLength = 40
	switch {
	case p.passAll:
		return "events"
	case len(p.families) > 1:
		return "states"
	}
	common := wordPattern.FindAllString(p.from[0], -1)
	for _, filter := range p.from[1:] {
		others := wordPattern.FindAllString(filter, -1)
		common = slices.DeleteFunc(common, func(word string) bool { return !slices.Contains(others, word) })
	}
	name := strings.ToLower(strings.Join(common, "-"))
	if f := p.families[0]; f.kind == amounts && !split(name).have(quantityWords) {
		name = strings.Trim(name+"-"+f.topicWords.last(quantityWords), "-")
	}
	return fmt.Sprintf("%.*s", maxLength, cmp.Or(name, "readings"))
}

// outputPrefix returns a first level that the capture does not have.
func outputPrefix(sources []*source) string {
	prefix := "thin"
	for n := 2; slices.ContainsFunc(sources, func(s *source) bool { return level(s.topic, 0) == prefix }); n++ {
		prefix = fmt.Sprint("thin", n)
	}
	return prefix
}
