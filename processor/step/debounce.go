package step

import (
	"math"
	"time"

	"weir/message/clock"
	"weir/message/form"
	"weir/message/wire"
)

// debounce releases the latest message of a burst. MaxWait may be zero.
type debounce struct {
	Quiet   time.Duration `json:"quiet"`
	MaxWait time.Duration `json:"max_wait,omitempty"`
}

func readDebounce(n form.Node) debounce {
	m := n.Mapping("quiet", "max_wait")
	s := debounce{Quiet: m.Require("quiet", "2s").Duration(), MaxWait: m.Get("max_wait").Duration()}
	if s.MaxWait > 0 && s.MaxWait < s.Quiet {
		m.Get("max_wait").Warn("max_wait is shorter than quiet, so quiet has no effect")
	}
	return s
}

func (s debounce) Describe() string {
	text := "releases the latest message after " + form.FormatDuration(s.Quiet) + " of quiet"
	if s.MaxWait > 0 {
		text += ", or " + form.FormatDuration(s.MaxWait) + " into a burst"
	}
	return text
}

func (debounce) Traits() Traits { return Traits{ByGroup: true, FollowsTime: true, CountsSilence: true} }

func (s debounce) Start() Step { return start[burst](&s) }

// burst has the time of its latest message, and the time at which max_wait ends it.
type burst struct{ heard, limit clock.Steady }

func (b *burst) code(c *wire.Codec) {
	wire.Integer(c, &b.heard)
	wire.Integer(c, &b.limit)
}

func (*burst) size() int     { return 0 }
func (b *burst) empty() bool { return *b == burst{} }

func (s *debounce) take(t Turn, b *burst, m Item) Fate {
	if m.Urgent {
		blockHeld(t, overtaken)
		t.StopTimer()
		*b = burst{}
		return t.Pass(m, "")
	}
	if b.empty() {
		b.limit = math.MaxInt64
		if s.MaxWait > 0 {
			b.limit = after(t, s.MaxWait)
		}
	}
	b.heard = t.Now().Steady
	s.wait(t, b)
	blockHeld(t, replaced)
	return hold(t, m)
}

func (s *debounce) wait(t Turn, b *burst) { t.SetTimer(min(b.heard.Add(s.Quiet), b.limit)) }

func (*debounce) expire(t Turn, b *burst, _ clock.Steady) {
	*b = burst{}
	PassHeld(t, "the latest of its burst")
}

func (s *debounce) postpone(t Turn, b *burst, deafSince clock.Steady) {
	b.heard += t.Now().Steady - max(deafSince, b.heard)
	s.wait(t, b)
}
