package daemon

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
)

// flow is a state of back-pressure. Output goes on in all of them.
type flow uint8

const (
	// flowing takes all input.
	flowing flow = iota
	// paused takes none, since an outbox that it feeds is at limits.outbox. The broker queues what it can.
	paused
	// feeding takes input although the outbox is full. What waits there feeds other pipelines, and can only
	// leave as fast as Weir takes it back, in one stream with everybody else's messages.
	feeding
	// overdrawn takes none again: everybody else's messages have added another limits.outbox while feeding.
	overdrawn
	// diskFailing takes none, since it could not be stored.
	diskFailing
	// ended takes none, since Weir is stopping and could no longer acknowledge it.
	ended
)

// pressure is the one owner of back-pressure on a side's input. It decides whether that is taken and whether the engine may work, and tells the echoes.
type pressure struct {
	echoes *echoes
	saver  *saver
	engine *processor.Engine
	log    *logger
	limit  int64
	// feeds are the sides whose outboxes this input adds to.
	feeds []*side

	// bytes is what waits in the fullest of those. From limits.outbox on the outbox is full, until a fifth of that is free.
	bytes     int64
	full      bool
	fullSince clock.Steady
	pauses    uint64
	// ceiling is the most that the steps may bring a full outbox to.
	ceiling int64
	// overdraft is what others' messages have added since it became full. Charging says that one of them is being processed.
	overdraft int64
	charging  bool
	hasEnded  bool
}

func (p *pressure) configure(limit int64, b *brokers, feeds [len(message.Sides)]bool) {
	p.limit, p.feeds = limit, nil
	for _, s := range b.sides {
		if feeds[s.name] {
			p.feeds = append(p.feeds, s)
		}
	}
}

func (p *pressure) state() flow {
	switch {
	case p.hasEnded:
		return ended
	case p.saver.obstacle() != nil:
		return diskFailing
	case !p.full:
		return flowing
	case p.overdraft > p.limit:
		return overdrawn
	case p.echoes.blocked:
		return feeding
	}
	return paused
}

func (p *pressure) takesInput() bool {
	state := p.state()
	return state == flowing || state == feeding
}

func (p *pressure) isBelowCeiling() bool { return !p.full || p.bytes <= p.ceiling }

// takeMessage comes before each message is processed, and endInput after the last of a turn.
// Weir's own output is not charged: it is finite, and the broker would drop it.
func (p *pressure) takeMessage(in *message.Incoming) {
	isEcho := p.echoes.hear(in)
	p.charging = p.full && !isEcho
}

func (p *pressure) endInput() { p.charging = false }

// add takes what each new publication counts against limits.outbox, and its side.
func (p *pressure) add(now clock.Steady, to *side, bytes int64) {
	if !slices.Contains(p.feeds, to) {
		return
	}
	p.bytes = max(p.bytes, to.bytes)
	if p.charging {
		p.overdraft += bytes
	}
	p.becomeFull(now)
}

func (p *pressure) becomeFull(now clock.Steady) {
	if p.full || p.bytes < p.limit {
		return
	}
	p.full, p.fullSince, p.overdraft = true, now, 0
	p.setCeiling()
	p.pauses++
	p.log.warn(now, "the outbox is at limits.outbox, so input has stopped; the broker queues what it can", zap.Int64("bytes", p.bytes))
}

// setCeiling also follows any input, since what that has added is no reason to stop the timers.
func (p *pressure) setCeiling() { p.ceiling = p.bytes + 2*p.engine.HeldBytes() }

// update follows each turn's output and acknowledgements, and returns what to ask of the side.
// Drained says that no output waits that could come back by it.
func (p *pressure) update(now clock.Steady, drained bool) mqttio.Demand {
	limit := p.limit
	p.bytes = 0
	for _, s := range p.feeds {
		p.bytes = max(p.bytes, s.bytes)
	}
	if p.full && p.bytes <= limit-limit/5 && p.bytes < limit {
		p.full = false
		p.log.info(now, "the outbox has room again; input goes on")
	}
	p.becomeFull(now)
	catchUpFrom := p.echoes.update(now, p.takesInput(), drained)
	return mqttio.Demand{Paused: !p.takesInput(), AcknowledgeAtOnce: p.echoes.blocked, CatchUpFrom: catchUpFrom}
}

// lift ends all pauses, for a stop.
func (p *pressure) lift() { p.limit, p.full = 1<<60, false }

// unblockGates keeps the messages that wait at a gate from filling the disk for good: the word that they wait for is input too.
func (d *Loop) unblockGates(now clock.Steady) {
	const patience = 10 * time.Second
	if d.saver.obstacle() != nil && now.Sub(d.saver.failingSince) >= patience && d.engine.PassWaiting() {
		d.log.warn(now, "the disk is full, so the messages that wait at a gate for its control topic pass")
	}
}

func (d *Loop) updatePressure(now clock.Steady) {
	var returning [len(message.Sides)]int64
	for _, s := range d.brokers.sides {
		_, s.bytes = s.size()
		returning[s.returnsTo.name] += s.bytes
	}
	for _, s := range d.brokers.sides {
		demand := s.pressure.update(now, returning[s.name] == 0)
		s.handover.maintain(now, demand.Paused, d.stop.phase != running)
		demand.Waiting = s.handover.holding
		if s == d.brokers.source {
			demand.CatchUpFrom = max(demand.CatchUpFrom, d.returns.catchUpFrom(now))
		} else {
			// A command is acknowledged as soon as it is stored, and must be told from those that the broker has kept.
			const onceAfterEachLogin = 1 // before any time that a new connection has
			demand.AcknowledgeAtOnce, demand.CatchUpFrom = true, max(demand.CatchUpFrom, onceAfterEachLogin)
		}
		s.SetDemand(demand)
	}
}

// allowsWork says whether timers may go off, and a large release go on. Closing a window just
// moves bytes from the steps to the outbox, so it takes copies to reach a ceiling.
func (d *Loop) allowsWork() bool {
	source, uplink := &d.brokers.source.pressure, &d.brokers.uplink.pressure
	hasRoom := source.isBelowCeiling() && uplink.isBelowCeiling()
	return (hasRoom || source.state() == feeding || uplink.state() == feeding) && !d.store.Backlogged()
}
