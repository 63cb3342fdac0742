package liveness

import (
	"time"

	"weir/message/clock"
)

const (
	// A burst of logins, and then one for each interval, make at most 14 in any minute. Some brokers ban a client at 15.
	loginBurst    = 4
	loginInterval = 5500 * time.Millisecond

	minBackoff, maxBackoff = 100 * time.Millisecond, 5 * time.Second
)

// Logins says when one client may next connect. The zero value may do so at once.
type Logins struct {
	// Spread, from 0 to 1, shortens the backoff by up to half, so that a fleet does not come back in step.
	Spread float64

	// rested is when a whole burst is allowed again.
	rested  clock.Steady
	backoff time.Duration
	retry   clock.Steady
}

// Next returns the earliest time to dial.
func (l *Logins) Next() clock.Steady {
	return max(l.retry, l.rested-clock.Steady((loginBurst-1)*loginInterval))
}

// Sent counts a login, whatever comes of it.
func (l *Logins) Sent(now clock.Steady) { l.rested = max(l.rested, now).Add(loginInterval) }

// Accepted lets the next attempt follow the end of this connection at once.
func (l *Logins) Accepted() { l.backoff = 0 }

// Reachable says that another client has got through to the broker, so that earlier failures need not delay this one.
func (l *Logins) Reachable() { l.backoff, l.retry = 0, 0 }

// Failed follows an attempt that did not get as far as an accepted login.
func (l *Logins) Failed(now clock.Steady) {
	l.backoff = min(max(2*l.backoff, minBackoff), maxBackoff)
	l.retry = now.Add(l.backoff - time.Duration(l.Spread*float64(l.backoff/2)))
}
