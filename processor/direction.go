package processor

import (
	"fmt"
	"slices"

	"weir/message"
)

// Direction says which broker a pipeline takes from, and which its output goes to.
type Direction uint8

// The directions. Default is Up where there is an output_broker, and else Local, so that
// a pipeline keeps its state when that key comes or goes.
const (
	Default Direction = iota
	Up
	Down
	Local
)

var directionNames = []string{"", "up", "down", "local"}

// String returns the word that a configuration has.
func (d Direction) String() string { return directionNames[d] }

// MarshalText implements encoding.TextMarshaler.
func (d Direction) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Direction) UnmarshalText(text []byte) error {
	at := slices.Index(directionNames, string(text))
	if at < 0 {
		return fmt.Errorf("%q is no direction", text)
	}
	*d = Direction(at)
	return nil
}

// Source returns the broker that the pipeline takes from, and reads its control topics on.
func (d Direction) Source() message.Side {
	if d == Down {
		return message.OutputBroker
	}
	return message.Broker
}

// Destination returns the broker that a kind of publication goes to. The direction may not be Default.
func (d Direction) Destination(kind Kind) message.Side {
	if d == Up && kind != PublishSide {
		return message.OutputBroker
	}
	return message.Broker
}

// Topology says how the two sides stand to each other.
type Topology struct {
	// HasOutputBroker says that there is one, and OneBroker that it is plainly the same as broker.
	HasOutputBroker, OneBroker bool
}

// Resolve returns what a direction means here, which is never Default.
func (t Topology) Resolve(d Direction) Direction {
	switch {
	case d != Default:
		return d
	case t.HasOutputBroker:
		return Up
	}
	return Local
}

// Reaches reports whether a pipeline's publication arrives where the pipelines of a side take from.
func (t Topology) Reaches(d Direction, kind Kind, side message.Side) bool {
	return t.OneBroker || t.Resolve(d).Destination(kind) == side
}
