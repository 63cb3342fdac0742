package mqttio

import (
	"context"
	"slices"

	"weir/message/topic"
	"weir/mqttio/conn"
)

// replay asks for a single topic by its own name, which spares the rest under a wider filter.
func (s *subscriptions) replay(ctx context.Context) error {
	asked, chosen := map[string]bool{}, s.chosen()
	for _, filter := range s.replays {
		at := slices.IndexFunc(chosen, func(wide string) bool { return covers(wide, filter) })
		switch {
		case at < 0: // it is refused
		case topic.HasWildcard(filter):
			asked[chosen[at]] = true
		default:
			asked[filter] = true
		}
	}
	return s.subscribeAfresh(ctx, s.withRetained(sorted(asked)))
}

// subscribeAfresh subscribes, and strikes off the replays that this brings.
func (s *subscriptions) subscribeAfresh(ctx context.Context, asked []conn.Subscription) error {
	if slices.ContainsFunc(asked, func(a conn.Subscription) bool { return a.Retained }) {
		s.link.forgetReminders()
	}
	err := s.subscribe(ctx, asked)
	for _, a := range asked {
		if a.Retained && s.granted[a.Filter] {
			s.replays = slices.DeleteFunc(s.replays, func(f string) bool { return covers(a.Filter, f) })
		}
	}
	return err
}

// remind ends with a ping, so that the answers have come by the time that it returns.
func (s *subscriptions) remind(ctx context.Context) error {
	if len(s.reminders) == 0 {
		return nil
	}
	s.link.expectReminders(s.reminders)
	if err := s.subscribe(ctx, s.withRetained(s.reminders)); err != nil {
		return err
	}
	return s.await(ctx, s.link.conn.Confirm(), nil)
}

func (s *subscriptions) withRetained(filters []string) (asked []conn.Subscription) {
	for _, filter := range filters {
		if !s.refusals.inForce(filter) {
			asked = append(asked, conn.Subscription{Filter: filter, Retained: true})
		}
	}
	return asked
}
