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
	*rule
	name         string
	from, except []string
	families     []*family
	messages     int
	// factor scales this pipeline's tolerances alone.
	factor float64
}

// planPipelines gives each family with tolerances a pipeline, and lets those without share.
func planPipelines(s *survey) (pipelines []*pipeline) {
	shared := map[string]*pipeline{}
	for i, f := range s.families {
		r := f.rule()
		if r == nil {
			continue
		}
		likeness := fmt.Sprint(r.key, r.ignored, r.inTurn, r.urgent)
		if len(r.numbers) > 0 {
			likeness = fmt.Sprint(i)
		}
		p := shared[likeness]
		if p == nil {
			p = &pipeline{rule: r, factor: 1}
			pipelines, shared[likeness] = append(pipelines, p), p
		}
		f.pipeline, p.families = p, append(p.families, f)
		p.messages, p.interval = p.messages+f.messages, max(p.interval, r.interval)
	}
	slices.SortStableFunc(pipelines, func(a, b *pipeline) int { return cmp.Compare(b.messages, a.messages) })
	taken := map[string]int{restName: 1}
	for _, p := range pipelines {
		p.selectTopics(s)
		p.name = p.proposeName()
		taken[p.name]++
		if n := taken[p.name]; n > 1 {
			p.name = fmt.Sprint(p.name, ".", n)
		}
	}
	return pipelines
}

func (p *pipeline) selectTopics(s *survey) {
	var others []string
	for _, each := range s.sources {
		if each.family == nil || each.family.pipeline != p {
			others = append(others, each.topic)
		}
	}
	p.from, p.except = selectTopics(p.families, others)
	if slices.ContainsFunc(p.from, func(filter string) bool { return strings.HasPrefix(filter, "+/") }) {
		p.except = distinct(append(p.except, s.prefix+"/#"))
	}
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// proposeName takes the words that all of the filters have.
func (p *pipeline) proposeName() string {
	const maxLength = 40
	if len(p.families) > 1 {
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
