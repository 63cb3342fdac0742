package daemon

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/message/clock"
	"weir/processor"
)

// growthPeriod is how long output must have waited before a larger outbox counts as growing.
const growthPeriod = 5 * time.Second

// outboxes routes output to the sides.
type outboxes struct {
	brokers *brokers
	log     *logger
	limit   int64
	// output is where to publishes by default, and retiringOutput where it does in retiring pipelines.
	output, retiringOutput *side
	added                  int // ever
	sample                 outboxSample
}

type outboxSample struct {
	at             clock.Steady
	added, waiting int
}

// newOutboxes is told whether the stored pipelines ran with an output_broker.
func newOutboxes(b *brokers, uplink bool, log *logger) *outboxes {
	o := &outboxes{brokers: b, log: log, retiringOutput: b.source}
	if uplink {
		o.retiringOutput = b.uplink
	}
	return o
}

// configure sends what retiring pipelines release to output_broker if there was or is one, since its topics may be those of the sensors.
func (o *outboxes) configure(cfg *config.Config, retires bool) {
	o.limit, o.output = cfg.Limits.Outbox, o.brokers.source
	if cfg.OutputBroker != nil {
		o.output = o.brokers.uplink
	}
	if cfg.OutputBroker != nil || !retires {
		o.retiringOutput = o.output
	}
}

// waiting returns what waits for a configured broker.
func (o *outboxes) waiting() (messages int, bytes int64) {
	messages, bytes = o.brokers.source.size()
	if o.output == o.brokers.uplink {
		moreMessages, moreBytes := o.output.size()
		messages, bytes = messages+moreMessages, bytes+moreBytes
	}
	return messages, bytes
}

// stranded counts the messages that wait for an output_broker when there is none.
func (o *outboxes) stranded() (messages int) {
	if o.output != o.brokers.uplink {
		messages, _ = o.brokers.uplink.size()
	}
	return messages
}

// add queues a publication. It returns its side, and what it counts against limits.outbox.
func (o *outboxes) add(now clock.Steady, effect *processor.Effect) (to *side, bytes int64) {
	to = o.brokers.sides[effect.Destination()]
	if effect.Retiring && effect.Kind != processor.PublishSide {
		to = o.retiringOutput
	}
	if to.presence.borrows(effect.Topic) {
		to.presence.noteQueued(strings.Clone(effect.Payload))
	}
	if o.log.debugging() {
		o.log.Debug("publishing", zap.String("pipeline", effect.Pipeline), topicField(effect.Topic))
	}
	o.added++
	bytes = to.outboxFor(effect).Add(now, effect.Outgoing)
	to.bytes += bytes
	return to, bytes
}

func (o *outboxes) warnOfGrowth(now clock.Steady) {
	if now.Sub(o.sample.at) < growthPeriod {
		return
	}
	waiting, bytes := o.waiting()
	last := o.sample
	o.sample = outboxSample{now, o.added, waiting}
	if last.waiting > 0 && waiting > last.waiting && waiting > o.added-last.added {
		o.log.warn(now, "the outbox keeps growing: output is slower than input, and input stops at limits.outbox",
			zap.Int("messages", waiting), zap.Int64("bytes", bytes), zap.Int64("limit", o.limit))
	}
}
