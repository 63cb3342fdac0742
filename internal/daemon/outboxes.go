package daemon

import (
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
)

// growthPeriod is how long output must have waited before a larger outbox counts as growing.
const growthPeriod = 5 * time.Second

// destination is a broker's lanes, the urgent one first.
type destination [2]store.Lane

var (
	toBroker = destination{store.BrokerUrgent, store.Broker}
	toUplink = destination{store.OutputUrgent, store.Output}
)

func (d destination) size(s *store.Store) (messages int, bytes int64) {
	for _, lane := range d {
		m, b := s.Outbox(lane).Size()
		messages, bytes = messages+m, bytes+b
	}
	return messages, bytes
}

// outboxes routes output, and keeps it within limits.outbox by pausing input. The inbox then
// fills, the connection is no longer read, and the broker queues what it can.
type outboxes struct {
	store  *store.Store
	echoes *mqttio.Echoes
	log    *logger
	limits config.Limits
	// output is where to publishes. Served are the destinations that have a broker,
	// and returning those whose output may come back to Weir.
	output            destination
	served, returning []destination

	// bytes is what waits for a broker: as measured at the start of the turn, plus what it has added.
	bytes  int64
	paused bool
	pauses uint64
	// Output that feeds another pipeline waits for Weir's own intake, so a pause that it causes would
	// never end. Input then goes on, until other publishers' input, counted in overdraft from
	// when bytes is at ceiling, has added too much.
	ceiling, overdraft int64

	added  int // ever
	sample outboxSample
}

type outboxSample struct {
	at             clock.Steady
	added, waiting int
}

func newOutboxes(s *store.Store, echoes *mqttio.Echoes, log *logger) *outboxes {
	o := &outboxes{store: s, echoes: echoes, log: log, output: toBroker}
	if s.Session().Uplink {
		o.output = toUplink
	}
	return o
}

// prepare comes before the engine takes on cfg. What changed pipelines then release goes
// to output_broker if there was or is one, since its topics may be those of the sensors.
func (o *outboxes) prepare(cfg *config.Config) {
	if o.limits = cfg.Limits; cfg.OutputBroker != nil {
		o.output = toUplink
	}
}

func (o *outboxes) configure(cfg *config.Config) {
	o.output, o.served, o.returning = toBroker, []destination{toBroker}, []destination{toBroker}
	if cfg.OutputBroker != nil {
		if o.output, o.served = toUplink, append(o.served, toUplink); cfg.OutputReturns() {
			o.returning = o.served
		}
	}
}

func (o *outboxes) total(destinations []destination) (messages int, bytes int64) {
	for _, d := range destinations {
		m, b := d.size(o.store)
		messages, bytes = messages+m, bytes+b
	}
	return messages, bytes
}

// waiting counts the messages that wait for a configured broker.
func (o *outboxes) waiting() int {
	messages, _ := o.total(o.served)
	return messages
}

// stranded counts the messages that wait for an output_broker when there is none.
func (o *outboxes) stranded() int {
	if o.output == toUplink {
		return 0
	}
	messages, _ := toUplink.size(o.store)
	return messages
}

func (o *outboxes) add(effect *processor.Effect, now clock.Steady) {
	lane := store.Broker
	switch effect.Kind {
	case processor.PublishUrgent:
		lane = o.output[0]
	case processor.PublishOutput:
		lane = o.output[1]
	default:
	}
	if o.log.debugging() {
		o.log.Debug("publishing", zap.String("pipeline", effect.Pipeline), topicField(effect.Topic))
	}
	o.added++
	o.bytes += o.store.Outbox(lane).Add(effect.Outgoing)
	o.pauseIfFull(now)
}

func (o *outboxes) pauseIfFull(now clock.Steady) {
	if limit := o.limits.Outbox; !o.paused && o.bytes >= limit {
		o.paused, o.ceiling, o.overdraft = true, 0, 0
		o.pauses++
		o.log.warn(now, "the outbox is at limits.outbox, so input has stopped; the broker queues what it can", zap.Int64("bytes", o.bytes))
	}
}

// measure starts each turn.
func (o *outboxes) measure(now clock.Steady) {
	limit := o.limits.Outbox
	var waiting int
	waiting, o.bytes = o.total(o.served)
	if o.paused && o.bytes <= limit-limit/5 && o.bytes < limit {
		o.paused = false
		o.log.info(now, "the outbox has room again; input goes on")
	}
	if o.pauseIfFull(now); o.paused && o.overdrawn() && o.waitsForInput() {
		o.echoes.GiveUp()
	}
	if now.Sub(o.sample.at) < growthPeriod {
		return
	}
	last := o.sample
	o.sample = outboxSample{now, o.added, waiting}
	if last.waiting > 0 && waiting > last.waiting && waiting > o.added-last.added {
		o.log.warn(now, "the outbox keeps growing: output is slower than input, and input stops at limits.outbox",
			zap.Int("messages", waiting), zap.Int64("bytes", o.bytes), zap.Int64("limit", limit))
	}
}

func (o *outboxes) allowInput() bool { return !o.paused || (o.waitsForInput() && !o.overdrawn()) }

func (o *outboxes) waitsForInput() bool {
	_, bytes := o.total(o.returning)
	return bytes >= o.limits.Outbox/2 && o.echoes.Starved()
}

func (o *outboxes) overdrawn() bool { return o.bytes >= o.ceiling && o.overdraft > o.limits.Outbox/4 }

// charge takes each incoming message. Weir's own output is free: it is finite, and the broker would drop it.
func (o *outboxes) charge(m *message.Message) {
	if !o.paused {
		return
	}
	if o.ceiling == 0 {
		o.ceiling = o.bytes + o.limits.Outbox
	}
	if o.bytes >= o.ceiling && !o.echoes.Awaits(m) {
		o.overdraft += store.SizeInOutbox(m)
	}
}

// allowTimers says no only far past the limit. Closing a window just moves bytes from the
// steps to the outbox, so it takes copies to get there.
func (o *outboxes) allowTimers() bool {
	return o.bytes <= 2*(o.limits.Outbox+o.limits.Held) || o.echoes.Starved()
}

// lift ends all pauses, for a stop.
func (o *outboxes) lift() { o.limits.Outbox, o.paused = 1<<60, false }

// copyReturning returns the waiting output that may come back to Weir. No publisher may be running.
func (o *outboxes) copyReturning() (all []message.Outgoing) {
	o.store.Release()
	for _, d := range o.returning {
		for _, lane := range d {
			outbox := o.store.Outbox(lane)
			count, _ := outbox.Size()
			messages := make([]message.Outgoing, count)
			all = append(all, messages[:outbox.Peek(0, messages)]...)
		}
	}
	return all
}
