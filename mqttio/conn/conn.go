// Package conn is one connection to a broker: a socket, TLS and WebSocket, with packets in and out.
// It keeps no session. Paho gives it the wire format, but for the framing, since paho's has no size
// limit, and for incoming messages.
package conn

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"weir/message/clock"
	"weir/mqttio/packet"
)

// Arrival is what a connection has for its owner.
type Arrival struct {
	// Opened says that packets can be sent from now on.
	Opened bool
	// Heard says that bytes have come, even if they complete no packet. Bytes counts those of MQTT.
	Heard bool
	Bytes int
	// Packets are valid until the next Listen.
	Packets []packet.Packet
	// Err says why the connection has ended, after those packets.
	Err error
}

// Expectation lets a busy connection be read in batches that hold nothing up.
type Expectation struct {
	// PayloadLimit is the size far above which a message arrives as Oversize, without its payload.
	PayloadLimit int64
	// Answers counts those that the owner waits for.
	Answers int
	// Messages is how many more above QoS 0 the broker is known to send before it needs an
	// acknowledgement, and Bytes how much input may wait unread.
	Messages, Bytes int
}

// Conn is a connection for one goroutine, whose calls never block. It reads only between a Listen and
// the Receive that follows, so an owner that falls behind pushes back on the broker.
type Conn struct {
	codec  codec
	notify func()
	end    context.CancelFunc

	// Only the owner uses these. Unflushed holds what has been sent since the last Flush.
	listening bool
	unflushed bytes.Buffer

	arrivals chan Arrival
	listen   chan struct{}
	mutex    sync.Mutex
	expected Expectation
	// socket is nil until it is connected.
	socket   atomic.Pointer[socket]
	dialling dialling
	writer   writer
}

// Dial starts to reach the broker. Now gives the time that message expiry is kept in, and notify is
// called when Receive or Written has news. Both are called from other goroutines, and must not block.
func Dial(broker Broker, now func() clock.Steady, notify func()) *Conn {
	life, end := context.WithCancel(context.Background())
	c := &Conn{
		codec: codec{broker.MQTT5, now}, notify: notify, end: end, listening: true,
		arrivals: make(chan Arrival, 1), listen: make(chan struct{}, 1), writer: writer{wake: make(chan struct{}, 1)},
	}
	c.dialling.started = time.Now()
	go (&reader{conn: c, life: life}).run(&broker)
	return c
}

// Receive returns what has arrived, if anything has.
func (c *Conn) Receive() Arrival {
	select {
	case arrival := <-c.arrivals:
		c.listening = false
		return arrival
	default:
		return Arrival{}
	}
}

// Listen lets the connection read on, or changes what it expects.
func (c *Conn) Listen(expected Expectation) {
	c.mutex.Lock()
	c.expected = expected
	c.mutex.Unlock()
	if !c.listening {
		c.listening = true
		c.listen <- struct{}{}
	} else if socket := c.socket.Load(); socket != nil && expected.Answers > 0 {
		socket.hurry()
	}
}

func (c *Conn) expectation() Expectation {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.expected
}

// Send queues a packet for the next Flush, and returns its size.
func (c *Conn) Send(p *packet.Packet) (size int, err error) {
	before := c.unflushed.Len()
	err = c.codec.encode(&c.unflushed, p)
	return c.unflushed.Len() - before, err
}

// Flush starts to write all that was sent.
func (c *Conn) Flush() {
	if c.unflushed.Len() == 0 {
		return
	}
	c.writer.add(c.unflushed.Bytes())
	c.unflushed = *bytes.NewBuffer(reusable(c.unflushed.Bytes()))
}

// Written reports whether all that was sent has been handed to the system. If not, notify follows.
func (c *Conn) Written() bool { return c.unflushed.Len() == 0 && c.writer.idleOrNotify() }

// KeepAlive has the connection ping by itself if nothing is written for a little longer than that,
// as when its owner waits for a disk. The owner sees nothing of those pings.
func (c *Conn) KeepAlive(interval time.Duration) { c.writer.keepAlive(interval + interval/5) }

// Discard has Close also drop what the system has not yet got across. It could otherwise arrive minutes later.
func (c *Conn) Discard() {
	if socket := c.socket.Load(); socket != nil {
		_ = socket.Conn.(*net.TCPConn).SetLinger(0) // it fails only if the socket is closed
	}
}

// Close drops the connection.
func (c *Conn) Close() { c.end() }
