package subscription

import (
	"maps"
	"time"

	"weir/message/clock"
)

const (
	// retryRefusedAfter lets a mended ACL take effect without a restart.
	retryRefusedAfter = 30 * time.Second
	// A filter counts as refused once the connection has ended on it this often in a row. As
	// each new try may cost a connection, they grow further apart, between these.
	closesToRefuse                           = 3
	minRetryClosedAfter, maxRetryClosedAfter = 15 * time.Second, 10 * time.Minute
)

// refusals holds the filters that the broker has turned down, by its answer or by closing.
type refusals map[string]refusal

type refusal struct {
	// reason is empty unless the refusal is in force, which it is until then.
	reason string
	until  clock.Steady
	closes int
}

func (rs refusals) inForce(filter string) bool { return rs[filter].reason != "" }

func (rs refusals) noteAnswer(now clock.Steady, filter, reason string) {
	delete(rs, filter)
	if reason != "" {
		rs[filter] = refusal{reason: reason, until: now.Add(retryRefusedAfter)}
	}
}

func (rs refusals) noteClose(now clock.Steady, filter string) {
	const maxDoublings = 16
	r := rs[filter]
	r.closes++
	if r.closes >= closesToRefuse {
		r.reason = "it closes the connection when asked; check its access rules for this user"
		r.until = now.Add(min(minRetryClosedAfter<<min(r.closes-closesToRefuse, maxDoublings), maxRetryClosedAfter))
	}
	rs[filter] = r
}

// forgetAnswers lets all be asked for again that costs no connection.
func (rs refusals) forgetAnswers() {
	maps.DeleteFunc(rs, func(_ string, r refusal) bool { return r.closes == 0 })
}

// expire ends the refusals that have run out, and returns when the next one does.
func (rs refusals) expire(now clock.Steady) clock.Steady {
	next := clock.Never
	for filter, r := range rs {
		switch {
		case r.reason == "":
		case r.until <= now:
			rs[filter] = refusal{closes: r.closes}
		default:
			next = min(next, r.until)
		}
	}
	return next
}
