package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"weir/internal/daemon/admin"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
)

const (
	// statusPatience is how long a request waits for a loop that waits for the disk.
	statusPatience = 100 * time.Millisecond
	// stalledAfter is how long the disk may take before the daemon is not ready.
	stalledAfter = 2 * time.Second
	// refusingAfter is how long a broker may take nothing of what it is offered before the daemon is not ready.
	refusingAfter = 30 * time.Second
)

// Status returns a copy of the present state.
func (d *Loop) Status() *admin.Status {
	s := &admin.Status{
		Version: d.world.Version, Started: d.started, Loaded: d.loaded, ReloadFailed: d.reloadFailed,
		Pipelines: d.engine.Stats(), Specs: d.config.Pipelines, Limits: d.config.Limits,
		Faults: d.troubles.listFaults(), Warnings: slices.Clone(d.troubles.damage),
		HeldBytes: d.engine.HeldBytes(), StateBytes: d.store.Size(), DiskErrors: d.saver.failures, Damaged: d.troubles.damaged,
	}
	stranded := d.outboxes.stranded()
	if stranded > 0 {
		s.Warnings = append(s.Warnings, strandedWarning(stranded))
	}
	now := d.Now()
	d.spending.describe(now, s)
	if obstacle := d.saver.obstacle(); obstacle != nil {
		notReady(s, "cannot write the state: "+obstacle.Error(), now.Sub(d.saver.failingSince))
	}
	for _, side := range d.brokers.sides {
		side.describeInput(now, s)
	}
	for _, side := range d.brokers.sides {
		connections := side.Status(now)
		if side == d.brokers.source || stranded > 0 || d.config.OutputBroker != nil {
			side.describeOutbox(now, s, connections)
		}
		for _, c := range connections {
			s.Connections, s.Warnings = append(s.Connections, c), append(s.Warnings, c.Warnings...)
			if c.Problem != "" && !c.OutOfBudget {
				notReady(s, c.Role+" on "+c.Broker+": "+c.Problem, c.For)
			}
		}
	}
	for _, side := range d.brokers.sides {
		if h := &side.handover; h.holding {
			notReady(s, "input waits while Weir drains the session of its former client id", now.Sub(h.since))
		}
	}
	return s
}

// notReady keeps the first reason that it is given.
func notReady(s *admin.Status, reason string, lasting time.Duration) {
	if s.NotReady == "" {
		s.NotReady, s.NotReadyFor = reason, lasting
	}
}

// describeInput adds the side's share to the figures of input, and says if that has stopped.
func (s *side) describeInput(now clock.Steady, status *admin.Status) {
	p := &s.pressure
	status.InputBytes += int64(s.Inbox.WaitingBytes())
	status.Skipped, status.Suspected, status.Shed = status.Skipped+s.Inbox.Skipped, status.Suspected+s.Inbox.Suspected, status.Shed+s.Inbox.Shed
	status.Paused, status.Pauses = status.Paused || (p.full && p.state() != feeding), status.Pauses+p.pauses
	switch {
	case p.state() == feeding:
		notReady(status, "the outbox is at limits.outbox; input goes on only so that chained pipelines can drain it", now.Sub(p.fullSince))
	case p.full && s.name == message.OutputBroker:
		notReady(status, "commands have stopped, because the outbox of broker is at limits.outbox", now.Sub(p.fullSince))
	case p.full:
		notReady(status, "input has stopped, because the outbox is at limits.outbox", now.Sub(p.fullSince))
	}
}

// describeOutbox adds the side's outbox to the status, and what is wrong with it.
func (s *side) describeOutbox(now clock.Steady, status *admin.Status, connections []mqttio.Status) {
	o, refusal := admin.Outbox{Broker: s.name.String()}, s.Sender.Refusal()
	o.Messages, o.Bytes = s.size()
	for _, lane := range s.outboxes {
		topics, _ := lane.ParkedSize()
		o.ParkedTopics, o.Oldest = o.ParkedTopics+topics, max(o.Oldest, now.Sub(min(now, lane.WaitingSince())))
	}
	// A broker that closes on each message is down most of the time, but that is not what is wrong with it.
	isReachable := now.Sub(refusal.ClosedAt) < refusingAfter || !slices.ContainsFunc(connections, func(c mqttio.Status) bool { return !c.Connected })
	refusesAll := o.Messages > 0 && refusal.TotalSince != 0 && isReachable
	if refusesAll || o.ParkedTopics > 0 {
		const untried = "it did not take them before the last start"
		o.Reason, o.Label = cmp.Or(refusal.Reason, untried), cmp.Or(refusal.Label, untried)
	}
	status.Outboxes = append(status.Outboxes, o)
	switch lasting, age := now.Sub(refusal.TotalSince), o.Oldest.Truncate(time.Second); {
	case refusesAll && lasting >= refusingAfter:
		notReady(status, fmt.Sprintf("%s has taken nothing, and output waits: %s", s.name, o.Reason), lasting)
	case refusesAll:
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s takes no output for now, and the oldest has waited %v: %s", s.name, age, o.Reason))
	case o.ParkedTopics > 0:
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s does not take some topics (%d) for now, and the oldest message has waited %v: %s; the log names them",
			s.name, o.ParkedTopics, age, o.Reason))
	}
}

func strandedWarning(messages int) string {
	return fmt.Sprintf("%d messages wait for output_broker, which is not configured; they are kept, and go nowhere else, until it is again", messages)
}

// board gives the status to other goroutines: from the loop or, while that waits for the disk, as it last was.
type board struct {
	requests chan chan<- *admin.Status
	latest   atomic.Pointer[admin.Status]
	disk     *diskWatch
}

func newBoard(disk *diskWatch) *board {
	return &board{requests: make(chan chan<- *admin.Status), disk: disk}
}

func (b *board) pin(s *admin.Status) { b.latest.Store(s) }

func (b *board) status(ctx context.Context) (*admin.Status, error) {
	requests, reply := b.requests, make(chan *admin.Status, 1)
	patience := time.NewTicker(statusPatience)
	defer patience.Stop()
	for {
		select {
		case requests <- reply:
			requests = nil
		case s := <-reply:
			b.pin(s)
			return s, nil
		case <-patience.C:
			if busy := b.disk.busyFor(); busy >= statusPatience {
				return whileWaiting(*b.latest.Load(), busy), nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func whileWaiting(last admin.Status, diskBusy time.Duration) *admin.Status {
	if diskBusy >= stalledAfter {
		last.NotReady, last.NotReadyFor = fmt.Sprintf("the disk has not answered for %v", diskBusy.Truncate(time.Second)), diskBusy
	}
	return &last
}

// diskWatch tells other goroutines how long the loop has been waiting for the disk.
type diskWatch struct{ entered atomic.Int64 }

var processStart = time.Now()

func (w *diskWatch) enter() { w.entered.Store(int64(time.Since(processStart))) }
func (w *diskWatch) leave() { w.entered.Store(0) }

// busyFor returns zero if the loop is elsewhere.
func (w *diskWatch) busyFor() time.Duration {
	if entered := w.entered.Load(); entered != 0 {
		return time.Since(processStart) - time.Duration(entered)
	}
	return 0
}
