package mqttio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"weir/message"
	"weir/message/clock"
)

// receiveMaximum lets one disk sync cover many messages.
const receiveMaximum = 1000

// v5Client speaks MQTT 5 through paho.golang.
type v5Client struct {
	paho    *paho.Client
	session *v5Session
	conn    *connection
	now     func() clock.Steady

	// What the broker said of itself. maxPacket is zero for no limit.
	maxInFlight int
	maxQoS      byte
	maxPacket   int64
}

func connectV5(ctx context.Context, endpoint *Endpoint, conn *connection) (client, error) {
	c := &v5Client{session: newV5Session(), conn: conn, now: endpoint.Now, maxInFlight: maxInFlight, maxQoS: 2}
	c.paho = paho.NewClient(paho.ClientConfig{
		Conn:              conn.link,
		Session:           c.session,
		PacketTimeout:     requestTimeout,
		OnClientError:     conn.lose,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){c.receive},
		OnServerDisconnect: func(d *paho.Disconnect) {
			conn.lose(fmt.Errorf("the broker disconnected: %s", describeReason(d.ReasonCode, "")))
		},
	})
	broker := &endpoint.Broker
	login := &paho.Connect{
		ClientID:     endpoint.ClientID,
		Username:     broker.Username,
		UsernameFlag: broker.Username != "",
		Password:     []byte(broker.Password),
		PasswordFlag: broker.Password != "",
		KeepAlive:    uint16(broker.KeepAlive.Seconds()),
		CleanStart:   !endpoint.Persistent,
		// No Maximum Packet Size: Mosquitto would stall after 20 messages above it.
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(receiveMaximum)), RequestProblemInfo: true},
	}
	if endpoint.Persistent {
		login.Properties.SessionExpiryInterval = new(uint32(math.MaxUint32)) // never, as under MQTT 3.1.1
	}
	answer, err := c.paho.Connect(ctx, login)
	if answer != nil && answer.ReasonCode >= firstFailure {
		return nil, loginRefusal(answer.ReasonCode)
	}
	if err != nil {
		return nil, err
	}
	c.learnLimits(answer.Properties)
	go func() {
		<-c.paho.Done()
		_ = c.session.Close()
	}()
	return c, nil
}

func (c *v5Client) learnLimits(broker *paho.ConnackProperties) {
	if broker == nil {
		return
	}
	if broker.ReceiveMaximum != nil {
		c.maxInFlight = min(c.maxInFlight, max(1, int(*broker.ReceiveMaximum)))
	}
	if broker.MaximumQoS != nil {
		c.maxQoS = *broker.MaximumQoS
	}
	if broker.MaximumPacketSize != nil {
		c.maxPacket = int64(*broker.MaximumPacketSize)
	}
}

func (c *v5Client) receive(received paho.PublishReceived) (bool, error) {
	p := received.Packet
	d := Delivery{link: c.conn.link, Incoming: message.Incoming{
		Message: message.Message{Topic: p.Topic, Payload: string(p.Payload), Properties: c.fromPaho(p.Properties)},
		QoS:     p.QoS, Retained: p.Retain,
	}}
	if p.QoS > 0 {
		d.acknowledger = &v5Acknowledger{c.session, p.PacketID, p.QoS}
	}
	c.conn.link.reader.deliver(d)
	return true, nil
}

func (c *v5Client) fromPaho(p *paho.PublishProperties) *message.Properties {
	if p == nil || (p.ContentType == "" && p.ResponseTopic == "" && len(p.CorrelationData) == 0 &&
		len(p.User) == 0 && p.PayloadFormat == nil && p.MessageExpiry == nil) {
		return nil
	}
	properties := &message.Properties{
		ContentType:     p.ContentType,
		ResponseTopic:   p.ResponseTopic,
		CorrelationData: string(p.CorrelationData),
		UTF8:            p.PayloadFormat != nil && *p.PayloadFormat == 1,
	}
	for _, u := range p.User {
		properties.User = append(properties.User, message.UserProperty{Name: u.Key, Value: u.Value})
	}
	if p.MessageExpiry != nil {
		properties.Expires = c.now().Add(time.Duration(*p.MessageExpiry) * time.Second)
	}
	return properties
}

func (c *v5Client) toPaho(p *message.Properties) *paho.PublishProperties {
	if p == nil {
		return nil
	}
	properties := &paho.PublishProperties{ContentType: p.ContentType, ResponseTopic: p.ResponseTopic}
	if p.CorrelationData != "" {
		properties.CorrelationData = []byte(p.CorrelationData)
	}
	if p.UTF8 {
		properties.PayloadFormat = new(byte(1))
	}
	for _, u := range p.User {
		properties.User.Add(u.Name, u.Value)
	}
	if p.Expires != 0 {
		// What a pipeline selected is published even if it expired while held.
		properties.MessageExpiry = new(uint32(max(1, math.Ceil(p.Expires.Sub(c.now()).Seconds()))))
	}
	return properties
}

func (c *v5Client) subscribe(ctx context.Context, filters []string) (map[string]string, error) {
	request := &paho.Subscribe{}
	for _, filter := range filters {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{Topic: filter, QoS: 1})
	}
	answer, err := c.paho.Subscribe(ctx, request)
	if answer == nil || len(answer.Reasons) != len(filters) {
		return nil, errors.Join(errors.New("the subscription failed"), err)
	}
	refused := map[string]string{}
	for i, code := range answer.Reasons {
		if code >= firstFailure {
			refused[filters[i]] = describeReason(code, "")
		}
	}
	return refused, nil
}

func (c *v5Client) unsubscribe(ctx context.Context, filters []string) error {
	if answer, err := c.paho.Unsubscribe(ctx, &paho.Unsubscribe{Topics: filters}); answer == nil {
		return err
	}
	return nil // asking again would not change a refusal
}

func (c *v5Client) publish(m *message.Outgoing) receipt {
	p := &paho.Publish{Topic: m.Topic, Payload: []byte(m.Payload), QoS: min(m.QoS, c.maxQoS), Retain: m.Retain, Properties: c.toPaho(m.Properties)}
	r := &v5Receipt{done: make(chan struct{})}
	if c.tooLarge(p, m) {
		c.conn.link.skip()
		return r.finish(refusal(fmt.Sprintf("packet too large: the broker takes at most %d bytes", c.maxPacket)))
	}
	c.session.next = r
	_, err := c.paho.PublishWithOptions(context.Background(), p, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend})
	if errors.Is(err, paho.ErrInvalidArguments) { // such as retain, where the broker has said that it has none
		c.conn.link.skip()
		return r.finish(refusal(err.Error()))
	}
	if err != nil || p.QoS == 0 {
		return r.finish(err)
	}
	return r
}

// tooLarge spares the connection, which a broker would answer such a packet by closing.
func (c *v5Client) tooLarge(p *paho.Publish, m *message.Outgoing) bool {
	const maxFraming = 32
	if c.maxPacket == 0 || int64(m.Size())+maxFraming <= c.maxPacket {
		return false
	}
	size, _ := p.Packet().WriteTo(io.Discard)
	return size > c.maxPacket
}

func (c *v5Client) window() int { return c.maxInFlight }

func (c *v5Client) disconnect() { _ = c.paho.Disconnect(&paho.Disconnect{}) }
