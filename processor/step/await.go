package step

import (
	"slices"
	"time"

	"weir/message/clock"
	"weir/message/form"
	"weir/message/topic"
	"weir/message/wire"
)

// await releases one message for each filter together. A zero Timeout waits for ever.
type await struct {
	Topics  []string      `json:"topics"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

func readAwait(n form.Node) await {
	m := n.Mapping("topics", "timeout")
	topics := m.Require("topics", "[a/+/temp, a/+/hum]")
	s := await{Topics: form.ParsedEach(topics.SomeItems(), form.ParseFilter), Timeout: m.Get("timeout").Duration()}
	for i, filter := range s.Topics {
		for _, earlier := range s.Topics[:i] {
			if topic.Covers(earlier, filter) {
				topics.Fail("%q takes every message that %q could, so no set is ever complete; put the narrower filter first, once",
					earlier, filter)
			}
		}
	}
	return s
}

func (s await) Describe() string {
	text := "waits for a message on each of " + form.JoinWords(s.Topics, "and") + ", then releases them in that order"
	if s.Timeout > 0 {
		text += "; blocks a set that is incomplete after " + form.FormatDuration(s.Timeout)
	}
	return text
}

func (s await) Traits() Traits { return Traits{ByGroup: true, Awaits: s.Topics} }

func (s await) Start() Step { return start[awaited](&s) }

// awaited has, for each held message, the position of its filter, in ascending order.
type awaited struct{ filters []int32 }

func (a *awaited) code(c *wire.Codec) {
	wire.List(c, &a.filters, func(f *int32) { wire.Integer(c, f) })
}
func (a *awaited) size() int   { return 4 * len(a.filters) }
func (a *awaited) empty() bool { return len(a.filters) == 0 }

func (*await) fits(a *awaited, held int) bool { return len(a.filters) == held }

func (s *await) take(t Turn, a *awaited, m Item) Fate {
	filter := int32(slices.IndexFunc(s.Topics, func(filter string) bool { return topic.Match(filter, m.Topic) }))
	if filter < 0 {
		return t.Block(m, "its topic is not one of those awaited")
	}
	if a.empty() && s.Timeout > 0 {
		t.SetTimer(after(t, s.Timeout))
	}
	i, taken := slices.BinarySearch(a.filters, filter)
	if taken {
		t.BlockHeld(i, replaced)
	} else {
		a.filters = slices.Insert(a.filters, i, filter)
	}
	fate := t.Hold(i, m)
	if len(a.filters) == len(s.Topics) {
		a.filters = nil
		t.StopTimer()
		PassHeld(t, "its set is complete")
	}
	return fate
}

func (*await) expire(t Turn, a *awaited, _ clock.Steady) {
	a.filters = nil
	blockHeld(t, "its set was still incomplete at the timeout")
}
