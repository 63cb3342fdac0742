package daemon

import (
	"time"

	"go.uber.org/zap"

	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
)

// growthPeriod is how long output must have waited before a larger outbox counts as growing.
const growthPeriod = 5 * time.Second

// pressure keeps the outboxes within limits.outbox by stopping input. The inbox
// then fills, the connection is no longer read, and the broker queues what it can.
type pressure struct {
	// bytes is the size of the outboxes at the start of the turn, plus what it has added.
	bytes int64
	// added counts the messages ever queued.
	added int

	paused bool
	pauses uint64
	// During a pause, input is taken for the sake of chained pipelines until bytes is at
	// ceiling. Past that, overdraft sums the input from other publishers, and ends it.
	// Weir's own output is never charged: it is finite, and the broker would drop it.
	ceiling, overdraft int64

	sample outboxSample
}

type outboxSample struct {
	at             clock.Steady
	added, waiting int
}

func (p *pressure) count(bytes int64) {
	p.added++
	p.bytes += bytes
}

func (d *daemon) waitingOutput() int {
	broker, _ := d.store.Outbox(store.Broker).Size()
	output, _ := d.store.Outbox(store.Output).Size()
	return broker + output
}

// watchOutbox starts each turn.
func (d *daemon) watchOutbox(now clock.Steady) {
	p, limit := &d.pressure, d.config.Limits.Outbox
	p.bytes = d.store.OutboxBytes()
	if p.paused && p.bytes <= limit-limit/5 && p.bytes < limit {
		p.paused = false
		d.notices.info(d.log, now, notice{text: "the outbox has room again; input goes on"})
	}
	if now.Sub(p.sample.at) < growthPeriod {
		return
	}
	last, waiting := p.sample, d.waitingOutput()
	p.sample = outboxSample{now, p.added, waiting}
	if last.waiting > 0 && waiting > last.waiting && waiting > p.added-last.added {
		d.notices.warn(d.log, now, notice{text: "the outbox keeps growing: output is slower than input, and input stops at limits.outbox"},
			zap.Int("messages", waiting), zap.Int64("bytes", p.bytes), zap.Int64("limit", limit))
	}
}

func (d *daemon) mayTakeInput() bool {
	p, limit := &d.pressure, d.config.Limits.Outbox
	if !p.paused && p.bytes >= limit {
		p.paused, p.ceiling, p.overdraft = true, p.bytes+limit, 0
		p.pauses++
		d.notices.warn(d.log, d.clock.Steady(), notice{text: "the outbox is at limits.outbox, so input has stopped; the broker queues what it can"},
			zap.Int64("bytes", p.bytes))
	}
	return d.saving.failure == nil && (!p.paused || d.outboxNeedsInput())
}

// outboxNeedsInput breaks a deadlock: output that feeds another pipeline waits for
// Weir's own intake, which a full outbox has stopped.
func (d *daemon) outboxNeedsInput() bool {
	p, limit, echoes := &d.pressure, d.config.Limits.Outbox, d.inbox.Echoes()
	if _, bytes := d.store.Outbox(store.Broker).Size(); bytes < limit/2 || !echoes.Starved() {
		return false
	}
	if p.bytes < p.ceiling || p.overdraft <= limit/4 {
		return true
	}
	echoes.GiveUp()
	return false
}

func (d *daemon) chargeOverdraft(in *mqttio.Delivery) {
	if p := &d.pressure; p.paused && p.bytes >= p.ceiling && !d.inbox.Echoes().Awaits(&in.Message) {
		p.overdraft += store.SizeInOutbox(&in.Message)
	}
}

// outboxOverflows stops timers too. Closing a window only moves bytes from the
// steps to the outbox, so it takes copies to get this far.
func (d *daemon) outboxOverflows() bool {
	limits := &d.config.Limits
	return d.pressure.bytes > 2*(limits.Outbox+limits.Held) && !d.inbox.Echoes().Starved()
}
