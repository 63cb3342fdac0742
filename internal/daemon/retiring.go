package daemon

import (
	"maps"
	"slices"
	"time"

	"weir/internal/daemon/store"
	"weir/message/clock"
)

// routingTime is how long a broker may need to queue a message for Weir, after it has acknowledged it.
const routingTime = time.Second

// returns finds out when the output of retiring pipelines has come back, so that those which it feeds can retire too.
type returns struct {
	// filters are the ones that are subscribed to for those.
	filters []string
	// ends has the number behind that output, for each outbox in which some still waits. It is nil while nothing is awaited.
	ends map[*store.Outbox]uint64
	// queuedBy is when the broker has queued all of it, or zero.
	queuedBy clock.Steady
}

// catchUpFrom is as in mqttio.Demand.
func (r *returns) catchUpFrom(now clock.Steady) clock.Steady {
	if now < r.queuedBy {
		return 0
	}
	return r.queuedBy
}

func (r *returns) deadline(now clock.Steady) clock.Steady {
	if now < r.queuedBy {
		return r.queuedBy
	}
	return clock.Never
}

// followRetiring follows each turn's input and output.
func (d *Loop) followRetiring(now clock.Instant) {
	r, inbox := &d.returns, d.brokers.source.Inbox
	if d.engine.Busy() || d.stop.phase != running {
		return
	}
	if r.ends == nil && d.engine.AwaitReturns() {
		r.ends = map[*store.Outbox]uint64{}
		for _, side := range d.brokers.sides {
			for _, outbox := range side.outboxes {
				if side.returnsTo == d.brokers.source {
					r.ends[outbox] = outbox.End()
				}
			}
		}
	}
	maps.DeleteFunc(r.ends, func(outbox *store.Outbox, end uint64) bool { return outbox.Oldest() >= end })
	switch {
	case r.ends == nil || len(r.ends) > 0:
	case r.queuedBy == 0:
		r.queuedBy = d.Now().Add(routingTime)
	case inbox.CaughtUp() >= r.queuedBy && !inbox.HasWaiting():
		d.engine.Returned()
		r.ends, r.queuedBy = nil, 0
	}
	wasForUplink := d.outboxes.retiringOutput != d.outboxes.output
	if (wasForUplink && !d.engine.IsRetiring()) || (len(r.filters) > 0 && !slices.Equal(r.filters, d.engine.FedFilters())) {
		d.configureBrokers(now, d.config)
	}
}
