package processor

import "weir/message"

// isStaleReplay reports whether in is a retained replay that the pipeline leaves alone.
//
// Under retained: process, a replay is new unless it equals the topic's last replay
// or its last live message. The second matters because a live message that the
// broker retains looks like any other, and comes again after a reconnect.
func (p *pipeline) isStaleReplay(in *message.Incoming) bool {
	if !p.spec.ProcessRetained {
		return in.Retained
	}
	e := p.engine
	p.key = append(p.key[:0], in.Topic...)
	g := p.seen.find(p.key)
	c := e.cursor(g, 0)
	replayed, rest := recall(c.memo)
	live, _ := recall(rest)
	payload := fingerprint(in.Payload)
	stale := in.Retained && (payload == replayed || payload == live)
	if in.Retained {
		replayed = payload
	} else {
		live = payload
	}
	e.scratch = live.appendTo(replayed.appendTo(e.scratch[:0]))
	c.setMemo(e.scratch)
	e.sequence++
	// A replay must be stored along with whatever it goes on to publish.
	p.seen.run(g, p.key, item{arrival: e.sequence}, in.Retained || in.QoS > 0)
	return stale
}

// rememberOnly is the step of a table that only keeps memos.
type rememberOnly struct{ untimed }

func (rememberOnly) take(cursor, item) {}
