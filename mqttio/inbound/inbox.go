// Package inbound holds the rules for a broker's messages: what waits to be taken, when to
// acknowledge, and what is or may be a second copy. It has no clock and does no I/O.
package inbound

import (
	"cmp"
	"slices"
	"strings"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

// DefaultMemory is what a paused inbox keeps of input at QoS 0, and again of input above it.
const DefaultMemory = 8 << 20

// overhead is what a waiting message costs in memory beside its bytes.
const overhead = 64

// Inbox carries the messages of one connection after another to a taker, who:
//
//  1. takes them with Take, and stores their effects together with Suspects;
//  2. calls Acknowledge once those are safe, by AcknowledgeBy at the latest.
//
// A message that has arrived is taken even if its connection has ended, since nobody can be sure
// that it will come again. Only a certain copy is skipped.
type Inbox struct {
	Suspects Suspects
	// Skipped counts the certain copies, Suspected the likely ones, and Shed the QoS 0 messages for which there was no room.
	Skipped, Suspected, Shed uint64

	memory int
	// successor is set in the inbox of a former session.
	successor *Inbox
	// waiting[next:] is yet to be taken. Its cost in memory is qos0Bytes and qos1Bytes.
	waiting              []delivery
	next                 int
	qos0Bytes, qos1Bytes int
	waitingSince         clock.Steady
	// lastTaken is the connection of the last message that was taken, and sessionSince the first of the present session.
	lastTaken, sessionSince int
	paused, brief, closed   bool

	connection
}

// connection is what holds for one connection only.
type connection struct {
	number       int
	keepsSession bool
	// passingOver says that QoS 1 input is left with the broker, until the next connection.
	passingOver bool
	// untaken is this connection's share of waiting above QoS 0, and owed what is taken and not acknowledged.
	untaken  load
	owed     []delivery
	acks     ackPolicy
	catchUp  catchUp
	overflow overflow
	early    early
}

type delivery struct {
	message.Incoming
	id  uint16
	dup bool
	// overlapped says that it may also come by another subscription.
	overlapped bool
	// held says that it has had to wait, as for the messages of a former session.
	held       bool
	connection int
}

// New returns an inbox that keeps so many bytes while it is paused.
func New(memory int) *Inbox { return &Inbox{memory: memory} }

// Former returns an inbox for the session that this one's has replaced. What comes there may come here too.
func (in *Inbox) Former() *Inbox { return &Inbox{memory: in.memory, successor: in} }

// SetAckBatch sets the number of messages, and of KiB, at which acknowledgements no longer wait.
func (in *Inbox) SetAckBatch(batch int) { in.acks.batch = batch }

// SetPaused says whether the taker has stopped for now. Reading goes on, since the answers to
// Weir's output, and to its pings, come behind more input.
// A brief pause is sure to end soon, so that sparing copies is not worth a further connection.
func (in *Inbox) SetPaused(paused, brief bool) {
	in.paused, in.brief = paused || brief, brief && !paused
	in.catchUp.behind = in.catchUp.behind || (in.paused && in.qos1Bytes > 0)
}

// Close drops all that arrives from now on. It is for the end of a session that the broker does not keep.
func (in *Inbox) Close() { in.closed = true }

// Connect starts a connection. KeepsSession says that the broker sends again what is not acknowledged.
func (in *Inbox) Connect(keepsSession, sessionPresent bool) {
	in.Disconnect()
	if !sessionPresent {
		in.sessionSince = in.number
	}
	// What still waits is about to come again. It would otherwise pile up with each connection.
	in.keepsSession, in.passingOver = keepsSession, keepsSession && sessionPresent && in.paused && !in.brief && in.qos1Bytes > 0
}

// Disconnect ends the connection.
func (in *Inbox) Disconnect() {
	in.releaseEarly(len(in.early.waiting))
	in.connection = connection{number: in.number + 1, acks: newAckPolicy(in.acks.batch)}
}

// PassOver leaves all further QoS 1 input with the broker, if that keeps it.
func (in *Inbox) PassOver() { in.passingOver = in.keepsSession }

// Overlap says how a message may come twice just now.
type Overlap struct {
	// Peeking says that Weir has a second subscription at QoS 0, and Peeked that this matches.
	Peeking, Peeked bool
	// Replaced says that two subscriptions at any QoS match.
	Replaced bool
}

// Receive takes a Publish.
func (in *Inbox) Receive(now clock.Steady, p *packet.Packet, overlap Overlap) {
	d := delivery{p.Incoming, p.ID, p.Dup, ((overlap.Peeked && p.QoS == 0) || overlap.Replaced) && !p.Retained, in.paused, in.number}
	d.Arrived, d.MayBeBacklog = now, in.keepsSession && in.catchUp.mayBeBacklog(&d)
	if d.QoS == 0 {
		in.overflow.arriveQoS0(now, in.catchUp.pinged != 0)
	} else if !d.dup {
		in.overflow.arriveQoS1(now, d.id)
	}
	if in.closed || (d.QoS == 0 && !in.admitQoS0(&d)) || (d.QoS > 0 && !in.admitQoS1(now, &d)) {
		return
	}
	if !in.HasWaiting() {
		in.waitingSince = now
	}
	if in.paused || now > in.waitingSince { // it may stay a while, and its strings are part of a whole read
		d.Topic, d.Payload = strings.Clone(d.Topic), strings.Clone(d.Payload)
	}
	if in.next > len(in.waiting)/2 {
		in.waiting, in.next = slices.Delete(in.waiting, 0, in.next), 0
	}
	in.enqueue(now, &d, overlap.Peeking)
}

// Cue adds cues behind all that has arrived.
func (in *Inbox) Cue(cues []message.Incoming) {
	for _, cue := range cues {
		in.waiting = append(in.waiting, delivery{Incoming: cue, connection: in.number})
		in.qos0Bytes += cue.Size() + overhead
	}
}

func (in *Inbox) admitQoS0(d *delivery) bool {
	if in.paused && in.qos0Bytes >= in.memory {
		in.Shed++
		return false
	}
	in.qos0Bytes += d.Size() + overhead
	return true
}

func (in *Inbox) admitQoS1(now clock.Steady, d *delivery) bool {
	if in.paused && in.qos1Bytes >= in.memory {
		in.PassOver()
	}
	if in.passingOver {
		return false
	}
	if d.dup && (slices.ContainsFunc(in.owed, d.repeats) || slices.ContainsFunc(in.waiting[in.next:], d.repeats)) {
		in.Skipped++ // one acknowledgement answers both
		return false
	}
	size := d.Size()
	in.qos1Bytes += size + overhead
	in.untaken = in.untaken.with(size)
	in.acks.arrive(now, size, d.dup)
	in.catchUp.arrive(size, d.dup)
	return true
}

func (d *delivery) repeats(open delivery) bool {
	return open.id == d.id && open.connection == d.connection && open.Topic == d.Topic && open.Payload == d.Payload
}

// WantsInput reports whether to read on. AwaitsAnswer says that something that Weir needs can only be reached so.
func (in *Inbox) WantsInput(awaitsAnswer bool) bool {
	if in.paused {
		return in.keepsSession || awaitsAnswer || in.qos1Bytes < in.memory
	}
	return in.qos0Bytes+in.qos1Bytes < in.memory/4
}

// ResendBy returns when to reconnect, so that the broker sends again what Weir has passed over or a flood has swallowed.
func (in *Inbox) ResendBy() clock.Steady {
	if in.passingOver && !in.paused && in.qos1Bytes == 0 {
		return 0
	}
	return in.overflowedBy()
}

// Room returns how many more messages, and bytes, may gather in the socket before it is read.
func (in *Inbox) Room() (messages, bytes int) {
	room := in.acks.room()
	return room.messages, room.bytes
}

// HasWaiting reports whether Take has a message.
func (in *Inbox) HasWaiting() bool { return in.next < len(in.waiting) }

// Connection numbers the present connection, or the time between two.
func (in *Inbox) Connection() int { return in.number }

// HasWaitingUpTo reports whether Take has a message from that connection or an earlier one.
func (in *Inbox) HasWaitingUpTo(connection int) bool {
	return in.HasWaiting() && in.waiting[in.next].connection <= connection
}

// WaitingBytes returns the memory that untaken messages take.
func (in *Inbox) WaitingBytes() int { return in.qos0Bytes + in.qos1Bytes }

// Take returns the next message, if there is one. Its strings may be parts of a much larger one.
func (in *Inbox) Take() (message.Incoming, bool) {
	if !in.HasWaiting() {
		return message.Incoming{}, false
	}
	d := in.waiting[in.next]
	in.waiting[in.next] = delivery{}
	in.next++
	in.suspect(&d)
	size := d.Size()
	if d.QoS == 0 {
		in.qos0Bytes -= size + overhead
		return d.Incoming, true
	}
	in.qos1Bytes -= size + overhead
	if d.connection == in.number {
		in.untaken = load{in.untaken.messages - 1, in.untaken.bytes - size}
		in.owed = append(in.owed, d)
		in.catchUp.resendsOver = in.catchUp.resendsOver || !d.dup
	}
	return d.Incoming, true
}

// suspect sets the suspicion. A former session's messages are judged by the evidence of the present one.
func (in *Inbox) suspect(d *delivery) {
	owner := cmp.Or(in.successor, in)
	if d.connection != in.lastTaken {
		in.lastTaken = d.connection
		owner.Suspects.beginConnection()
	}
	switch {
	case d.Cue != message.NoCue && d.QoS == 0: // all that is acknowledged has a receipt
	case in.successor != nil:
		d.Suspicion = owner.Suspects.judgeOverlapped(Hash(&d.Message), d)
	default:
		d.Suspicion = in.Suspects.judge(d)
	}
	if d.Suspicion == message.LikelyCopy {
		owner.Suspected++
	}
}

// Owes reports whether anything is taken and not yet acknowledged.
func (in *Inbox) Owes() bool { return len(in.owed) > 0 }

// Settled reports whether all is acknowledged that can be for now.
func (in *Inbox) Settled() bool { return !in.Owes() && (in.paused || in.untaken.messages == 0) }

// DropWhatComesAgain gives up the untaken messages that the broker still has. It is for the end of the last connection.
func (in *Inbox) DropWhatComesAgain() {
	in.waiting, in.next = slices.DeleteFunc(in.waiting[in.next:], func(d delivery) bool {
		return (d.QoS > 0 && d.connection >= in.sessionSince) || d.Cue.EndsAbsence() // what a cue vouches for may be dropped
	}), 0
	if !slices.ContainsFunc(in.waiting, func(d delivery) bool { return d.Cue == message.NoCue }) {
		in.waiting = nil
	}
}

// AcknowledgeBy returns when Acknowledge is due.
func (in *Inbox) AcknowledgeBy() clock.Steady {
	if !in.Owes() {
		return clock.Never
	}
	return in.acks.due()
}

// Acknowledge appends the answers to all that was taken.
func (in *Inbox) Acknowledge(now clock.Steady, out []packet.Packet) []packet.Packet {
	if !in.Owes() {
		return out
	}
	for i := range in.owed {
		answer := packet.Packet{Kind: packet.PublishAck, ID: in.owed[i].id}
		if in.owed[i].QoS == 2 { // from a broker that ignores the QoS of the subscription
			answer.Kind = packet.Received
		}
		out = append(out, answer)
	}
	in.acks.acknowledge(now, in.untaken)
	clear(in.owed)
	in.owed = in.owed[:0]
	return out
}
