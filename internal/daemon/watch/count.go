package watch

import (
	"cmp"
	"fmt"

	"weir/message/jsonl"
	"weir/processor"
)

// Count is the line that a watcher gets in place of a fate, if it asks only for counts. It has no payload.
type Count struct {
	// Pipeline is empty for a message that none has taken.
	Pipeline string `json:"pipeline"`
	// Device is the group, or else the topic.
	Device  string `json:"device"`
	In      int64  `json:"in"`
	Out     int64  `json:"out"`
	BytesIn int64  `json:"bytes_in"`
}

// countOf returns the zero Count for an effect that is neither an arrival nor a pass.
func countOf(effect *processor.Effect) (c Count) {
	switch failedOnArrival := effect.Kind == processor.Failed && effect.Step.Kind == ""; {
	case effect.Kind == processor.Received, effect.Kind == processor.Untaken, failedOnArrival:
		c.In, c.BytesIn = 1, int64(len(effect.Payload))
	case effect.Kind == processor.Passed:
		c.Out = 1
	default:
		return c
	}
	c.Pipeline, c.Device = effect.Pipeline, cmp.Or(effect.Group, effect.Topic)
	return c
}

// Append appends the whole line.
func (c *Count) Append(line jsonl.Line) jsonl.Line {
	line = jsonl.AppendString(append(line, `{"pipeline":`...), c.Pipeline)
	line = jsonl.AppendString(append(line, `,"device":`...), c.Device)
	return fmt.Appendf(line, `,"in":%d,"out":%d,"bytes_in":%d}`+"\n", c.In, c.Out, c.BytesIn)
}
