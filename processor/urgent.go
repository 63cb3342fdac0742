package processor

import (
	"weir/config"
	"weir/message/condition"
	"weir/message/ref"
)

// urgency marks urgent messages, ahead of a pipeline's first step. Its slot's mark
// is 1 while crosses holds, and its memo has the value last seen of each changed.
type urgency struct {
	untimed
	when, crosses *condition.Condition
	changed       []ref.Reference
	memo          []byte
}

func newUrgency(spec *config.Urgent) (*urgency, error) {
	u := &urgency{changed: spec.Changed}
	var err error
	if spec.When != "" {
		u.when, err = condition.Parse(spec.When)
	}
	if spec.Crosses != "" && err == nil {
		u.crosses, err = condition.Parse(spec.Crosses)
	}
	return u, err
}

func (u *urgency) take(c cursor, m item) {
	crossed, changed := u.crossed(c, &m), u.anyChanged(c, &m)
	m.urgent = crossed || changed || (u.when != nil && new(condition.Machine).Evaluate(u.when, nil, &m.Message) == condition.True)
	c.pass(m)
}

func (u *urgency) crossed(c cursor, m *item) bool {
	var side int64
	if u.crosses != nil && new(condition.Machine).Evaluate(u.crosses, nil, &m.Message) == condition.True {
		side = 1
	}
	crossed := side != c.mark
	c.setMark(side)
	return crossed
}

func (u *urgency) anyChanged(c cursor, m *item) (changed bool) {
	u.memo = u.memo[:0]
	rest := c.memo
	for i := range u.changed {
		var last remembered
		last, rest = recall(rest)
		if text, fault := u.changed[i].Text(&m.Message); !fault.Failed() {
			value := fingerprint(text)
			changed, last = changed || value != last, value
		}
		u.memo = last.appendTo(u.memo)
	}
	if changed {
		c.setMemo(u.memo)
	}
	return changed
}
