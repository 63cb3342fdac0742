package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"weir/internal/daemon/admin"
	"weir/mqttio"
)

const (
	// statusPatience is how long a request waits for a loop that waits for the disk.
	statusPatience = 100 * time.Millisecond
	// stalledAfter is how long the disk may take before the daemon is not ready.
	stalledAfter = 2 * time.Second
)

// Status returns a copy of the present state.
func (d *Loop) Status() *admin.Status {
	inbox := d.brokers.source.Inbox
	s := &admin.Status{
		Version: d.world.Version, Started: d.started, Loaded: d.loaded, ReloadFailed: d.reloadFailed,
		Pipelines: d.engine.Stats(), Specs: d.config.Pipelines, Limits: d.config.Limits,
		Faults: d.troubles.listFaults(), Warnings: slices.Clone(d.troubles.damage),
		HeldBytes: d.engine.HeldBytes(), InputBytes: int64(inbox.WaitingBytes()), StateBytes: d.store.Size(),
		Paused: d.pressure.full && d.pressure.state() != feeding, Pauses: d.pressure.pauses,
		DiskErrors: d.saver.failures, Damaged: d.troubles.damaged,
		Skipped: inbox.Skipped, Suspected: inbox.Suspected, Shed: inbox.Shed,
	}
	stranded := d.outboxes.stranded()
	if stranded > 0 {
		s.Warnings = append(s.Warnings, strandedWarning(stranded))
	}
	for _, side := range d.brokers.sides {
		s.Connections = append(s.Connections, side.Status()...)
		if side == d.brokers.source || stranded > 0 || d.config.OutputBroker != nil {
			messages, bytes := side.size()
			s.Outboxes = append(s.Outboxes, admin.Outbox{Broker: side.name, Messages: messages, Bytes: bytes})
		}
		if topics, messages := side.parked(); topics > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s does not take some topics for now; they wait, and the log says why (topics: %d, messages: %d)", side.name, topics, messages))
		}
	}
	for _, c := range s.Connections {
		s.Warnings = append(s.Warnings, c.Warnings...)
	}
	s.NotReady = d.whyNotReady(s.Connections)
	return s
}

func (d *Loop) whyNotReady(connections []mqttio.Status) string {
	switch {
	case d.saver.failure != nil:
		return "cannot write the state: " + d.saver.failure.Error()
	case d.pressure.state() == feeding:
		return "the outbox is at limits.outbox; input goes on only so that chained pipelines can drain it"
	case d.pressure.full:
		return "input has stopped, because the outbox is at limits.outbox"
	}
	for _, c := range connections {
		if c.Problem != "" {
			return c.Role + " on " + c.Broker + ": " + c.Problem
		}
	}
	return ""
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
		last.NotReady = fmt.Sprintf("the disk has not answered for %v", diskBusy.Truncate(time.Second))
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
