package subscription

import (
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
)

// A gate must learn what is retained on its control topic, or that nothing is. Weir asks for the topic by its own
// name, since a replay among thousands may be dropped. It does so once any backlog is through: a replay can overtake
// that, or find no room behind it. When the broker has again nothing more for Weir, the answer is complete.

// replayGrace is how long a broker may take to find a retained message, after it has granted the subscription.
const replayGrace = 250 * time.Millisecond

// inquiry is a control topic whose retained message is yet to be known.
type inquiry struct {
	topic string
	// answerBy is from when on the answer is with the broker's other messages for Weir, or zero before it is asked.
	answerBy clock.Steady
	heard    bool
	// refused says that the gates have been told not to wait.
	refused bool
}

// Missed says that messages may be lost or out of order on this connection, so that what is retained must be asked for again.
func (s *Subscriber) Missed() {
	if !s.missed && len(s.plan.retained)+len(s.plan.controls) > 0 {
		s.missed, s.inquiries = true, nil
		if !s.replayedAsLive {
			s.replays = slices.Clone(s.plan.retained)
		}
		s.inquireAbout(s.plan.controls)
		s.replan()
	}
}

func (s *Subscriber) inquireAbout(controls []string) {
	for _, control := range controls {
		s.inquiries = append(s.inquiries, inquiry{topic: control})
		s.cue(control, message.Absence)
	}
}

func (s *Subscriber) cue(control string, cue message.Cue) {
	s.cues = append(s.cues, message.Incoming{Message: message.Message{Topic: control}, Cue: cue})
}

// TakeCues returns those that must now follow the messages that have come.
func (s *Subscriber) TakeCues() []message.Incoming {
	cues := s.cues
	s.cues = nil
	return cues
}

func (s *Subscriber) inquiryOn(control string) *inquiry {
	if at := slices.IndexFunc(s.inquiries, func(q inquiry) bool { return q.topic == control }); at >= 0 {
		return &s.inquiries[at]
	}
	return nil
}

// unasked returns the control topics that are yet to be asked for.
func (s *Subscriber) unasked() (controls []string) {
	for _, q := range s.inquiries {
		if q.answerBy == 0 {
			controls = append(controls, q.topic)
		}
	}
	return controls
}

// noteAsked follows the grant of a subscription that was made for an inquiry.
func (s *Subscriber) noteAsked(now clock.Steady, control string) {
	if q := s.inquiryOn(control); q != nil {
		q.answerBy = now
		if !q.heard {
			q.answerBy = now.Add(replayGrace)
		}
	}
}

func (s *Subscriber) noteHeard(now clock.Steady, control string) {
	if q := s.inquiryOn(control); q != nil {
		q.heard, q.answerBy, s.deadline = true, min(q.answerBy, now), 0
	}
}

// endInquiries tells the gates what has become known. It returns from when on the next answer needs the end of any backlog, or Never.
func (s *Subscriber) endInquiries(caughtUp clock.Steady, chosen []string) (next clock.Steady) {
	next = clock.Never
	open := s.inquiries[:0]
	for _, q := range s.inquiries {
		switch {
		case q.answerBy != 0 && caughtUp >= q.answerBy:
			s.cue(q.topic, message.UpToDate)
			continue
		case q.answerBy != 0:
			next = min(next, q.answerBy)
		case !q.refused && len(s.byName([]string{q.topic}, chosen)) == 0:
			q.refused = true
			s.cue(q.topic, message.Unknowable)
			s.replays = sortedSet(s.replays, []string{q.topic}) // a wider filter may still bring it
		}
		open = append(open, q)
	}
	s.inquiries = open
	return next
}
