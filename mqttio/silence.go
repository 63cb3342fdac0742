package mqttio

import (
	"time"

	"weir/mqttio/conn"
)

const (
	// A broker has firstPatience to answer a message. Once it has shown that it drops some
	// and takes the next, it has keenPatience, or several times what it has needed.
	firstPatience, keenPatience, maxPatience = 5 * time.Second, time.Second, time.Minute
	// ignoredToReconnect messages in a row suggest that only a new connection helps.
	ignoredToReconnect = 3
)

// silence tells a message that the broker has dropped without an answer, as some do above
// their rate limit, from one that is still under way. Halfway through its patience it sends a
// ping, and the other half counts from the answer, which shows that the broker has read the message.
type silence struct {
	answered time.Time
	pong     <-chan struct{}
	ponged   time.Time
	// ignored counts the messages in a row that got no answer.
	ignored int
	keen    bool
}

// restart follows each answer, and each new connection.
func (s *silence) restart(now time.Time) { s.answered, s.pong, s.ponged = now, nil, time.Time{} }

func (s *silence) hear(now time.Time) {
	s.keen, s.ignored = s.keen || s.ignored > 0, 0
	s.restart(now)
}

// watch follows the oldest message in flight. It returns whether the broker has ignored it
// and otherwise when to call again, besides at the connection's news.
func (s *silence) watch(c *conn.Conn, sent time.Time, slowest time.Duration, now time.Time) (ignored bool, again time.Time) {
	half := s.patience(slowest) / 2
	if s.pong == nil {
		if sent.Before(s.answered) {
			sent = s.answered
		}
		if now.Sub(sent) < half {
			return false, sent.Add(half)
		}
		s.pong = c.Confirm()
	}
	if s.ponged.IsZero() {
		if !isClosed(s.pong) {
			return false, time.Time{}
		}
		s.ponged = now
	}
	if now.Sub(s.ponged) < half {
		return false, s.ponged.Add(half)
	}
	s.ignored++
	s.restart(now)
	return true, time.Time{}
}

func (s *silence) patience(slowest time.Duration) time.Duration {
	const margin, maxDoublings = 3, 8
	patience := firstPatience
	if s.keen {
		patience = keenPatience
	}
	return min(max(patience, margin*slowest)<<min(s.ignored, maxDoublings), maxPatience)
}
