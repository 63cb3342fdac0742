package conn

import (
	"encoding/binary"
	"errors"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"weir/message"
)

// Ticket is the outcome of a publish. It may never be done.
type Ticket struct {
	Sent    time.Time
	done    atomic.Bool
	refusal *Refusal

	// awaits is the type of the packet that comes next from the broker.
	awaits   byte
	size     int
	position int64
}

// Done reports whether the broker has answered or, at QoS 0, the message is written.
func (t *Ticket) Done() bool { return t.done.Load() }

// Refusal is nil for a ticket that is done and accepted.
func (t *Ticket) Refusal() *Refusal { return t.refusal }

func (t *Ticket) finish(refusal *Refusal) *Ticket {
	t.refusal = refusal
	t.done.Store(true)
	return t
}

// handover passes a ticket from Publish to where paho writes its packet.
type handover struct {
	ticket atomic.Pointer[Ticket]
	taken  chan struct{}
}

// HasRoom reports whether the broker allows a publish beside those that await its answer.
func (c *Conn) HasRoom() bool {
	x := &c.exchanges
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.publishes[exactlyOnceID] == nil && len(x.publishes) < c.welcome.maxInFlight
}

// fixesID reports whether QoS 2 publishes go one at a time, with exactlyOnceID. MQTT 3.1.1
// needs that in any session: it does not tell the broker's limit on unfinished ones, and
// Mosquitto acknowledges and drops what exceeds it.
func (c *Conn) fixesID() bool { return c.options.Persistent || !c.options.Broker.MQTT5 }

// Publish queues m for the next Flush. HasRoom must have said yes.
func (c *Conn) Publish(m *message.Outgoing, now time.Time) *Ticket {
	t := &Ticket{Sent: now}
	if !utf8.ValidString(m.Topic) || strings.Contains(m.Topic, "\x00") {
		return t.finish(&Refusal{Code: topicInvalid, Detail: "MQTT needs a topic to be UTF-8, without NUL"})
	}
	c.handover.ticket.Store(t)
	err := c.protocol.publish(m)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return t.finish(refusal)
	}
	if err != nil {
		c.end(err)
	}
	select {
	case <-c.handover.taken:
		c.awaitAnswer()
	case <-c.Lost():
	}
	return t
}

// sendPublish takes the packet that paho made for Publish.
func (c *Conn) sendPublish(packet []byte) {
	x, qos := &c.exchanges, qosOf(packet[0])
	t := c.handover.ticket.Swap(nil)
	if t == nil || c.Err() != nil {
		return
	}
	defer signal(c.handover.taken)
	if qos == 0 {
		c.writer.add(packet, t)
		return
	}
	if qos == 2 && c.welcome.SessionPresent && !c.finishedEarlier {
		c.finishedEarlier = true
		c.writer.add(appendWithID(nil, typeRelease<<4|2, exactlyOnceID), nil)
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	id := x.newID()
	if t.awaits = typePublishAck; qos == 2 {
		if t.awaits = typeReceived; c.fixesID() {
			id = exactlyOnceID
		}
	}
	bodyAt, _, _ := measure(packet)
	topicLength := int(binary.BigEndian.Uint16(packet[bodyAt:]))
	binary.BigEndian.PutUint16(packet[bodyAt+2+topicLength:], id)
	x.publishes[id], t.size, t.position = t, len(packet), c.writer.add(packet, nil)
}

// takeAnswer ignores an answer that no publish waits for.
func (c *Conn) takeAnswer(p packet) {
	x, kind := &c.exchanges, p.first>>4
	id, refusal := decodeAnswer(p.body)
	x.mutex.Lock()
	t := x.publishes[id]
	awaited := t != nil && (t.awaits == kind || kind == typePublishAck) // a broker without QoS 2 may answer as at QoS 1
	halfway := kind == typeReceived && refusal == nil
	if awaited && !halfway {
		delete(x.publishes, id)
	}
	x.mutex.Unlock()
	if !awaited {
		return
	}
	c.watchdog.confirm(t.position)
	if halfway {
		t.awaits = typeComplete
		c.send(appendWithID(nil, typeRelease<<4|2, id))
		return
	}
	t.finish(refusal)
	signal(c.news)
}
