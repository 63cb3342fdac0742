package processor

import (
	"slices"

	"weir/message/topic"
)

// Claim is the topics that a pipeline takes, as far as they concern a fallback below it.
type Claim struct {
	From []string `json:"from"`
	// Except includes the pipeline's control topics.
	Except []string `json:"except,omitempty"`
}

func (c Claim) covers(name string) bool {
	return topic.MatchAny(c.From, name) && !topic.MatchAny(c.Except, name)
}

func (c Claim) equal(other Claim) bool {
	return slices.Equal(c.From, other.From) && slices.Equal(c.Except, other.Except)
}

// YieldTo makes the pipeline leave alone whatever another takes.
//
// That becomes part of its definition, as except is. So an edit that moves a topic to or from a fallback
// retires it, and it neither releases an old message behind newer ones nor compares with an outdated one.
func (s *Spec) YieldTo(above *Spec) {
	var claim Claim
	for _, filter := range above.From {
		if s.overlaps(topic.Plain(filter)) {
			claim.From = append(claim.From, topic.Plain(filter))
		}
	}
	for _, filter := range slices.Concat(above.Except, above.Controls(), above.ResetOn()) {
		if s.overlaps(filter) {
			claim.Except = append(claim.Except, filter)
		}
	}
	if len(claim.From) > 0 {
		s.Above = append(s.Above, claim)
	}
}

func (s *Spec) overlaps(filter string) bool {
	return slices.ContainsFunc(s.From, func(own string) bool { return topic.Overlap(topic.Plain(own), filter) })
}

// claims is a Spec's Above, indexed so that a message's cost does not grow with the pipelines.
type claims struct {
	list    []Claim
	index   topic.Index
	matches []int
}

func newClaims(list []Claim) claims {
	c := claims{list: list}
	for i, claim := range list {
		for _, filter := range claim.From {
			c.index.Add(filter, i)
		}
	}
	return c
}

// cover is Claim.covers for any of them. The index has done the part of From.
func (c *claims) cover(name string) bool {
	if len(c.list) == 0 {
		return false
	}
	c.matches = c.index.Lookup(name, c.matches)
	return slices.ContainsFunc(c.matches, func(i int) bool { return !topic.MatchAny(c.list[i].Except, name) })
}
