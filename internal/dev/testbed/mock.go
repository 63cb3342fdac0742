package testbed

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Manners are how a Mock differs from a broker that takes everything.
type Manners struct {
	// Subscribe returns the granted QoS or a refusal's code.
	Subscribe func(filter string) byte
	// SessionExpiry, in seconds, overrides what an MQTT 5 client asks for.
	SessionExpiry uint32
	// MaxKeepalive, in seconds, refuses a longer one, as Mosquitto 2.0.20 does under MQTT 3.1.1.
	MaxKeepalive uint16
	// Publish returns what to do with a message.
	Publish func(Message) Verdict
}

// Verdict is a Mock's answer to a publish. Its zero value takes the message.
type Verdict struct {
	// Code, if not zero, refuses it under MQTT 5, with Words as the broker's own.
	Code           byte
	Words          string
	Ignore, HangUp bool
}

// Mock is a broker that forwards nothing. It keeps what it accepts, and delivers what it is told to.
type Mock struct {
	manners  Manners
	listener net.Listener

	mutex      sync.Mutex
	open       []net.Conn
	sessions   []string
	subscriber *mockClient
	record     MockRecord
}

// MockRecord is what a Mock has seen.
type MockRecord struct {
	Accepted []Message
	Granted  []string
	// Logins counts those of persistent sessions.
	Logins, Acknowledgements int
}

type mockClient struct {
	net.Conn
	version byte
}

// NewMock serves until Close.
func NewMock(manners Manners) (*Mock, error) {
	listener, err := net.Listen("tcp", FreeAddress())
	if err != nil {
		return nil, err
	}
	m := &Mock{manners: manners, listener: listener}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			m.mutex.Lock()
			m.open = append(m.open, conn)
			m.mutex.Unlock()
			go m.serve(&mockClient{Conn: conn})
		}
	}()
	return m, nil
}

// Address returns where the mock listens.
func (m *Mock) Address() string { return m.listener.Addr().String() }

// Record returns what it has seen so far.
func (m *Mock) Record() MockRecord {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.record
}

// Deliver sends a QoS 1 message to the last client with a persistent session. Its topic may be any bytes.
func (m *Mock) Deliver(id uint16, topic, payload string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	p := newPacket(m.subscriber.version, packets.Publish, 1)
	p.PacketID, p.TopicName, p.Payload = id, topic, []byte(payload)
	return m.subscriber.send(p.PublishEncode)
}

// Cut ends every connection, and every session too if it is to forget them.
func (m *Mock) Cut(forget bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, conn := range m.open {
		_ = conn.Close()
	}
	m.open = nil
	if forget {
		m.sessions = nil
	}
}

// Close ends the mock.
func (m *Mock) Close() {
	_ = m.listener.Close()
	m.Cut(true)
}

func (c *mockClient) send(encode func(*bytes.Buffer) error) error {
	var out bytes.Buffer
	if err := encode(&out); err != nil {
		return err
	}
	_, err := out.WriteTo(c)
	return err
}

func (m *Mock) serve(c *mockClient) {
	defer c.Close()
	for in := bufio.NewReader(c); ; {
		p, body, err := readPacket(in, c.version)
		if err != nil || m.answer(c, &p, body) != nil {
			return
		}
	}
}

var errHangUp = errors.New("the mock hangs up")

func (m *Mock) answer(c *mockClient, p *packets.Packet, body []byte) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch p.FixedHeader.Type {
	case packets.Connect:
		return m.connect(c, p, body)
	case packets.Subscribe:
		return m.subscribe(c, p, body)
	case packets.Publish:
		return m.publish(c, p, body)
	case packets.Unsubscribe:
		err, ack := p.UnsubscribeDecode(body), newPacket(c.version, packets.Unsuback, 0)
		ack.PacketID, ack.ReasonCodes = p.PacketID, make([]byte, len(p.Filters))
		return errors.Join(err, c.send(ack.UnsubackEncode))
	case packets.Pingreq:
		pong := newPacket(c.version, packets.Pingresp, 0)
		return c.send(pong.PingrespEncode)
	case packets.Puback:
		m.record.Acknowledgements++
		return nil
	}
	return errHangUp
}

func (m *Mock) connect(c *mockClient, p *packets.Packet, body []byte) error {
	if err := p.ConnectDecode(body); err != nil {
		return err
	}
	c.version = p.ProtocolVersion
	ack := newPacket(c.version, packets.Connack, 0)
	if limit := m.manners.MaxKeepalive; limit > 0 && p.Connect.Keepalive > limit {
		const identifierRejected = 2
		ack.ReasonCode = identifierRejected
		return errors.Join(c.send(ack.ConnackEncode), errHangUp)
	}
	if id := p.Connect.ClientIdentifier; !p.Connect.Clean {
		ack.SessionPresent = slices.Contains(m.sessions, id)
		ack.Properties.SessionExpiryInterval, ack.Properties.SessionExpiryIntervalFlag = m.manners.SessionExpiry, m.manners.SessionExpiry > 0
		m.sessions, m.subscriber = append(m.sessions, id), c
		m.record.Logins++
	}
	return c.send(ack.ConnackEncode)
}

func (m *Mock) subscribe(c *mockClient, p *packets.Packet, body []byte) error {
	const failure = 0x80
	err, ack := p.SubscribeDecode(body), newPacket(c.version, packets.Suback, 0)
	ack.PacketID = p.PacketID
	for _, wanted := range p.Filters {
		code := wanted.Qos
		if m.manners.Subscribe != nil {
			code = m.manners.Subscribe(wanted.Filter)
		}
		if code < failure {
			m.record.Granted = append(m.record.Granted, wanted.Filter)
		} else if c.version < 5 {
			code = failure
		}
		ack.ReasonCodes = append(ack.ReasonCodes, code)
	}
	return errors.Join(err, c.send(ack.SubackEncode))
}

func (m *Mock) publish(c *mockClient, p *packets.Packet, body []byte) error {
	if err := p.PublishDecode(body); err != nil {
		return err
	}
	message := Message{Topic: p.TopicName, Payload: string(p.Payload), QoS: p.FixedHeader.Qos, Retain: p.FixedHeader.Retain}
	var verdict Verdict
	if m.manners.Publish != nil {
		verdict = m.manners.Publish(message)
	}
	if verdict == (Verdict{}) {
		m.record.Accepted = append(m.record.Accepted, message)
	}
	if verdict.HangUp {
		return errHangUp
	}
	if verdict.Ignore || message.QoS == 0 {
		return nil
	}
	ack := newPacket(c.version, packets.Puback, 0)
	ack.PacketID, ack.ReasonCode, ack.Properties.ReasonString = p.PacketID, verdict.Code, verdict.Words
	return c.send(ack.PubackEncode)
}
