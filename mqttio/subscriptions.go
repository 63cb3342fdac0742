package mqttio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/mqttio/conn"
)

const (
	// filtersPerPacket is the most that some cloud brokers take.
	filtersPerPacket = 8
	// proofTimeout is how long a resumed subscription has to prove itself by a message.
	proofTimeout = 300 * time.Millisecond
)

// subscriptions brings a session into line with a plan. It subscribes as little as it can, since
// each time the broker replays what is retained, which may crowd live messages out of its queue.
type subscriptions struct {
	name              string
	persistent, mqtt5 bool
	health            *health

	plan Plan
	// replays and reminders are the filters whose retained messages are yet to be asked for.
	replays, reminders []string
	// possible holds all that the broker may have on record, and granted what it is known to have.
	possible, granted map[string]bool
	refusals          refusals

	link *link
	// doubted holds what was granted on earlier connections only. A broker that was killed
	// may resume a session from before that.
	doubted map[string]bool
	// asking says that the connection ended during a subscription.
	asking bool
	// logged is the filters as last logged.
	logged []string
}

func newSubscriptions(options *Options, h *health) *subscriptions {
	known := options.Input.Session
	return &subscriptions{
		name: known.Name, persistent: options.Persistent, mqtt5: options.Broker.MQTT5, health: h,
		possible: setOf(known.Filters), granted: setOf(known.Granted), refusals: refusals{},
	}
}

func setOf(filters []string) map[string]bool {
	set := map[string]bool{}
	for _, filter := range filters {
		set[filter] = true
	}
	return set
}

func sorted(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }

func (s *subscriptions) snapshot() *Session {
	return &Session{Name: s.name, Filters: sortedSet(sorted(s.possible), s.plan.possible()), Granted: sorted(s.granted)}
}

func (s *subscriptions) adopt(w wishes) {
	if w.plan != nil {
		s.plan = *w.plan
		s.refusals.forgetAnswers()
	}
	unneeded := func(filter string) bool { return !slices.Contains(s.plan.retained, filter) }
	s.replays = slices.DeleteFunc(sortedSet(s.replays, w.replays), unneeded)
	s.reminders = slices.DeleteFunc(w.reminders, unneeded)
}

func (s *subscriptions) newLink(inbox *Inbox, c *conn.Conn) *link {
	s.link = newLink(inbox, c, s.name, s.persistent, sorted(s.granted))
	return s.link
}

// resume starts each connection.
func (s *subscriptions) resume(sessionPresent bool) {
	if !sessionPresent {
		if s.persistent && len(s.granted) > 0 {
			s.health.trouble(SessionLost, "the broker has lost Weir's session, and with it any messages that were queued; it needs persistence, and sessions that last")
		}
		clear(s.granted)
		clear(s.possible)
	}
	s.doubted, s.replays, s.reminders = maps.Clone(s.granted), slices.Clone(s.plan.retained), nil
	s.asking, s.logged = false, nil
	s.refusals.forgetAnswers()
}

func (s *subscriptions) chosen() []string { return s.plan.choose(s.refusals.inForce) }

// reconcile subscribes before it unsubscribes, so that no message falls between the two.
func (s *subscriptions) reconcile(ctx context.Context) error {
	for _, step := range []func(context.Context) error{s.complete, s.replay, s.remind, s.dispelDoubts, s.complete, s.prune} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	s.report()
	return nil
}

// complete subscribes to what is not granted, until each filter is granted or refused. Those
// with retained messages to replay go first, so that a gate knows its position before data comes.
func (s *subscriptions) complete(ctx context.Context) error {
	for {
		var replaying, others []conn.Subscription
		for _, filter := range s.chosen() {
			switch {
			case s.granted[filter]:
			case slices.ContainsFunc(s.replays, func(f string) bool { return covers(filter, f) }):
				replaying = append(replaying, conn.Subscription{Filter: filter, Retained: true})
			default:
				others = append(others, conn.Subscription{Filter: filter})
			}
		}
		if len(replaying)+len(others) == 0 {
			return nil
		}
		if err := s.subscribeAfresh(ctx, append(replaying, others...)); err != nil {
			return err
		}
	}
}

// dispelDoubts subscribes again where no message has shown that the subscription stands.
// On a filter that quiet, a replay crowds nothing out; under MQTT 5 there is none.
func (s *subscriptions) dispelDoubts(ctx context.Context) error {
	if len(s.doubted) > 0 && !s.mqtt5 {
		if err := s.await(ctx, s.link.proof.complete, time.After(proofTimeout)); err != nil {
			return err
		}
	}
	var again []conn.Subscription
	unproven := s.link.endProof()
	for _, filter := range s.chosen() {
		if s.doubted[filter] && unproven[filter] {
			again = append(again, conn.Subscription{Filter: filter})
		}
	}
	clear(s.doubted)
	return s.subscribe(ctx, again)
}

func (s *subscriptions) await(ctx context.Context, done <-chan struct{}, timeout <-chan time.Time) error {
	select {
	case <-done:
	case <-timeout:
	case <-s.link.conn.Lost():
		return s.link.conn.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (s *subscriptions) prune(ctx context.Context) error {
	chosen := setOf(s.chosen())
	stale := slices.DeleteFunc(sorted(s.possible), func(f string) bool { return chosen[f] || (s.refusals.inForce(f) && !s.granted[f]) })
	for filters := range slices.Chunk(stale, filtersPerPacket) {
		for _, filter := range filters {
			delete(s.granted, filter)
		}
		if err := s.link.conn.Unsubscribe(ctx, filters); err != nil {
			s.noteFailure(err, filters)
			return err
		}
		for _, filter := range filters {
			delete(s.possible, filter)
			if !s.refusals.inForce(filter) {
				delete(s.refusals, filter)
			}
		}
	}
	return nil
}

// subscribe asks alone for each filter that a connection has ended on.
func (s *subscriptions) subscribe(ctx context.Context, asked []conn.Subscription) error {
	for batch := range slices.Chunk(asked, filtersPerPacket) {
		size := len(batch)
		if slices.ContainsFunc(batch, func(a conn.Subscription) bool { return s.refusals[a.Filter].closes > 0 }) {
			size = 1
		}
		for part := range slices.Chunk(batch, size) {
			if err := s.request(ctx, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *subscriptions) request(ctx context.Context, asked []conn.Subscription) error {
	var filters []string
	for _, a := range asked {
		filters, s.possible[a.Filter] = append(filters, a.Filter), true
		delete(s.doubted, a.Filter)
	}
	grants, err := s.link.conn.Subscribe(ctx, asked)
	s.noteFailure(err, filters)
	for i, grant := range grants {
		filter := asked[i].Filter
		if s.refusals.noteAnswer(filter, grant.Refusal); grant.Refusal != "" {
			delete(s.granted, filter)
			continue
		}
		if s.granted[filter] = true; grant.QoS == 0 {
			s.health.trouble(GrantedQoS0, fmt.Sprintf("the broker grants only QoS 0 for %q, so what comes while Weir is away or behind is lost", filter))
		}
	}
	return err
}

func (s *subscriptions) noteFailure(err error, filters []string) {
	if s.asking = mayRefuse(err); s.asking {
		for _, filter := range filters {
			s.refusals.noteClose(filter)
		}
	}
}

// report names the filters that are refused.
func (s *subscriptions) report() {
	problem, chosen := "", s.chosen()
	for _, filter := range s.plan.possible() {
		switch reason := s.refusals[filter].reason; {
		case !s.refusals.inForce(filter) || slices.ContainsFunc(chosen, func(wide string) bool { return covers(wide, filter) }):
		case s.plan.isConfigured(filter):
			problem = fmt.Sprintf("the broker refused the subscription to %q: %s", filter, reason)
			if !s.health.giveUp(errors.New(problem)) {
				s.health.complain(problem)
			}
		default:
			s.health.warn(fmt.Sprintf("the broker refused %q, which Weir asked for to avoid an overlap, so Weir subscribes to the "+
				"configured filters; a message that matches two of them may be taken twice", filter))
		}
	}
	if s.health.setProblem(problem); problem == "" && !slices.Equal(chosen, s.logged) {
		s.health.log.Info("subscribed", zap.Strings("filters", chosen[:min(len(chosen), filtersPerPacket)]), zap.Int("count", len(chosen)))
		s.logged = chosen
	}
}
