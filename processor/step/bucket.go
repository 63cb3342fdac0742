package step

import (
	"weir/message/clock"
	"weir/message/wire"
)

// bucket is a throttle in the mode leading or queue. It starts full of tokens, and a message takes one.
// While any is missing, the timer runs for the next.
type bucket struct {
	*throttle
	size int32
}

// tokens counts what a group has taken from its bucket.
type tokens struct{ spent int32 }

func (n *tokens) code(c *wire.Codec) { wire.Integer(c, &n.spent) }
func (*tokens) size() int            { return 0 }
func (n *tokens) empty() bool        { return n.spent == 0 }

func (b bucket) take(t Turn, n *tokens, m Item) Fate {
	switch {
	case n.spent < b.size && m.Urgent:
		return b.spend(t, n, m, "")
	case n.spent < b.size && b.size == 1:
		return b.spend(t, n, m, "the first of its interval")
	case n.spent < b.size:
		return b.spend(t, n, m, "it is within the burst")
	case b.Mode == queue:
		return hold(t, m)
	case m.Urgent:
		return b.passAndPause(t, m, "")
	}
	return t.Block(m, "too soon after the last message passed")
}

func (b bucket) spend(t Turn, n *tokens, m Item, why string) Fate {
	fate := t.Pass(m, why)
	if fate == Failed {
		return fate
	}
	n.spent++
	t.Changed()
	if !t.Timing() {
		t.SetTimer(after(t, b.interval(t)))
	}
	return fate
}

// expire gains more than one token after downtime.
func (b bucket) expire(t Turn, n *tokens, due clock.Steady) {
	interval := b.interval(t)
	gained := 1 + t.Now().Steady.Sub(due)/interval
	n.spent = int32(max(0, int64(n.spent)-int64(gained)))
	if n.spent > 0 {
		t.SetTimer(due.Add(gained * interval))
	}
	for t.Holds() > 0 && n.spent < b.size {
		b.spend(t, n, t.Unhold(0), "the interval before it has ended")
	}
}

// oneToken spares the usual throttle its state: its token is missing while its timer runs.
type oneToken struct{ bucket bucket }

func (o oneToken) take(t Turn, _ *none, m Item) Fate {
	var n tokens
	if t.Timing() {
		n.spent = 1
	}
	return o.bucket.take(t, &n, m)
}

func (o oneToken) expire(t Turn, _ *none, due clock.Steady) { o.bucket.expire(t, &tokens{1}, due) }
