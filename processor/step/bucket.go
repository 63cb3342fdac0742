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

// missing counts the tokens that a group's bucket lacks.
type missing struct{ tokens int32 }

func (m *missing) code(c *wire.Codec) { wire.Integer(c, &m.tokens) }
func (*missing) size() int            { return 0 }
func (m *missing) empty() bool        { return m.tokens == 0 }

func (b bucket) take(t Turn, lack *missing, m Item) Fate {
	switch {
	case lack.tokens < b.size && m.Urgent:
		return b.spend(t, lack, m, "")
	case lack.tokens < b.size && b.size == 1:
		return b.spend(t, lack, m, "the first of its interval")
	case lack.tokens < b.size:
		return b.spend(t, lack, m, "it is within the burst")
	case b.Mode == queue:
		return hold(t, m)
	case m.Urgent:
		return b.passAndPause(t, m, "")
	}
	return t.Block(m, "too soon after the last message passed")
}

func (b bucket) spend(t Turn, lack *missing, m Item, why string) Fate {
	fate := t.Pass(m, why)
	if fate == Failed {
		return fate
	}
	lack.tokens++
	t.Changed()
	if !t.Timing() {
		t.SetTimer(after(t, b.interval(t)))
	}
	return fate
}

// expire gains more than one token after downtime.
func (b bucket) expire(t Turn, lack *missing, due clock.Steady) {
	interval := b.interval(t)
	gained := 1 + t.Now().Steady.Sub(due)/interval
	lack.tokens = int32(max(0, int64(lack.tokens)-int64(gained)))
	if lack.tokens > 0 {
		t.SetTimer(due.Add(gained * interval))
	}
	for t.Holds() > 0 && lack.tokens < b.size {
		b.spend(t, lack, t.Unhold(0), "the interval before it has ended")
	}
}

// oneToken spares the usual throttle its state: its token is missing while its timer runs.
type oneToken struct{ bucket bucket }

func (o oneToken) take(t Turn, _ *none, m Item) Fate {
	var lack missing
	if t.Timing() {
		lack.tokens = 1
	}
	return o.bucket.take(t, &lack, m)
}

func (o oneToken) expire(t Turn, _ *none, due clock.Steady) { o.bucket.expire(t, &missing{1}, due) }
