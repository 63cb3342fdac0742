package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// findFamilies gathers the topics that one pipeline can treat alike, busiest first.
func findFamilies(sources []*source) (families []*family) {
	endings := map[string]int{}
	for _, s := range sources {
		endings[lastLevel(s.topic)]++
	}
	kin := kinship{holders: map[string]*source{}, parents: map[*source]*source{}}
	for _, s := range sources {
		s.kind = s.findKind()
		scope := fmt.Sprint(s.kind, " ", strings.Count(s.topic, "/"), " ")
		if s.value.readings > 0 && !s.named {
			scope += fmt.Sprint(s.meaning)
		}
		for _, tie := range s.ties(endings) {
			kin.link(s, scope+tie)
		}
	}
	for _, related := range partition(sources, func(s *source) string { return kin.root(s).topic }) {
		for _, system := range splitByRoot(related) {
			for _, members := range splitByStep(system) {
				families = append(families, newFamily(members))
			}
		}
	}
	slices.SortStableFunc(families, func(a, b *family) int { return cmp.Compare(b.messages, a.messages) })
	return families
}

// ties returns what makes the topic kin to any other of its kind and depth that has one of them too.
// Documents are kin if they have the same fields, end alike as tele/+/SENSOR do, or are siblings with
// a field in common as under zigbee2mqtt.
func (s *source) ties(endings map[string]int) (ties []string) {
	last := lastLevel(s.topic)
	switch s.kind {
	case amounts:
		return []string{s.subject(endings)}
	case signals, events:
		return []string{stem(last)}
	case documents:
	}
	var fields []string
	for _, n := range s.shape {
		fields = append(fields, n.text)
		if n.tellsKind() {
			ties = append(ties, strings.TrimSuffix(s.topic, last)+" has "+n.text)
		}
	}
	if strings.Count(s.topic, "/") > 1 {
		ties = append(ties, stem(level(s.topic, 0))+"/+/"+stem(last))
	}
	return append(ties, fmt.Sprint(distinct(fields)))
}

// subject returns what the topic says that its number is, or "".
func (s *source) subject(endings map[string]int) string {
	last := lastLevel(s.topic)
	quantity, lastWords := split(s.topic).last(quantityWords), split(last)
	isShared := endings[last] > 1 && len(lastWords) > 0 && !lastWords.are(genericWords)
	if isShared && (quantity == "" || lastWords.have(quantityWords)) {
		return last
	}
	return quantity
}

// splitByRoot keeps systems apart, but not first levels that name a device each, as under ESPHome.
func splitByRoot(members []*source) [][]*source {
	const manyRoots, topicsOfADevice = 3, 2
	systems := partition(members, func(s *source) string { return stem(level(s.topic, 0)) })
	if len(systems) >= manyRoots && len(members) <= topicsOfADevice*len(systems) {
		return [][]*source{members}
	}
	return systems
}

// splitByStep lets amounts share a tolerance while their usual steps are near that of the smallest. Loads
// differ far more, but can share a tolerance in percent: each need only be near the next smaller.
func splitByStep(members []*source) (sets [][]*source) {
	const loadRatio, otherRatio = 30, 5
	if members[0].kind != amounts {
		return [][]*source{members}
	}
	slices.SortStableFunc(members, func(a, b *source) int { return cmp.Compare(a.usualStep(), b.usualStep()) })
	start, limit := 0, 0.0
	for i, s := range members {
		step := s.usualStep()
		if limit > 0 && step > limit {
			sets, start, limit = append(sets, members[start:i]), i, 0
		}
		if s.meaning.stoppable {
			limit = step * loadRatio
		} else if limit == 0 {
			limit = step * otherRatio
		}
	}
	return append(sets, members[start:])
}

// kinship joins the topics that have a tie in common, directly or through others.
type kinship struct {
	holders map[string]*source
	parents map[*source]*source
}

func (k *kinship) link(s *source, tie string) {
	holder := k.holders[tie]
	if holder == nil {
		k.holders[tie] = s
	} else if a, b := k.root(s), k.root(holder); a != b {
		k.parents[a] = b
	}
}

func (k *kinship) root(s *source) *source {
	parent := k.parents[s]
	if parent == nil {
		return s
	}
	k.parents[s] = k.root(parent)
	return k.parents[s]
}
