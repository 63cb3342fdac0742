package replay

import (
	"fmt"
	"math/bits"
	"time"

	"weir/internal/offline/capture"
	"weir/internal/offline/cost"
	"weir/message"
	"weir/message/ref"
	"weir/processor"
)

// Summary is what a replay did.
type Summary struct {
	Lines, Retained, UnknownControls int
	First, Last                      time.Time
	Pipelines                        []Pipeline
	// Budget is nil without one, and Billed is as in Options.Priced.
	Budget *Budget
	Billed int64
	// CaptureNotes are for the caller to fill with what the capture's reader had to say.
	CaptureNotes []string

	plot    []ref.Reference
	untaken topicCounts
	// twoBrokers says that the configuration has an output_broker, and heardOutputBroker that a line came from there.
	twoBrokers, heardOutputBroker bool
}

// Pipeline is what one pipeline did.
type Pipeline struct {
	processor.Stats
	Spec *processor.Spec
	Cost *cost.Pipeline
	// BytesAMonth is the MQTT bytes of its output in 30 days at the capture's rate, and
	// UnthinnedBytesAMonth those of its input, sent on as it came. Both are zero if the
	// capture spans no time.
	BytesAMonth, UnthinnedBytesAMonth float64

	// ReplaysIn and ReplaysOut count the retained replays that it took, and published at once. CountsOnly leaves ReplaysIn zero.
	ReplaysIn, ReplaysOut int

	sentBytes, unthinnedBytes int64
	// firstErrors holds an example for the label of each cause.
	firstErrors map[string]string
}

func (s *Summary) note(record *capture.Record) {
	s.Lines++
	if s.Lines == 1 {
		s.First = record.At
	}
	s.Last = record.At
	if record.Retained {
		s.Retained++
	}
	s.heardOutputBroker = s.heardOutputBroker || record.From == message.OutputBroker
}

// note takes an effect, and the capture's latest message.
func (p *Pipeline) note(effect *processor.Effect, latest *message.Incoming) {
	switch {
	case p.isReplay(effect, latest):
		if effect.Kind == processor.Received {
			p.ReplaysIn++
		} else if effect.Publishes() {
			p.ReplaysOut++
		}
	case effect.Kind == processor.Received:
		qos := p.Spec.QoS
		if p.Spec.KeepsQoS && !latest.Retained {
			qos = min(qos, latest.QoS)
		}
		p.unthinnedBytes += mqttBytes(&effect.Message, qos)
	case effect.Publishes() && effect.Kind != processor.PublishSide:
		p.sentBytes += mqttBytes(&effect.Message, effect.QoS)
	case effect.Kind == processor.Failed && p.firstErrors[effect.Fault.Cause.Label] == "":
		p.firstErrors[effect.Fault.Cause.Label] = fmt.Sprintf("on %.200q: %s", effect.Topic, effect.Fault)
	}
}

// isReplay finds a retained replay, which comes once and has no part in a rate. Under retain: keep, the line is live.
func (p *Pipeline) isReplay(effect *processor.Effect, latest *message.Incoming) bool {
	return effect.Kind != processor.Failed && latest.Retained && !p.Spec.KeepsRetain && effect.Payload == latest.Payload
}

// mqttBytes returns the size of a PUBLISH packet with its acknowledgements.
func mqttBytes(m *message.Message, qos byte) int64 {
	const acknowledgement = 4
	return int64(publishSize(m, qos) + [...]int{0, 1, 3}[qos]*acknowledgement)
}

// publishSize returns that of a PUBLISH packet of MQTT 3.1.1.
func publishSize(m *message.Message, qos byte) int {
	const packetType, topicLength, packetID, bitsPerLengthByte = 1, 2, 2, 7
	body := topicLength + len(m.Topic) + len(m.Payload)
	if qos > 0 {
		body += packetID
	}
	return packetType + (bits.Len(uint(body))+bitsPerLengthByte-1)/bitsPerLengthByte + body
}

func (s *Summary) aMonth(bytes int64) float64 {
	const month = 30 * 24 * time.Hour
	if !s.Last.After(s.First) {
		return 0
	}
	return float64(bytes) * month.Seconds() / s.Last.Sub(s.First).Seconds()
}

// Failure says what would make a strict replay fail: any error or notice.
func (s *Summary) Failure() error {
	var failed uint64
	for i := range s.Pipelines {
		failed += s.Pipelines[i].ErrorCount()
	}
	if notices := len(s.Notices()); failed > 0 || notices > 0 {
		return fmt.Errorf("the replay has %s and %s", count(int(failed), "error"), count(notices, "notice"))
	}
	return nil
}
