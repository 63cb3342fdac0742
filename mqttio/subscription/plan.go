package subscription

import (
	"maps"
	"slices"

	"weir/message/topic"
	"weir/mqttio/packet"
)

// Session is what a broker keeps for a client.
type Session struct {
	// Name is equal for two clients only if they have the same session on the same broker.
	Name string
	// Filters holds all that may be subscribed, and Granted what is known to be.
	Filters, Granted []string
	// Floods are the filters with many retained messages.
	Floods []string
	// Retired are the filters that Weir has lately given up, and that a killed broker may come back with.
	Retired []string
	// Tagged and Outdated are described in tags.go.
	Tagged, Outdated []string
	// Unqueued are those that are subscribed to at QoS 0.
	Unqueued []string
}

// Plan is what Weir needs from a broker.
type Plan struct {
	filters, retained, controls []string
	// wide covers filters without an overlap, on which some brokers deliver a message twice.
	wide []string
	// needed is filters and wide together. Possible adds their spellings, and so has all that may come to be subscribed.
	needed, possible []string
	tagged, unqueued []string
	// flagged are those of the tagged whose retain flags are needed even from a broker without subscription identifiers.
	flagged           []string
	commands, metered bool
}

// Needs are filters as they are configured.
type Needs struct {
	// Retained are those of the Filters whose retained messages are needed after each absence, and Controls those that set a gate.
	Filters, Retained, Controls []string
	// Unqueued are further filters, for which the broker is to keep nothing. Flagged are those whose messages must keep their retain flag.
	Unqueued, Flagged []string
	// Commands says that a message which comes twice may do harm.
	MQTT5, Commands bool
	// Metered says that what the broker sends is paid for.
	Metered bool
}

// NewPlan returns the plan that meets the needs.
func NewPlan(n Needs) Plan {
	p := Plan{filters: sortedSet(n.Filters, n.Unqueued), retained: sortedSet(n.Retained), controls: sortedSet(n.Controls), commands: n.Commands, metered: n.Metered}
	p.wide = topic.Disjoint(slices.Concat(n.Filters, n.Unqueued))
	p.needed = sortedSet(p.filters, p.wide)
	retained := indexOf(setOf(slices.Concat(n.Retained, n.Flagged)))
	for _, filter := range p.needed {
		isUnder := func(other string) bool { return covers(filter, other) }
		if n.MQTT5 && retained.anyNear(filter, isUnder) && topic.Plain(filter) == filter && !inSortedSet(p.controls, filter) {
			p.tagged = append(p.tagged, filter)
			if slices.ContainsFunc(n.Flagged, isUnder) {
				p.flagged = append(p.flagged, filter)
			}
		}
		if len(n.Unqueued) > 0 && !slices.ContainsFunc(n.Filters, isUnder) {
			p.unqueued = append(p.unqueued, filter)
		}
	}
	lists := [][]string{p.needed}
	for _, filter := range p.needed {
		if mayFlood(filter) || inSortedSet(p.tagged, filter) {
			lists = append(lists, wider(filter), narrower(filter))
		}
	}
	p.possible = sortedSet(lists...)
	return p
}

// Foresee returns what is true of a session at any time while the plan is put into effect.
func (p *Plan) Foresee(s Session) Session {
	wide := setOf(p.wide)
	staying := func(filters []string) []string {
		return slices.DeleteFunc(slices.Clone(filters), func(f string) bool { return !wide[f] })
	}
	s.Filters, s.Granted, s.Floods = sortedSet(s.Filters, p.possible), staying(s.Granted), staying(s.Floods)
	s.Granted, s.Unqueued = slices.DeleteFunc(s.Granted, p.changesQoS(s.Unqueued)), p.unqueued
	return s
}

// changesQoS returns what tells the filters that must be subscribed to again, given those that have been unqueued.
func (p *Plan) changesQoS(unqueued []string) func(filter string) bool {
	return func(filter string) bool {
		return p.needs(filter) && inSortedSet(unqueued, filter) != inSortedSet(p.unqueued, filter)
	}
}

// subscription returns one at the filter's QoS. Retained asks for its retained messages.
func (p *Plan) subscription(filter string, retained bool) packet.Subscription {
	if inSortedSet(p.unqueued, filter) {
		return packet.Subscription{Filter: filter, Retained: retained}
	}
	return packet.Subscription{Filter: filter, QoS: 1, Retained: retained}
}

func (p *Plan) isConfigured(filter string) bool { return inSortedSet(p.filters, filter) }

func (p *Plan) needs(filter string) bool { return inSortedSet(p.needed, filter) }

// choose returns the filters to be subscribed to: the wide ones and, in place of one that
// is refused, the widest configured ones under it that are not.
func (p *Plan) choose(refused func(filter string) bool) (chosen []string) {
	for _, wide := range p.wide {
		if !refused(wide) {
			chosen = append(chosen, wide)
			continue
		}
		parts := slices.DeleteFunc(slices.Clone(p.filters), func(f string) bool { return !covers(wide, f) || refused(f) })
		for _, part := range parts {
			if !slices.ContainsFunc(parts, func(other string) bool { return other != part && covers(other, part) }) {
				chosen = append(chosen, part)
			}
		}
	}
	return chosen
}

func covers(wide, narrow string) bool {
	wideShare, widePlain := topic.Unshare(wide)
	narrowShare, narrowPlain := topic.Unshare(narrow)
	return wideShare == narrowShare && topic.Covers(widePlain, narrowPlain)
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func inSortedSet(set []string, filter string) bool {
	_, found := slices.BinarySearch(set, filter)
	return found
}

func setOf(filters []string) map[string]bool {
	set := map[string]bool{}
	for _, filter := range filters {
		set[filter] = true
	}
	return set
}

func sorted(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }

// mayFlood reports whether subscribing to the filter can bring any number of retained messages.
func mayFlood(filter string) bool { return topic.HasWildcard(filter) && topic.Plain(filter) == filter }
