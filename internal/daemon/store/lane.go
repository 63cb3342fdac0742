package store

// Lane names an outbox. Each broker has two, so that urgent messages can overtake a backlog.
type Lane uint8

// The lanes. Their numbers are stored.
const (
	Broker Lane = iota
	Output
	BrokerUrgent
	OutputUrgent

	laneCount = 4
)

// Lanes lists them all.
var Lanes = [laneCount]Lane{Broker, Output, BrokerUrgent, OutputUrgent}

// String returns the name that the lane's files have.
func (l Lane) String() string {
	return [laneCount]string{"broker", "output_broker", "broker_urgent", "output_broker_urgent"}[l]
}
