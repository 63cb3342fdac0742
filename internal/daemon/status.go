package daemon

import (
	"context"

	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
)

// requestStatus may be called from any goroutine.
func (d *daemon) requestStatus(ctx context.Context) (*admin.Status, error) {
	reply := make(chan *admin.Status, 1)
	select {
	case d.statusRequests <- reply:
		return <-reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *daemon) status() *admin.Status {
	d.countRejected()
	status := &admin.Status{
		Version: d.options.Version, Started: d.started, Loaded: d.loaded, ReloadFailed: d.reloadFailed,
		NotReady: d.notReady(), Connections: d.connectionStates(),
		Pipelines: d.engine.Stats(), Specs: d.config.Pipelines, Limits: d.config.Limits,
		Outboxes:  []admin.Outbox{outboxStatus("broker", d.store.Outbox(store.Broker))},
		HeldBytes: d.engine.HeldBytes(), StateBytes: d.store.Size(),
		Paused: d.pressure.paused, Pauses: d.pressure.pauses, DiskErrors: d.saving.failures,
	}
	if d.config.OutputBroker != nil {
		status.Outboxes = append(status.Outboxes, outboxStatus("output_broker", d.store.Outbox(store.Output)))
	}
	return status
}

func outboxStatus(broker string, outbox *store.Outbox) admin.Outbox {
	messages, bytes := outbox.Size()
	return admin.Outbox{Broker: broker, Messages: messages, Bytes: bytes}
}

func (d *daemon) notReady() string {
	switch {
	case d.saving.failure != nil:
		return "cannot write the state: " + d.saving.failure.Error()
	case d.pressure.paused:
		return "input has stopped, because the outbox is at limits.outbox"
	}
	return d.connectionProblem()
}

func (d *daemon) connectionProblem() string {
	for _, c := range d.connectionStates() {
		if c.Problem != "" {
			return c.Role + " on " + c.Broker + ": " + c.Problem
		}
	}
	return ""
}

func (d *daemon) connectionStates() []admin.Connection {
	states := []admin.Connection{{Role: "subscriber", Status: d.subscriber.runner.Status()}}
	if d.publisher != nil {
		states = append(states, admin.Connection{Role: "publisher", Status: d.publisher.runner.Status()})
	}
	if d.uplink != nil {
		states = append(states, admin.Connection{Role: "output", Status: d.uplink.runner.Status()})
	}
	return states
}
