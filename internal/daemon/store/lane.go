package store

// Lane names an outbox. Each broker has two, so that urgent messages can overtake a backlog, and broker a
// third, so that commands wait for no other output.
type Lane uint8

// The lanes. Their numbers are stored.
const (
	Broker Lane = iota
	Output
	BrokerUrgent
	OutputUrgent
	Commands

	// Format 2 had no lane for commands.
	laneCount, format2Lanes = 5, 4
)

// Lanes lists them all.
var Lanes = [laneCount]Lane{Broker, Output, BrokerUrgent, OutputUrgent, Commands}

// String returns the name that the lane's files have.
func (l Lane) String() string {
	return [laneCount]string{"broker", "output_broker", "broker_urgent", "output_broker_urgent", "broker_commands"}[l]
}
