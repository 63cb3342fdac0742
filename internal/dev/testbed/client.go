// Package testbed holds what the end-to-end tests and the benchmark put around
// Weir: brokers, child processes, a link that can be cut, and an MQTT client that
// shares no code with Weir's own. All of it stays on loopback.
package testbed

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Patience is how long anything here waits for what ought to happen.
const Patience = 60 * time.Second

// maxUnacknowledged is where Send waits for the broker.
const maxUnacknowledged = 2000

// Message is what a Client sends or receives.
type Message struct {
	Topic, Payload string
	QoS            byte
	Retain         bool
	Properties     *packets.Properties // MQTT 5 only
}

// Login says who a Client is.
type Login struct {
	ID                 string
	Username, Password string
	Persistent, MQTT5  bool
}

// Client is one connection. One goroutine may use it, beside the one that receives.
type Client struct {
	conn    net.Conn
	in      *bufio.Reader
	version byte
	receive func(Message)
	lost    chan struct{}

	mutex   sync.Mutex
	changed *sync.Cond
	out     bytes.Buffer
	lastID  uint16
	pending int
	err     error
}

// Dial logs in. Each message is acknowledged after receive has returned.
func Dial(address string, login Login, receive func(Message)) (*Client, error) {
	conn, err := net.DialTimeout("tcp", address, Patience)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, in: bufio.NewReaderSize(conn, 64<<10), version: 4, receive: receive, lost: make(chan struct{})}
	c.changed = sync.NewCond(&c.mutex)
	if login.MQTT5 {
		c.version = 5
	}
	p := newPacket(c.version, packets.Connect, 0)
	p.Connect = packets.ConnectParams{
		ProtocolName: []byte("MQTT"), ClientIdentifier: login.ID, Clean: !login.Persistent, Keepalive: math.MaxUint16,
		Username: []byte(login.Username), UsernameFlag: login.Username != "", Password: []byte(login.Password), PasswordFlag: login.Password != "",
	}
	if login.Persistent {
		p.Properties.SessionExpiryInterval, p.Properties.SessionExpiryIntervalFlag = math.MaxUint32, true
	}
	c.request(&p, p.ConnectEncode)
	go c.read()
	if err := c.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// request buffers a packet that the broker will answer.
func (c *Client) request(p *packets.Packet, encode func(*bytes.Buffer) error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.pending >= maxUnacknowledged && c.flush() == nil {
		c.changed.Wait()
	}
	c.lastID = c.lastID%math.MaxUint16 + 1
	p.PacketID = c.lastID
	c.pending++
	c.fail(encode(&c.out))
}

func (c *Client) buffer(encode func(*bytes.Buffer) error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.fail(encode(&c.out))
}

func (c *Client) fail(err error) {
	if c.err == nil && err != nil {
		c.err = err
		c.changed.Broadcast()
	}
}

func (c *Client) flush() error {
	if c.err == nil && c.out.Len() > 0 {
		_ = c.conn.SetWriteDeadline(time.Now().Add(Patience))
		_, err := c.out.WriteTo(c.conn)
		c.fail(err)
	}
	return c.err
}

// Send buffers a message until Flush or Wait.
func (c *Client) Send(m Message) {
	p := newPacket(c.version, packets.Publish, m.QoS)
	p.TopicName, p.Payload, p.FixedHeader.Retain = m.Topic, []byte(m.Payload), m.Retain
	if m.Properties != nil {
		p.Properties = *m.Properties
	}
	if m.QoS == 0 {
		c.buffer(p.PublishEncode)
	} else {
		c.request(&p, p.PublishEncode)
	}
}

// Flush writes what is buffered.
func (c *Client) Flush() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.flush()
}

// Wait flushes, then waits until the broker has answered everything.
func (c *Client) Wait() error {
	giveUp := time.AfterFunc(Patience, func() { _ = c.conn.Close() })
	defer giveUp.Stop()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.pending > 0 && c.flush() == nil {
		c.changed.Wait()
	}
	return c.flush()
}

// Subscribe asks for QoS 1 and waits for the answer.
func (c *Client) Subscribe(filter string) error {
	p := newPacket(c.version, packets.Subscribe, 1)
	p.Filters = packets.Subscriptions{{Filter: filter, Qos: 1}}
	c.request(&p, p.SubscribeEncode)
	return c.Wait()
}

// Lost is closed when the connection has ended and nothing more will be received.
func (c *Client) Lost() <-chan struct{} { return c.lost }

// Close drops the connection.
func (c *Client) Close() {
	_ = c.conn.Close()
	<-c.lost
}

func (c *Client) read() {
	defer close(c.lost)
	var err error
	for err == nil {
		err = c.readPacket()
		if err == nil && c.in.Buffered() == 0 {
			err = c.flushAcknowledgements()
		}
	}
	_ = c.conn.Close()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.fail(err)
}

// flushAcknowledgements leaves a client that only publishes to flush by itself.
func (c *Client) flushAcknowledgements() error {
	if c.receive == nil {
		return nil
	}
	return c.Flush()
}

func (c *Client) readPacket() error {
	p, body, err := readPacket(c.in, c.version)
	if err != nil {
		return err
	}
	const failure = 0x80
	switch kind := p.FixedHeader.Type; {
	case kind == packets.Publish:
		return c.deliver(&p, body)
	case kind == packets.Connack && body[1] != 0, kind == packets.Suback && body[len(body)-1] >= failure, kind == packets.Disconnect:
		return fmt.Errorf("the broker refuses, in a %s: % x", packets.PacketNames[kind], body)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.pending--
	c.changed.Broadcast()
	return nil
}

func (c *Client) deliver(p *packets.Packet, body []byte) error {
	if err := p.PublishDecode(body); err != nil {
		return err
	}
	m := Message{Topic: p.TopicName, Payload: string(p.Payload), QoS: p.FixedHeader.Qos, Retain: p.FixedHeader.Retain}
	if c.version == 5 {
		m.Properties = new(p.Properties)
	}
	c.receive(m)
	if m.QoS > 0 {
		ack := newPacket(c.version, packets.Puback, 0)
		ack.PacketID = p.PacketID
		c.buffer(ack.PubackEncode)
	}
	return nil
}
