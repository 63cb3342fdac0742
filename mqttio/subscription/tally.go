package subscription

import (
	"slices"

	"weir/message"
	"weir/message/topic"
)

// Up to this many replays, of so many bytes, crowd nothing out on any broker.
const fewReplays, fewReplayBytes = 32, 16 << 10

// tally counts the replays of the wildcard filters that were asked for on this connection.
type tally struct {
	filters []string
	replays []replays
	index   topic.Index
	matches []int
}

type replays struct{ messages, bytes int }

func (r replays) few() bool { return r.messages <= fewReplays && r.bytes <= fewReplayBytes }

func (r *replays) add(m *message.Incoming) { r.messages, r.bytes = r.messages+1, r.bytes+m.Size() }

func (t *tally) of(filter string) replays { return t.replays[slices.Index(t.filters, filter)] }

func (t *tally) begin(filter string) {
	if at := slices.Index(t.filters, filter); at >= 0 {
		t.replays[at] = replays{}
	} else {
		t.index.Add(filter, len(t.filters))
		t.filters, t.replays = append(t.filters, filter), append(t.replays, replays{})
	}
}

func (s *Subscriber) countReplay(m *message.Incoming) {
	t := &s.tally
	t.matches = t.index.Lookup(m.Topic, t.matches)
	if s.isPeeking() && m.QoS == 0 {
		p := &s.request.peeking
		t.matches = slices.DeleteFunc(t.matches, func(i int) bool { return !slices.Contains(p.filters, t.filters[i]) })
		if len(t.matches) == 0 {
			p.unwanted.add(m)
		}
	}
	for _, i := range t.matches {
		t.replays[i].add(m)
		if filter := t.filters[i]; !t.replays[i].few() && !s.floods[filter] {
			s.floods[filter], s.deadline = true, 0 // the next step has the session stored
		}
	}
}
