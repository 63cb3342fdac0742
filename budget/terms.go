package budget

import (
	"fmt"
	"time"
	"weir/message/form"
)

// reserve is the share of a period's budget that is kept for urgent messages and for what comes down.
const reserve = 0.02

// Terms are a plan, and what else an account must know of the link and the pipelines.
type Terms struct {
	Plan
	Tariff
	KeepAlive time.Duration
	// Will is the size of the status that Weir publishes as it leaves, with its topic, or zero.
	Will int
	// MaxScale is the most that any pipeline widens by, from 1 up.
	MaxScale float64
}

// Pings returns what keeping the link alive costs in that time.
func (t *Terms) Pings(span time.Duration) int64 {
	if t.Unit == Messages {
		return 0
	}
	return int64(max(0, span)/t.KeepAlive) * t.Ping()
}

// Goodbye returns what it costs to leave in good order: the status, two last pings and a DISCONNECT.
func (t *Terms) Goodbye() (cost int64) {
	if t.Will > 0 {
		cost = t.Cost(t.Will+publishOverhead, t.Will, 1)
	}
	if t.Unit == Bytes {
		cost += 2 * t.Ping()
	}
	return cost + t.Closing()
}

// Closing returns the cost of ending a connection, once MQTT has said all.
func (t *Terms) Closing() int64 {
	if t.Unit == Messages {
		return 0
	}
	return 4*Header + t.Framing(0)
}

// Cost returns the most that a PUBLISH packet of that size and payload takes.
func (t *Terms) Cost(size, payload int, qos byte) int64 {
	if t.Unit == Messages {
		return t.Units(payload)
	}
	return t.Publish(size, qos)
}

// Backlog returns about what so many messages, with so many bytes of topics and payloads, cost when they leave together.
func (t *Terms) Backlog(messages, bytes int64) int64 {
	switch {
	case messages == 0:
		return 0
	case t.Unit == Messages:
		return messages * t.Units(int(bytes/messages))
	}
	return t.Write(bytes + messages*(publishOverhead+answerSize+t.Framing(0)))
}

// Capacity returns what a whole period has for ordinary output, after one login.
func (t *Terms) Capacity() int64 {
	capacity := t.Limit - t.keptBack(t.Limit, t.Longest())
	if t.Unit == Bytes {
		capacity -= t.Login()
	}
	if t.Will > 0 {
		capacity -= t.Goodbye() // the status at the login is much the same
	}
	return capacity
}

// keptBack returns what ordinary output must leave of a limit.
func (t *Terms) keptBack(limit int64, left time.Duration) int64 {
	return max(int64(reserve*float64(limit)), t.Goodbye()) + t.Pings(left)
}

// Check says why the terms leave no room for output, if they do not.
func (t *Terms) Check() error {
	if pings := t.Pings(t.Usual()); 2*pings >= t.Limit {
		return fmt.Errorf("a ping every %s would use %s of the budget of %s; raise the budget, or lengthen keepalive",
			form.FormatDuration(t.KeepAlive), t.Unit.Format(pings), t.Plan)
	}
	if t.Capacity() < t.Cost(1, 1, 1) {
		return fmt.Errorf("%s cannot pay for a connection and one message; raise it", t.Plan)
	}
	return nil
}

// Remedies says what to do about a stop.
func (t *Terms) Remedies() string {
	widen := "raise max_scale or the tolerances"
	if t.MaxScale == 1 {
		widen = "give the pipelines a step that can scale and a max_scale above 1"
	}
	return widen + ", set expire so that old output is dropped, or raise the budget"
}
