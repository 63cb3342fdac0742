package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Amounts share a tolerance while their usual steps are within these ratios: of the
// next smaller, where names say that they are alike, and else of the smallest.
const (
	namedStepRatio   = 30
	unnamedStepRatio = 6
)

// place is where a topic stands among the others.
type place struct {
	// owner is the first level, or + where that names a device.
	owner        string
	depth        int
	parent, last string
}

// places finds what the topics have in common.
type places struct {
	rootsOfRest map[string]int
	lasts       map[place]int
}

func newPlaces(sources []*source) *places {
	p := &places{rootsOfRest: map[string]int{}, lasts: map[place]int{}}
	for _, s := range sources {
		p.rootsOfRest[belowRoot(s.topic)]++
	}
	for _, s := range sources {
		p.lasts[p.of(s).anyParent()]++
	}
	return p
}

// belowRoot also drops the root where it comes again, as ESPHome has it in a sensor's name.
func belowRoot(topic string) string {
	root, rest, _ := strings.Cut(topic, "/")
	return strings.ReplaceAll(rest, root, "")
}

func (p *places) of(s *source) place {
	const manyRoots = 3
	root, rest, nested := strings.Cut(s.topic, "/")
	cut := strings.LastIndexByte(s.topic, '/')
	at := place{owner: stem(root), depth: strings.Count(s.topic, "/") + 1, parent: s.topic[:cut+1], last: s.topic[cut+1:]}
	// Numbered devices under several roots are no sign that the roots are devices.
	isNumbered := at.depth == 2 && stem(rest) != rest && !strings.Contains(rest, ":")
	if !nested || (p.rootsOfRest[belowRoot(s.topic)] >= manyRoots && !isNumbered) {
		at.owner = "+"
	}
	return at
}

func (at place) anyParent() place {
	at.parent = ""
	return at
}

// subject returns what the topic's name says that its number is, or "".
func (p *places) subject(s *source, at place) string {
	quantity, last := split(s.topic).last(quantityWords), split(at.last)
	sharesLast := p.lasts[at.anyParent()] > 1 && len(last) > 0 && !last.are(genericWords)
	if sharesLast && (quantity == "" || last.have(quantityWords)) {
		return at.last
	}
	return quantity
}

// findFamilies gathers the topics that one pipeline can treat alike, busiest first.
func findFamilies(sources []*source) []*family {
	p := newPlaces(sources)
	kin := newKinship()
	kinds := map[*source]kind{}
	for _, s := range sources {
		at := p.of(s)
		kinds[s] = s.kind()
		scope := fmt.Sprint(kinds[s], "/", at.owner, "/", at.depth, "/")
		switch kinds[s] {
		case documents:
			kin.linkDocument(s, at, scope)
		case amounts:
			kin.link(s, scope+p.subject(s, at))
		case signals, events:
			kin.link(s, scope+stem(at.last))
		}
	}
	var families []*family
	for _, members := range kin.sets(sources) {
		first := members[0]
		if kinds[first] != amounts {
			families = append(families, newFamily(kinds[first], members))
			continue
		}
		for _, alike := range splitByStep(members, p.subject(first, p.of(first)) != "") {
			families = append(families, newFamily(amounts, alike))
		}
	}
	slices.SortStableFunc(families, func(a, b *family) int { return cmp.Compare(b.messages, a.messages) })
	return families
}

func splitByStep(members []*source, named bool) (sets [][]*source) {
	slices.SortStableFunc(members, func(a, b *source) int { return cmp.Compare(a.value.step(), b.value.step()) })
	start, limit := 0, 0.0
	for i, s := range members {
		step := s.value.step()
		if limit > 0 && step > limit {
			sets, start, limit = append(sets, members[start:i]), i, 0
		}
		if named {
			limit = step * namedStepRatio
		} else if limit == 0 {
			limit = step * unnamedStepRatio
		}
	}
	return append(sets, members[start:])
}

// kinship joins the topics that have a tie in common, directly or through others.
type kinship struct {
	holders map[string]*source
	parents map[*source]*source
	// siblings holds the first topic of each shape under a parent.
	siblings map[string][]*source
}

func newKinship() *kinship {
	return &kinship{holders: map[string]*source{}, parents: map[*source]*source{}, siblings: map[string][]*source{}}
}

// link reports whether s is the first with the tie.
func (k *kinship) link(s *source, tie string) (first bool) {
	if holder := k.holders[tie]; holder != nil {
		k.join(s, holder)
		return false
	}
	k.holders[tie] = s
	return true
}

// linkDocument ties topics of the same shape, those that end alike as tele/+/SENSOR
// do, and siblings with a field in common as under zigbee2mqtt.
func (k *kinship) linkDocument(s *source, at place, scope string) {
	var shape []string
	for _, n := range s.shape {
		shape = append(shape, n.text)
	}
	slices.Sort(shape)
	k.link(s, fmt.Sprint(scope, shape))
	if at.depth > 2 {
		k.link(s, scope+"+/"+stem(at.last))
	}
	if !k.link(s, fmt.Sprint(at.parent, shape)) {
		return
	}
	const maxShapes = 200
	for _, sibling := range k.siblings[at.parent] {
		if slices.ContainsFunc(s.shape, func(n *name) bool { return n.tellsKind() && slices.Contains(sibling.shape, n) }) {
			k.join(s, sibling)
		}
	}
	if len(k.siblings[at.parent]) < maxShapes {
		k.siblings[at.parent] = append(k.siblings[at.parent], s)
	}
}

func (k *kinship) join(a, b *source) {
	if a, b = k.root(a), k.root(b); a != b {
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

// sets keeps the order of sources.
func (k *kinship) sets(sources []*source) (sets [][]*source) {
	places := map[*source]int{}
	for _, s := range sources {
		root := k.root(s)
		if _, known := places[root]; !known {
			places[root], sets = len(sets), append(sets, nil)
		}
		sets[places[root]] = append(sets[places[root]], s)
	}
	return sets
}
