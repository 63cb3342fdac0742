package subscription

import (
	"maps"
	"slices"

	"weir/message"
	"weir/message/topic"
	"weir/mqttio/packet"
)

// A live message does not usually say whether the broker retains it, so Weir cannot tell a stale replay from one that
// restores an earlier value. Under MQTT 5 it can ask for the sender's retain flag, but that is also how a replay is marked.
//
// So the filters whose retained messages are processed are tagged: they keep the flag, and have a subscription identifier.
// What has the identifier is live. Their replays come by a peek, without it. Where no peek works,
// the subscription has another identifier for an instant, and what comes with that may be either.
//
// A broker without identifiers is asked for the flag only where that must be passed on. All that has it is then
// live, but for the moments in which replays are asked for, when it may be either.
//
// Mosquitto keeps a subscription's first options. A filter whose tag changes is therefore outdated, until Weir has
// unsubscribed from it once, and the broker has had time to save that. Another spelling stands in for it meanwhile.

// renewal is how far an outdated filter has come since the last outage.
type renewal uint8

const (
	notRenewed renewal = iota
	// unsubscribed may still have messages in the queue, and renewed has none.
	unsubscribed
	renewed
)

// retag must be stored before the broker learns of it.
func (s *Subscriber) retag() {
	for _, filter := range sortedSet(sorted(s.tagged), s.plan.tagged) {
		if s.tagged[filter] != inSortedSet(s.plan.tagged, filter) && s.possible[filter] {
			s.outdated[filter] = true
			delete(s.renewals, filter)
		}
	}
	s.tagged = setOf(s.plan.tagged)
}

// NoteOutage says that the broker may have been killed, and so may come back with an older session.
func (s *Subscriber) NoteOutage() { clear(s.renewals) }

func (s *Subscriber) keepsFlag(filter string) bool {
	return s.tagged[filter] && s.terms.MQTT5 && (!s.terms.NoSubscriptionIDs || inSortedSet(s.plan.flagged, filter))
}

// readFlag turns a live message's retain flag into its Retention. Under an outdated filter any flag may be a live message's. It
// then counts as that, except on a control topic, whose answer to an inquiry must stay a replay.
func (s *Subscriber) readFlag(p *packet.Packet) {
	switch {
	case p.Retained && p.Tag == packet.ReplayTag:
		p.Retained, p.Retention = false, message.KeptOrReplayed
	case p.Retained && s.terms.NoSubscriptionIDs && s.matchesFlagged(p.Topic):
		p.Retained, p.Retention = false, message.Kept
		if s.replayedAsLive || (s.isPeeking() && p.QoS == 0) {
			p.Retention = message.KeptOrReplayed
		}
	case p.Retained && p.Tag == packet.LiveTag:
		p.Retained, p.Retention = false, message.Kept
	case p.Retained && s.matchesOutdated(p.Topic) && !inSortedSet(s.plan.controls, p.Topic):
		p.Retained, p.Retention = false, message.Kept
		if s.plan.commands { // an old one must not run again
			p.Retention = message.KeptOrReplayed
		}
	case p.Tag != packet.NoTag && !s.matchesOutdated(p.Topic):
		p.Retention = message.NotKept
	}
}

func (s *Subscriber) matchesFlagged(name string) bool {
	return topic.MatchAny(s.plan.flagged, name) && !inSortedSet(s.plan.controls, name)
}

func (s *Subscriber) matchesOutdated(name string) bool {
	for filter := range s.outdated {
		if s.renewals[filter] != renewed && topic.Match(filter, name) {
			return true
		}
	}
	return false
}

// renewOutdated subscribes to a spelling of such a filter, and then unsubscribes from it. The other steps undo both.
func (s *Subscriber) renewOutdated(chosen []string) []*request {
	isUnfit := func(part string) bool {
		s.ruledOut[part] = s.ruledOut[part] || s.refusals.inForce(part)
		return s.ruledOut[part] || slices.Contains(chosen, part)
	}
	for _, filter := range chosen {
		if !s.outdated[filter] || s.renewals[filter] != notRenewed || s.peekCloses >= 2*closesToGiveUp {
			continue
		}
		for _, spelling := range [][]string{narrower(filter), wider(filter)} {
			if spelling == nil || slices.ContainsFunc(spelling, isUnfit) {
				continue
			}
			var lacking []packet.Subscription
			for _, part := range spelling {
				if !s.granted[part] {
					lacking = append(lacking, packet.Subscription{Filter: part, QoS: s.plan.subscription(filter, false).QoS})
				}
			}
			if len(lacking) > 0 {
				return s.split(standIn, lacking)
			}
			return s.split(unsubscribe, []packet.Subscription{{Filter: filter}})
		}
	}
	return nil
}

// continueRenewal returns the rest of what renewOutdated has begun.
func (s *Subscriber) continueRenewal(chosen []string) []*request {
	return slices.DeleteFunc(s.renewOutdated(chosen), func(r *request) bool { return r.purpose != unsubscribe })
}

// withLiveTag returns the subscriptions as they are to stay, if some ask for replays under a tag, and gives those the other.
func withLiveTag(subscriptions []packet.Subscription) (staying []packet.Subscription) {
	if !slices.ContainsFunc(subscriptions, func(a packet.Subscription) bool { return a.Tag != packet.NoTag && a.Retained }) {
		return nil
	}
	for i, asked := range subscriptions {
		subscriptions[i].Tag, staying = packet.ReplayTag, append(staying, packet.Subscription{Filter: asked.Filter, QoS: asked.QoS, KeepsFlag: true, Tag: packet.LiveTag})
	}
	return staying
}

// awaitsRenewal reports whether endRenewals would change anything.
func (s *Subscriber) awaitsRenewal() bool {
	return slices.Contains(slices.Collect(maps.Values(s.renewals)), unsubscribed)
}

// endRenewals follows the end of a backlog.
func (s *Subscriber) endRenewals() {
	for filter := range s.renewals {
		s.renewals[filter] = renewed
	}
}
