// Package subscription holds the rules for which filters to ask a broker for, with which options,
// and when. It has no clock and does no I/O.
//
// It subscribes as little as it can. Each subscription makes the broker replay what is retained, into the
// same queue as the live messages, and a broker drops what does not fit there.
package subscription

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

const (
	// backlogPatience is how long Subscribed waits for what can be asked only once a backlog is through.
	backlogPatience = time.Second
	// savedWithin is how soon a broker is taken to have saved a change of the session. Mosquitto needs up to half of it.
	savedWithin = time.Hour
)

// Subscriber keeps a session subscribed as a plan says, through any number of connections. Its driver
// tells it what happens, calls Poll after that and by the Deadline, and sends what Poll returns.
type Subscriber struct {
	name string
	plan Plan
	// possible holds all that the broker may have on record, and granted what it is known to have.
	possible, granted map[string]bool
	refusals          refusals
	// replays and reminders are the filters whose retained messages are yet to be asked for.
	replays, reminders []string
	// again joins replays once no request is under way, since that may have brought some already.
	again []string
	// floods has the filters with many retained messages.
	floods map[string]bool
	// spared are the floods whose replays the next connection does not ask for.
	spared []string
	// ruledOut has the parts of spellings that are refused or bring too much, and peekCloses counts the closes on any.
	ruledOut   map[string]bool
	peekCloses int
	// retired is as in Session. A message that one of them matches confirms no filter.
	retired []string

	tagged, outdated map[string]bool
	renewals         map[string]renewal
	inquiries        []inquiry
	cues             []message.Incoming

	connection
	news News
}

// connection is what holds for one connection only.
type connection struct {
	// terms is nil between connections.
	terms *packet.Terms
	// request awaits its answer, and todo follows it.
	request *request
	todo    []*request
	// deadline is when to see what else is needed, which zero says is at once.
	deadline clock.Steady

	listening, subscribed bool
	// reloaded says that a new plan or a new subscription has asked for replays.
	reloaded bool
	// missed says that Missed has nothing to add until the broker has no backlog.
	missed bool
	// replayedAsLive says that a tagged filter has been asked for its replays since the broker last had none.
	replayedAsLive bool
	// needsCatchUp is since when a step has been waiting for the end of any backlog, or zero.
	needsCatchUp clock.Steady
	// savedBy is when the broker will have saved that the retired and the outdated filters are gone, or zero.
	savedBy     clock.Steady
	unconfirmed unconfirmed
	tally       tally
	// reminded holds the topics whose retained message is only an answer to Remind.
	reminded map[string]bool
}

// News is what has happened that the driver must store or tell.
type News struct {
	// Session is set when all that can be asked for has been answered. The rest of this group goes with it.
	Session *Session
	// Filters are those in use, Problem names one that the broker refuses, and Warnings are sentences.
	Filters  []string
	Problem  string
	Warnings []string

	// SessionLost says that the broker no longer has Weir's subscriptions.
	SessionLost bool
	// OnlyQoS0 lists the filters for which the broker grants no more.
	OnlyQoS0 []string
	// PartlyReplayed lists those whose retained messages were cut short.
	PartlyReplayed []string
}

// New returns a subscriber for a session, as far as that is known. It needs a Subscribe.
func New(known Session) *Subscriber {
	return &Subscriber{
		name: known.Name, plan: Plan{unqueued: known.Unqueued}, possible: setOf(known.Filters), granted: setOf(known.Granted),
		floods: setOf(known.Floods), retired: known.Retired, refusals: refusals{}, ruledOut: map[string]bool{},
		tagged: setOf(known.Tagged), outdated: setOf(known.Outdated), renewals: map[string]renewal{},
	}
}

// Subscribe sets the plan. Only new filters are subscribed to. Replays are those whose retained messages are newly needed.
func (s *Subscriber) Subscribe(plan Plan, replays []string) {
	unneeded := func(filter string) bool {
		return !inSortedSet(plan.retained, filter) && !inSortedSet(plan.controls, filter)
	}
	s.inquiries = slices.DeleteFunc(s.inquiries, func(q inquiry) bool { return !inSortedSet(plan.controls, q.topic) })
	s.inquireAbout(slices.DeleteFunc(slices.Clone(plan.controls), func(control string) bool { return inSortedSet(s.plan.controls, control) }))
	changesQoS := plan.changesQoS(s.plan.unqueued)
	maps.DeleteFunc(s.granted, func(filter string, _ bool) bool { return changesQoS(filter) })
	s.plan, s.subscribed, s.reloaded = plan, false, s.reloaded || len(replays) > 0
	s.replays, s.reminders = slices.DeleteFunc(sortedSet(s.replays, replays), unneeded), slices.DeleteFunc(s.reminders, unneeded)
	s.refusals.forgetAnswers()
	s.ruledOut, s.peekCloses = map[string]bool{}, 0
	s.retired, s.savedBy = slices.DeleteFunc(sortedSet(s.retired, sorted(s.granted)), plan.needs), 0
	s.retag()
	s.replan()
}

// AskAgain asks for all the retained messages of filters that are among the plan's Retained, however many they are.
func (s *Subscriber) AskAgain(filters []string) {
	if len(filters) > 0 {
		s.again = sortedSet(s.again, filters)
		s.replan()
	}
}

// Abandon adds filters that the broker may have on record, to be unsubscribed from unless the plan has them.
func (s *Subscriber) Abandon(filters []string) {
	maps.Copy(s.possible, setOf(filters))
	s.replan()
}

// Remind asks what is retained on a control topic. The answer, if any, is a Reminder.
func (s *Subscriber) Remind(topic string) {
	if q := s.inquiryOn(topic); q != nil && q.answerBy == 0 && !q.refused {
		return // its answer will tell, and must not be taken for a mere reminder
	}
	s.reminders = sortedSet(s.reminders, []string{topic})
	s.replan()
}

func (s *Subscriber) replan() { s.todo, s.deadline = nil, 0 }

// Listening reports whether each filter has been granted or refused, at some time on this connection.
func (s *Subscriber) Listening() bool { return s.listening }

// Subscribed reports whether the present plan is in force, as far as that can be made sure of for now.
func (s *Subscriber) Subscribed() bool { return s.subscribed }

// Refused returns the filters that the broker refuses for now.
func (s *Subscriber) Refused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.refusals)), func(filter string) bool { return !s.refusals.inForce(filter) })
}

// Settled reports whether the broker has answered all that was asked for.
func (s *Subscriber) Settled() bool { return s.subscribed && s.request == nil && s.deadline != 0 }

// NeedsCatchUp returns since when something has been waiting for the end of any backlog, or zero.
func (s *Subscriber) NeedsCatchUp() clock.Steady { return s.needsCatchUp }

// Filters returns what Weir is subscribed to, or is about to be.
func (s *Subscriber) Filters() []string { return s.plan.choose(s.refusals.inForce) }

// Session returns what is to be stored of the session.
func (s *Subscriber) Session() Session {
	return Session{
		Name: s.name, Filters: sortedSet(sorted(s.possible), s.plan.possible), Granted: sorted(s.granted),
		Floods: sorted(s.floods), Retired: s.retired, Tagged: s.plan.tagged, Outdated: sorted(s.outdated), Unqueued: s.plan.unqueued,
	}
}

// TakeNews returns what has happened since the last call.
func (s *Subscriber) TakeNews() News {
	news := s.news
	s.news = News{}
	return news
}

// Connect starts a connection.
func (s *Subscriber) Connect(now clock.Steady, terms *packet.Terms) {
	if !terms.SessionPresent {
		// Some brokers keep a session and never say so. What they may have is still unsubscribed from.
		s.news.SessionLost = terms.Persistent && len(s.granted) > 0
		clear(s.granted)
	}
	if !terms.Persistent {
		clear(s.possible)
		clear(s.outdated)
	}
	s.connection = connection{terms: terms, unconfirmed: newUnconfirmed(now, sorted(s.granted)), reminded: map[string]bool{}}
	s.replays, s.reminders = slices.Clone(s.plan.retained), nil
	for _, filter := range s.spared {
		if s.granted[filter] {
			s.replays = slices.DeleteFunc(s.replays, func(wanted string) bool { return mayFlood(wanted) && covers(filter, wanted) })
		}
	}
	s.spared = nil
	s.refusals.forgetAnswers()
}

// Disconnect ends the connection. MayRefuse says that this may be the broker's way to say no, and publishing
// that it may be meant for a message. The result says that there was a request to say it to.
func (s *Subscriber) Disconnect(now clock.Steady, mayRefuse, publishing bool) (asking bool) {
	asking = s.request != nil
	if asking && mayRefuse && (!publishing || s.request.usesSpelling()) { // to give up a spelling costs little
		s.noteClose(now, s.request)
	}
	s.connection, s.inquiries = connection{}, nil
	s.inquireAbout(s.plan.controls)
	return asking
}

// Deadline returns when to Poll, if nothing happens before.
func (s *Subscriber) Deadline() clock.Steady {
	switch {
	case s.terms == nil:
		return clock.Never
	case s.request != nil:
		return s.request.deadline()
	}
	return s.deadline
}

// Poll returns the packets to send now. CaughtUp is the last time at which the broker had no backlog
// for Weir. Unanswered says that it ignores a request, so that the connection is of no more use.
func (s *Subscriber) Poll(now, caughtUp clock.Steady) (out []packet.Packet, unanswered bool) {
	switch {
	case s.terms == nil:
		return nil, false
	case s.request != nil:
		return s.request.watch(now)
	case now < s.deadline && (s.needsCatchUp == 0 || caughtUp < s.needsCatchUp):
		return nil, false
	}
	if len(s.todo) == 0 {
		s.todo = s.nextStep(now, caughtUp)
	}
	if len(s.todo) == 0 {
		return nil, false
	}
	s.request, s.todo, s.deadline = s.todo[0], s.todo[1:], 0
	return s.begin(now, s.request), false
}

// nextStep subscribes before it unsubscribes, so that no message falls between the two.
func (s *Subscriber) nextStep(now, caughtUp clock.Steady) []*request {
	s.deadline = s.refusals.expire(now)
	s.refuseUnsupported(now)
	if len(s.again) > 0 {
		stillNeeded := slices.DeleteFunc(s.again, func(filter string) bool { return !inSortedSet(s.plan.retained, filter) })
		s.replays, s.again, s.reloaded = sortedSet(s.replays, stillNeeded), nil, true
	}
	chosen := s.Filters()
	if requests := s.missing(chosen); len(requests) > 0 {
		return requests
	}
	s.listening = true
	answerBy := s.endInquiries(caughtUp, chosen)
	for _, step := range []func([]string) []*request{s.remind, s.continueRenewal, s.reassertFreely, s.prune} {
		if requests := step(chosen); len(requests) > 0 {
			return requests
		}
	}
	requests := s.afterBacklog(now, chosen)
	if s.needsCatchUp != 0 && caughtUp >= s.needsCatchUp {
		s.needsCatchUp, s.missed, s.replayedAsLive = 0, false, false
		s.endRenewals()
		if len(requests) > 0 {
			return requests
		}
	}
	if s.await(now, len(requests) > 0 || s.missed || s.replayedAsLive || s.awaitsRenewal(), answerBy) {
		s.subscribed = true
		s.forgetRetired(now)
		s.report(chosen)
	}
	return nil
}

// await sets what is waited for: the end of a backlog, or the time for a control topic's answer. It reports
// whether the plan counts as in force meanwhile, which it does once a backlog has had its patience.
func (s *Subscriber) await(now clock.Steady, needsCatchUp bool, answerBy clock.Steady) (inForce bool) {
	if needsCatchUp || now >= answerBy {
		s.needsCatchUp = cmp.Or(s.needsCatchUp, now)
	} else {
		s.needsCatchUp = 0
	}
	inForce = true
	if now < answerBy && answerBy != clock.Never {
		s.deadline, inForce = min(s.deadline, answerBy), s.subscribed
	}
	if giveUp := s.needsCatchUp.Add(backlogPatience); !s.subscribed && now < giveUp {
		s.deadline, inForce = min(s.deadline, giveUp), false
	}
	return inForce
}

func (s *Subscriber) forgetRetired(now clock.Steady) {
	if len(s.retired)+len(s.renewals) == 0 || len(s.unconfirmed.open) > 0 {
		return
	}
	s.savedBy = cmp.Or(s.savedBy, now.Add(savedWithin))
	if now < s.savedBy {
		s.deadline = min(s.deadline, s.savedBy)
	} else {
		maps.DeleteFunc(s.outdated, func(filter string, _ bool) bool { return s.renewals[filter] == renewed })
		s.retired = nil
		clear(s.renewals)
	}
}

// refuseUnsupported spares the connection, which the broker would answer such a filter by closing.
func (s *Subscriber) refuseUnsupported(now clock.Steady) {
	if !s.terms.NoShares && !s.terms.NoWildcards {
		return
	}
	for _, filter := range s.plan.needed {
		if code := unsupported(&s.terms.Welcome, filter); code.Failed() {
			s.refusals.noteAnswer(now, filter, packet.Reason{Code: code}.String())
		}
	}
}

// missing asks for what is not granted. Control topics go first, so that a gate knows its position before data comes.
func (s *Subscriber) missing(chosen []string) []*request {
	lacking := slices.DeleteFunc(slices.Clone(chosen), func(filter string) bool { return s.granted[filter] })
	asked := slices.DeleteFunc(s.byName(s.plan.controls, lacking), func(a packet.Subscription) bool { return s.granted[a.Filter] })
	controls := len(asked)
	for _, filter := range lacking {
		if !slices.ContainsFunc(asked[:controls], func(a packet.Subscription) bool { return a.Filter == filter }) {
			asked = append(asked, s.plan.subscription(filter, s.wantsReplay(filter) && !s.keepsFlag(filter)))
			s.reloaded = s.reloaded || s.wantsReplay(filter)
		}
	}
	return s.split(add, asked)
}

func (s *Subscriber) prune(chosen []string) []*request {
	var stale []packet.Subscription
	inUse := setOf(chosen)
	for _, filter := range sorted(s.possible) {
		// While the present filters are in doubt, a retired one may be all that brings their messages.
		mayStandIn := len(s.unconfirmed.open) > 0 && !s.granted[filter] && slices.Contains(s.retired, filter)
		q := s.inquiryOn(filter)
		if !inUse[filter] && !mayStandIn && (q == nil || q.answerBy == 0) && (s.granted[filter] || !s.refusals.inForce(filter)) {
			stale = append(stale, packet.Subscription{Filter: filter})
		}
	}
	return s.split(unsubscribe, stale)
}

// report names the filters that are refused.
func (s *Subscriber) report(chosen []string) {
	s.news.Session, s.news.Filters, s.news.Problem, s.news.Warnings = new(s.Session()), chosen, "", nil
	for _, filter := range s.plan.needed {
		switch {
		case !s.refusals.inForce(filter) || slices.ContainsFunc(chosen, func(wide string) bool { return covers(wide, filter) }):
		case s.plan.isConfigured(filter):
			s.news.Problem = fmt.Sprintf("the broker refused the subscription to %q: %s", filter, s.refusals[filter].reason)
		default:
			s.news.Warnings = append(s.news.Warnings, fmt.Sprintf("the broker refused %q, which Weir asked for to avoid an overlap, so Weir "+
				"subscribes to the configured filters; a message that matches two of them may be taken twice", filter))
		}
	}
}
