package conn

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"weir/message"
)

// exactlyOnceID is the id of every QoS 2 publish in a persistent session. The broker
// remembers an unfinished one from an earlier connection, and would drop a new message with
// its id as a duplicate. With only one id in use, one PUBREL finishes whatever is left.
const exactlyOnceID = math.MaxUint16

// Ticket is the outcome of a publish. It may never be done.
type Ticket struct {
	Sent    time.Time
	done    atomic.Bool
	refusal *Refusal

	pahoID uint16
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

// tickets holds the publishes that await an answer.
type tickets struct {
	// next is the ticket for the packet that paho is to write, and written signals that it has.
	next    atomic.Pointer[Ticket]
	written chan struct{}
	// mayBeUnfinished says that the session may hold a QoS 2 publish of an earlier connection.
	mayBeUnfinished bool

	mutex sync.Mutex
	byID  map[uint16]*Ticket
}

func (ts *tickets) init() {
	ts.written, ts.byID, ts.mayBeUnfinished = make(chan struct{}, 1), map[uint16]*Ticket{}, true
}

func (ts *tickets) open() int {
	ts.mutex.Lock()
	defer ts.mutex.Unlock()
	return len(ts.byID)
}

func (ts *tickets) has(id uint16) bool {
	ts.mutex.Lock()
	defer ts.mutex.Unlock()
	return ts.byID[id] != nil
}

// firstAfter returns the earliest open ticket past that position, or nil.
func (ts *tickets) firstAfter(position int64) (first *Ticket) {
	ts.mutex.Lock()
	defer ts.mutex.Unlock()
	for _, t := range ts.byID {
		if t.position > position && (first == nil || t.position < first.position) {
			first = t
		}
	}
	return first
}

// HasRoom reports whether the broker allows a publish at that QoS beside those that await its answer.
func (c *Conn) HasRoom(qos byte) bool {
	ts := &c.tickets
	ts.mutex.Lock()
	defer ts.mutex.Unlock()
	switch {
	case c.fixesID() && ts.byID[exactlyOnceID] != nil:
		return false
	case c.fixesID() && qos == 2:
		return len(ts.byID) == 0
	}
	return len(ts.byID) < c.welcome.maxInFlight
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
	c.tickets.next.Store(t)
	err := c.protocol.publish(m)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return t.finish(refusal)
	}
	if err != nil {
		c.end(err)
	}
	select {
	case <-c.tickets.written:
		signal(c.asked)
	case <-c.Lost():
	}
	return t
}

// sendPublish takes the packet that paho made for Publish.
func (c *Conn) sendPublish(packet []byte) {
	ts, qos := &c.tickets, qosOf(packet[0])
	t := ts.next.Swap(nil)
	if t == nil || c.Err() != nil {
		return
	}
	defer signal(ts.written)
	if qos == 0 {
		c.writer.add(packet, t)
		return
	}
	bodyAt, _, _ := measure(packet)
	id := packet[bodyAt+2+int(binary.BigEndian.Uint16(packet[bodyAt:])):]
	t.pahoID, t.awaits, t.size = binary.BigEndian.Uint16(id), typePublishAck, len(packet)
	if qos == 2 {
		t.awaits = typeReceived
		c.prepareExactlyOnce(id)
	}
	ts.mutex.Lock()
	defer ts.mutex.Unlock()
	ts.byID[binary.BigEndian.Uint16(id)] = t
	t.position = c.writer.add(packet, nil)
}

func (c *Conn) prepareExactlyOnce(id []byte) {
	if c.fixesID() {
		binary.BigEndian.PutUint16(id, exactlyOnceID)
	}
	if c.welcome.SessionPresent && c.tickets.mayBeUnfinished {
		c.tickets.mayBeUnfinished = false
		c.writer.add(appendWithID(nil, typeRelease<<4|2, exactlyOnceID), nil)
	}
}

// takeAnswer ignores an answer that no publish waits for.
func (c *Conn) takeAnswer(p packet) {
	ts, kind := &c.tickets, p.first>>4
	id, refusal := decodeAnswer(p.body)
	ts.mutex.Lock()
	t := ts.byID[id]
	awaited := t != nil && (t.awaits == kind || kind == typePublishAck) // a broker without QoS 2 may answer as at QoS 1
	halfway := kind == typeReceived && refusal == nil
	if awaited && !halfway {
		delete(ts.byID, id)
	}
	ts.mutex.Unlock()
	if !awaited {
		return
	}
	c.watchdog.confirm(t.position)
	if halfway {
		t.awaits = typeComplete
		c.send(appendWithID(nil, typeRelease<<4|2, id))
		return
	}
	c.protocol.release(t.pahoID)
	t.finish(refusal)
	signal(c.news)
}
