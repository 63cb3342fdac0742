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

// Causes lists every cause that a Failed effect can have.
func Causes() []*ref.Cause {
	return []*ref.Cause{ref.NotJSON, ref.Missing, ref.Null, ref.NotScalar, ref.NoLevel, ref.BadTopic, loop, oversize, step.ScheduleEnded}
}
