package subscription

import (
	"cmp"
	"slices"
	"strings"

	"weir/message/topic"
)

// A spelling of a wildcard filter is a list of other filters that match all that it does. Subscribing to
// them brings its retained messages, and leaves its own subscription alone.

// closesToGiveUp is how often in a row a broker may close the connection on peeks, before Weir gives up
// all wider spellings. After as many more it gives up the narrower ones too.
const closesToGiveUp = 2

// spelling returns the best one that the broker takes, or nil.
//
// Under MQTT 3.1.1 Mosquitto sends one copy of a message, at the QoS of the most exact filter. So during a
// peek at a narrower spelling a live message can come at QoS 0, and a wider one is safer.
func (s *Subscriber) spelling(filter string, granted, floods *filterIndex) []string {
	if !s.needsPeek(filter) || s.peekCloses >= 2*closesToGiveUp {
		return nil
	}
	wide, narrow := wider(filter), narrower(filter)
	choices := [][]string{wide, narrow}
	switch {
	case wide == nil, s.plan.metered, s.peekCloses >= closesToGiveUp,
		!s.terms.MQTT5 && granted.anyNear(wide[0], func(other string) bool { return isMoreExact(wide[0], other) }):
		choices = [][]string{narrow}
	case s.terms.MQTT5, floods.anyNear(wide[0], func(other string) bool { return other != filter && topic.Overlap(wide[0], other) }):
		choices = [][]string{narrow, wide}
	}
	// To unsubscribe from a spelling must not end a subscription that is in use.
	isRuledOut := func(part string) bool { return s.granted[part] || s.ruledOut[part] }
	for _, choice := range choices {
		if choice != nil && !slices.ContainsFunc(choice, isRuledOut) {
			return choice
		}
	}
	return nil
}

// filterIndex spares comparing each of thousands of filters with all the others.
type filterIndex struct {
	filters []string
	index   topic.Index
}

func indexOf(set map[string]bool) *filterIndex {
	x := &filterIndex{filters: sorted(set)}
	for id, filter := range x.filters {
		x.index.Add(filter, id)
	}
	return x
}

// anyNear tests only the filters that may overlap the given one.
func (x *filterIndex) anyNear(filter string, holds func(other string) bool) bool {
	return slices.ContainsFunc(x.index.Overlapping(filter), func(id int) bool { return holds(x.filters[id]) })
}

// isMoreExact reports whether two filters overlap, and a has a name for b's wildcard or a + for its #, where they first differ.
func isMoreExact(a, b string) bool {
	exactness := func(level string) int { return -slices.Index([]string{"+", "#"}, level) }
	byExactness := func(a, b string) int { return cmp.Compare(exactness(a), exactness(b)) }
	return topic.Overlap(a, b) && slices.CompareFunc(strings.Split(a, "/"), strings.Split(b, "/"), byExactness) > 0
}

// NATS goes on sending "a" to a connection that has unsubscribed from "a/#". So a spelling ends in "#" only
// where the rest of it matches nothing that the filter does, or nothing of a usual depth.

// wider returns a spelling that matches more than the filter, or nil.
func wider(filter string) []string {
	levels := strings.Split(filter, "/")
	last, firstWildcard := len(levels)-1, slices.IndexFunc(levels, topic.HasWildcard)
	switch {
	case firstWildcard < 0: // only under MQTT 5, which NATS does not speak
		return []string{filter + "/#"}
	case filter == "#", last == 1 && strings.HasPrefix(filter, "$") && levels[last] == "#":
		return nil
	case levels[last] == "#":
		return []string{strings.Join(append(levels[:last-1], "#"), "/")}
	}
	for at := last; at > firstWildcard; at-- {
		if levels[at] != "+" {
			levels[at] = "+"
			return []string{strings.Join(levels, "/")}
		}
	}
	return []string{strings.Join(append(levels[:firstWildcard], "#"), "/")}
}

// narrower returns a filter for each depth under one that ends in #, or nil.
func narrower(filter string) (parts []string) {
	parent, isTree := strings.CutSuffix(filter, "#")
	if !isTree {
		return nil
	}
	if len(parent) > 1 {
		parts = append(parts, strings.TrimSuffix(parent, "/"))
	}
	for ; len(parts) < filtersPerPacket-1; parent += "+/" {
		parts = append(parts, parent+"+")
	}
	return append(parts, parent+"+/#")
}
