package subscription

import (
	"maps"
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/topic"
	"weir/mqttio/packet"
)

// After a reconnect Weir has two reasons to ask again for a filter that it already has: it needs the
// retained messages, or it doubts the subscription, since a broker that was killed may resume an older
// session. A plain subscription would put any number of replays in the queue of live messages.
//
// So Weir peeks: it subscribes to another spelling of the filter at QoS 0, and unsubscribes in the same
// write. The replays then pass the queue by, and show how many there are. They still take the link's
// time, so a filter that is known to have many is not peeked at out of doubt.

const (
	// longestPeek is how long a flood of replays may keep live input waiting behind it.
	longestPeek = 2 * time.Second
	// A doubted filter with many replays is asked for only after so long without any input at QoS 1.
	// It is no usual interval between reports, which it would run into.
	idleBeforeFlood = 23 * time.Second
)

// peeking is what a request has only if it is a peek.
type peeking struct {
	refused bool
	filters []string
	// unwanted counts the replays that only a wider spelling matches.
	unwanted replays
}

// See takes each message from the broker, and marks an answer to Remind.
func (s *Subscriber) See(now clock.Steady, p *packet.Packet) {
	s.readFlag(p)
	m := &p.Incoming
	if m.QoS > 0 {
		s.unconfirmed.lastInput = now
	}
	switch {
	case m.Retained && s.reminded[m.Topic]:
		m.Cue = message.Reminder
	case m.MayBeReplay():
		s.countReplay(m)
		s.noteHeard(now, m.Topic)
	case len(s.unconfirmed.open) > 0 && (!s.isPeeking() || m.QoS > 0) && !s.matchesRetired(m.Topic):
		s.unconfirmed.see(m.Topic)
	}
}

// Peek reports whether one is under way, and whether a message on the topic may come twice by it.
// A control topic does not count: the data behind a word must not go ahead while that waits for its twin.
func (s *Subscriber) Peek(name string) (underWay, matches bool) {
	if !s.isPeeking() {
		return false, false
	}
	matches = slices.ContainsFunc(s.request.subscriptions, func(asked packet.Subscription) bool { return topic.Match(asked.Filter, name) })
	return true, matches && !inSortedSet(s.plan.controls, name)
}

// Replaces reports whether a command on the topic may come twice, since one filter is just taking another's place.
func (s *Subscriber) Replaces(name string) bool {
	if !s.plan.commands || (s.request == nil && s.deadline != 0) {
		return false
	}
	filters := maps.Clone(s.granted)
	for i := 0; s.request != nil && i < len(s.request.subscriptions); i++ {
		filters[s.request.subscriptions[i].Filter] = true
	}
	maps.DeleteFunc(filters, func(filter string, _ bool) bool { return !topic.Match(topic.Plain(filter), name) })
	return len(filters) > 1
}

func (s *Subscriber) matchesRetired(name string) bool {
	return slices.ContainsFunc(s.retired, func(filter string) bool { return topic.Match(topic.Plain(filter), name) })
}

// needsPeek reports whether subscribing again is a poor way to get the filter's retained messages.
func (s *Subscriber) needsPeek(filter string) bool {
	return mayFlood(filter) || (s.granted[filter] && s.keepsFlag(filter))
}

func (s *Subscriber) isPeeking() bool { return s.request != nil && s.request.purpose == peek }

func (s *Subscriber) wantsReplay(filter string) bool {
	return slices.ContainsFunc(s.replays, func(wanted string) bool { return covers(filter, wanted) })
}

func (s *Subscriber) noteReplayed(filter string) {
	s.replays = slices.DeleteFunc(s.replays, func(wanted string) bool { return covers(filter, wanted) })
	s.reloaded = s.reloaded && len(s.replays) > 0
}

func (s *Subscriber) remind(chosen []string) []*request {
	return s.split(remind, s.byName(s.reminders, chosen))
}

// byName asks for single topics by their own names, which spares the rest under a wider filter.
func (s *Subscriber) byName(filters, chosen []string) (asked []packet.Subscription) {
	for _, filter := range filters {
		inUse := slices.ContainsFunc(chosen, func(wide string) bool { return covers(wide, filter) })
		if inUse && !topic.HasWildcard(filter) && !s.refusals.inForce(filter) {
			asked = append(asked, s.plan.subscription(filter, true))
		}
	}
	return asked
}

// reassertFreely subscribes again where that brings no replays: under MQTT 5, and to a share.
func (s *Subscriber) reassertFreely(chosen []string) []*request {
	var asked []packet.Subscription
	for _, filter := range chosen {
		if s.unconfirmed.open[filter] && (s.terms.MQTT5 || topic.Plain(filter) != filter) {
			asked = append(asked, s.plan.subscription(filter, false))
		}
	}
	return s.split(subscribe, asked)
}

// afterBacklog returns the requests that bring replays to a session with live messages. They wait
// until the broker's queue is empty, since a peek's replays would overtake it, and others take room in it.
func (s *Subscriber) afterBacklog(now clock.Steady, chosen []string) []*request {
	if asked := s.byName(s.unasked(), chosen); len(asked) > 0 {
		return s.split(inquire, asked)
	}
	if requests := s.renewOutdated(chosen); len(requests) > 0 {
		return requests
	}
	if asked := s.byName(slices.DeleteFunc(slices.Clone(s.replays), s.needsPeek), chosen); len(asked) > 0 {
		return s.split(subscribe, asked)
	}
	var peeks []*request
	var plain []packet.Subscription
	granted, floods := indexOf(s.granted), indexOf(s.floods)
	for _, filter := range chosen {
		replay, doubted := s.needsPeek(filter) && s.wantsReplay(filter), s.unconfirmed.open[filter]
		if !replay && (!doubted || (s.plan.metered && s.floods[filter])) { // such a doubt is too dear
			continue
		}
		idleAt := s.unconfirmed.lastInput.Add(idleBeforeFlood)
		switch spelling := s.spelling(filter, granted, floods); {
		case spelling != nil && (replay || !s.floods[filter]):
			peeks = addPeek(peeks, filter, spelling)
		case replay || !mayFlood(filter) || now >= idleAt:
			plain = append(plain, s.plan.subscription(filter, replay))
		default:
			s.deadline = min(s.deadline, idleAt)
		}
	}
	return append(peeks, s.split(subscribe, plain)...)
}

// PeekEndsBy returns when to cut a flood of replays short, by ending the connection. Those that a reload needs may take
// their time, and so may those under retain: keep, since each further try would bring the same first part.
func (s *Subscriber) PeekEndsBy() clock.Steady {
	if !s.isPeeking() {
		return clock.Never
	}
	p := &s.request.peeking
	isFlood := func(filter string) bool {
		isKept := slices.ContainsFunc(s.plan.flagged, func(flagged string) bool { return covers(filter, flagged) })
		isNeededWhole := (s.reloaded || isKept) && s.wantsReplay(filter)
		return !s.tally.of(filter).few() && !isNeededWhole
	}
	if !p.unwanted.few() || slices.ContainsFunc(p.filters, isFlood) {
		return s.request.sentAt.Add(longestPeek)
	}
	return clock.Never
}

// Renew says that Weir is about to reconnect for its input. That is no absence, so the next connection repeats no flood of replays.
func (s *Subscriber) Renew() {
	if s.isPeeking() {
		s.abandonPeek(s.request)
	}
	s.spared = slices.DeleteFunc(sorted(s.floods), s.wantsReplay)
}

func (s *Subscriber) abandonPeek(r *request) {
	for _, filter := range r.peeking.filters {
		switch {
		case !r.peeking.unwanted.few() && wider(filter) != nil:
			s.ruledOut[wider(filter)[0]] = true
		case s.floods[filter] && s.wantsReplay(filter):
			s.noteReplayed(filter)
			s.news.PartlyReplayed = append(s.news.PartlyReplayed, filter)
		}
	}
}

// addPeek adds a filter to the last request, or to a new one if that would no longer fit a packet.
func addPeek(requests []*request, filter string, spelling []string) []*request {
	if len(requests) == 0 || len(requests[len(requests)-1].subscriptions)+len(spelling) > filtersPerPacket {
		requests = append(requests, &request{purpose: peek})
	}
	r := requests[len(requests)-1]
	r.peeking.filters = append(r.peeking.filters, filter)
	for _, part := range spelling {
		if asked := (packet.Subscription{Filter: part, Retained: true}); !slices.Contains(r.subscriptions, asked) {
			r.subscriptions = append(r.subscriptions, asked)
		}
	}
	return requests
}

// endPeek subscribes plainly where that has turned out to be harmless, and is still needed.
func (s *Subscriber) endPeek(r *request) {
	s.peekCloses -= s.peekCloses % closesToGiveUp // what is given up stays so
	if r.peeking.refused {
		return // the next step tries another spelling
	}
	for _, filter := range r.peeking.filters {
		replays := s.tally.of(filter)
		// With none, the broker may be one that replays too late for a peek. Among many others, it may have discarded some.
		if !replays.few() || (replays.messages > 0 && r.peeking.unwanted.few()) {
			s.noteReplayed(filter)
		}
		if replays.few() {
			delete(s.floods, filter)
		}
		replay := s.wantsReplay(filter)
		if !s.floods[filter] && s.granted[filter] && (replay || s.unconfirmed.open[filter]) { // each goes alone, to stay few
			plain := []packet.Subscription{s.plan.subscription(filter, replay)}
			s.todo = slices.Concat(s.split(subscribe, plain), s.todo)
		}
	}
}
