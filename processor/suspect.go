package processor

import (
	"weir/message"
	"weir/processor/step"
)

// screenCopy keeps a suspected copy from a step that it would mislead, and from that step's clock.
func (s turn) screenCopy(m *step.Item) (fate step.Fate, spared bool) {
	const why = "it seems to be a second copy of a message from before a crash or a cut"
	switch {
	case m.Suspicion == message.Unsuspected:
	case s.traits.DrawsLines && m.SameReading && m.Urgent:
		return s.Pass(*m, ""), true
	case s.traits.DrawsLines && m.SameReading, s.traits.Counts && m.Suspicion == message.LikelyCopy && !m.Urgent:
		return s.Block(*m, why), true
	}
	return 0, false
}

// suspect follows a suspected copy through one step. If it takes the place of a held message that
// was no copy, later steps will never see that one, and so must not ignore this one.
type suspect struct {
	message.Suspicion
	standsIn bool
}

func (s *suspect) displace(held packed) {
	if s.Suspicion != message.Unsuspected && held.head().Suspicion == message.Unsuspected {
		s.standsIn = true
	}
}

func (s *suspect) clearIfStandingIn(m *step.Item) {
	if s.standsIn {
		m.Suspicion, m.SameReading = message.Unsuspected, false
	}
}
