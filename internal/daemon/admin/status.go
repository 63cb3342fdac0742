// Package admin serves the daemon's metrics, health checks and status page. All is
// read-only, and nothing shown holds a payload, a key or a secret.
package admin

import (
	"context"
	"time"

	"weir/budget"
	"weir/config"
	"weir/mqttio"
	"weir/processor"
)

// Source returns the daemon's status, or fails if ctx ends first.
type Source func(ctx context.Context) (*Status, error)

// Status is a copy of the daemon's state at one moment.
type Status struct {
	Version string
	Started time.Time
	// NotReady is empty when the daemon is connected, subscribed and taking input, and no broker refuses all output.
	NotReady string
	// NotReadyFor is how long that reason has held.
	NotReadyFor time.Duration
	Connections []mqttio.Status
	// Warnings are sentences about lasting troubles, which may leave the daemon ready.
	Warnings []string
	// Faults holds the latest error of each pipeline and cause.
	Faults []Fault
	// Pipelines and Specs are in the same order.
	Pipelines []processor.Stats
	Specs     []processor.Spec
	Outboxes  []Outbox
	Limits    config.Limits
	// Budget is nil without one.
	Budget *Budget

	// InputBytes is the memory of the messages that have arrived and are not yet taken.
	HeldBytes, InputBytes, StateBytes int64
	// Paused says that input has stopped at limits.outbox; Pauses counts such stops.
	Paused bool
	Pauses uint64
	// DiskErrors counts the failed attempts to write the state, and Damaged the damaged files found in it.
	DiskErrors, Damaged uint64
	// Skipped counts the certain copies that were skipped, Suspected the likely ones that were taken,
	// and Shed the QoS 0 messages that found no room while input was paused.
	Skipped, Suspected, Shed uint64

	ReloadFailed bool
	// Loaded is when the configuration in force was loaded.
	Loaded time.Time
}

// Budget is the present period of output_broker's.
type Budget struct {
	budget.Period
	Unit  budget.Unit
	Scale float64
	// Left is the time until the period ends.
	Left         time.Duration
	ForeseesStop bool
}

// Fault is a message that was an error.
type Fault struct {
	Pipeline string
	// Cause is the label in the pipeline's counters. Text names the field, and may be empty.
	Cause, Text string
	Last        time.Time
}

// Outbox is the size of one broker's outbox.
type Outbox struct {
	Broker   string
	Messages int
	Bytes    int64
	// Oldest is how long the oldest message has waited.
	Oldest time.Duration
	// ParkedTopics counts the topics that wait while others go on.
	ParkedTopics int
	// Reason is set while the broker does not take some or all output, and says how. Label is that without the broker's own words.
	Reason, Label string
}
