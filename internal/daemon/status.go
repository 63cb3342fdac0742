package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"weir/internal/daemon/admin"
)

const (
	// statusPatience is how long a request waits for a loop that waits for the disk.
	statusPatience = 100 * time.Millisecond
	// stalledAfter is how long the disk may take before the daemon is not ready.
	stalledAfter = 2 * time.Second
)

// snapshot is the loop's part of the status. The clients tell their own.
type snapshot struct {
	admin.Status
	clients []*client
}

func (d *daemon) snapshot() *snapshot {
	s := &snapshot{clients: d.brokers.clients, Status: admin.Status{
		Version: d.options.Version, Started: d.started, Loaded: d.loaded, ReloadFailed: d.reloadFailed,
		Pipelines: d.engine.Stats(), Specs: d.config.Pipelines, Limits: d.config.Limits,
		Faults: d.troubles.listFaults(), Warnings: slices.Clone(d.troubles.damage),
		HeldBytes: d.engine.HeldBytes(), StateBytes: d.store.Size(),
		Paused: d.outboxes.paused, Pauses: d.outboxes.pauses,
		DiskErrors: d.saver.failures, Damaged: d.troubles.damaged,
		Repeats: d.inbox.Repeats.Load(), Shed: d.inbox.Shed.Load(),
	}}
	addOutbox := func(name string, to destination) {
		messages, bytes := to.size(d.store)
		s.Outboxes = append(s.Outboxes, admin.Outbox{Broker: name, Messages: messages, Bytes: bytes})
	}
	addOutbox("broker", toBroker)
	stranded := d.outboxes.stranded()
	if stranded > 0 {
		s.Warnings = append(s.Warnings, strandedWarning(stranded))
	}
	if stranded > 0 || d.config.OutputBroker != nil {
		addOutbox("output_broker", toUplink)
	}
	switch {
	case d.saver.failure != nil:
		s.NotReady = "cannot write the state: " + d.saver.failure.Error()
	case d.outboxes.paused:
		s.NotReady = "input has stopped, because the outbox is at limits.outbox"
	}
	return s
}

func strandedWarning(messages int) string {
	return fmt.Sprintf("%d messages wait for output_broker, which is not configured; they are kept, and go nowhere else, until it is again", messages)
}

// board gives the status to other goroutines: from the loop or, while that waits for the disk, as it last was.
type board struct {
	requests chan chan<- *snapshot
	latest   atomic.Pointer[snapshot]
	disk     *diskWatch
}

func newBoard(disk *diskWatch) *board {
	return &board{requests: make(chan chan<- *snapshot), disk: disk}
}

func (b *board) pin(s *snapshot) { b.latest.Store(s) }

func (b *board) status(ctx context.Context) (*admin.Status, error) {
	requests, reply := b.requests, make(chan *snapshot, 1)
	patience := time.NewTicker(statusPatience)
	defer patience.Stop()
	for {
		select {
		case requests <- reply:
			requests = nil
		case s := <-reply:
			b.pin(s)
			return s.complete(0), nil
		case <-patience.C:
			if busy := b.disk.busyFor(); busy >= statusPatience {
				return b.latest.Load().complete(busy), nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *snapshot) complete(diskBusy time.Duration) *admin.Status {
	status := s.Status
	status.Connections, status.Warnings = connections(s.clients), slices.Clip(status.Warnings)
	for _, c := range status.Connections {
		status.Warnings = append(status.Warnings, c.Warnings...)
	}
	switch {
	case diskBusy >= stalledAfter:
		status.NotReady = fmt.Sprintf("the disk has not answered for %v", diskBusy.Truncate(time.Second))
	case status.NotReady == "":
		status.NotReady = connectionProblem(status.Connections)
	}
	return &status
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
