package processor

import (
	"weir/message/ref"
	"weir/processor/step"
)

// Why a pipeline cannot take a message that it can read.
var (
	loop     = &ref.Cause{Label: "loop", Phrase: "gives a topic that would bring the message back into this pipeline"}
	oversize = &ref.Cause{Label: "too_large", Phrase: "is larger than limits.payload"}
)

// Expired is why output is dropped from an outbox, and a late command is not taken.
var Expired = &ref.Cause{Label: "expired", Phrase: "has waited too long, and is dropped"}

// Causes lists every cause that a Failed effect can have.
func Causes() []*ref.Cause {
	return []*ref.Cause{ref.NotJSON, ref.Missing, ref.Null, ref.NotScalar, ref.NoLevel, ref.BadTopic, loop, oversize, Expired, step.ScheduleEnded}
}
