package mqttio

import (
	"slices"
	"time"

	"weir/message/topic"
)

const (
	// retryRefusedAfter lets a mended ACL take effect without a restart.
	retryRefusedAfter = 30 * time.Second
	// A filter counts as refused once the connection has ended on it this often in a row. As
	// each new try may cost a connection, they grow further apart, between these.
	closesToRefuse                           = 4
	minRetryClosedAfter, maxRetryClosedAfter = 2 * time.Second, 10 * time.Minute
)

// Plan is what Weir needs from a broker.
type Plan struct {
	filters, retained []string
	// wide covers filters without an overlap, on which some brokers deliver a message twice.
	wide []string
}

// NewPlan takes filters as they are configured, and those of them whose retained messages
// are needed after each absence.
func NewPlan(filters, retained []string) Plan {
	return Plan{sortedSet(filters), sortedSet(retained), topic.Disjoint(filters)}
}

// Foresee returns what is true of a session at any time while the plan is put into effect.
func (p *Plan) Foresee(s Session) Session {
	wide := setOf(p.wide)
	staying := slices.DeleteFunc(slices.Clone(s.Granted), func(f string) bool { return !wide[f] })
	return Session{Name: s.Name, Filters: sortedSet(s.Filters, p.possible()), Granted: staying}
}

// possible returns all that a session may come to be subscribed to under the plan.
func (p *Plan) possible() []string { return sortedSet(p.filters, p.wide) }

func (p *Plan) isConfigured(filter string) bool {
	_, found := slices.BinarySearch(p.filters, filter)
	return found
}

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

// refusals holds the filters that the broker has turned down, by its answer or by closing.
type refusals map[string]refusal

type refusal struct {
	reason string
	// until is when to ask again.
	until  time.Time
	closes int
}

func (rs refusals) inForce(filter string) bool { return time.Now().Before(rs[filter].until) }

func (rs refusals) noteAnswer(filter, reason string) {
	if delete(rs, filter); reason != "" {
		rs[filter] = refusal{reason: reason, until: time.Now().Add(retryRefusedAfter)}
	}
}

func (rs refusals) noteClose(filter string) {
	const maxDoublings = 16
	r := rs[filter]
	if r.closes++; r.closes >= closesToRefuse {
		r.reason = "it closes the connection when asked; check its access rules for this user"
		r.until = time.Now().Add(min(minRetryClosedAfter<<min(r.closes-closesToRefuse, maxDoublings), maxRetryClosedAfter))
	}
	rs[filter] = r
}

// forgetAnswers lets all be asked for again that costs no connection.
func (rs refusals) forgetAnswers() {
	for filter, r := range rs {
		if r.closes == 0 {
			delete(rs, filter)
		}
	}
}

// retry gives a value when the first refusal that is in force runs out, or is nil.
func (rs refusals) retry() <-chan time.Time {
	var first time.Time
	for filter, r := range rs {
		if rs.inForce(filter) {
			first = earlier(first, r.until)
		}
	}
	if first.IsZero() {
		return nil
	}
	return time.After(time.Until(first))
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
