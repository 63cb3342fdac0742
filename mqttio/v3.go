package mqttio

import (
	"context"
	"log/slog"
	"net"
	"net/url"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"weir/message"
)

// v3Client speaks MQTT 3.1.1 through paho.mqtt.golang.
type v3Client struct {
	paho mqtt.Client
	conn *connection
}

var v3Refusals = map[byte]refusal{
	packets.ErrRefusedBadProtocolVersion:    "the broker refused the connection: it does not speak MQTT 3.1.1; try version: 5",
	packets.ErrRefusedIDRejected:            badClientID,
	packets.ErrRefusedServerUnavailable:     "the broker refused the connection: it is unavailable for now",
	packets.ErrRefusedBadUsernameOrPassword: badLogin,
	packets.ErrRefusedNotAuthorised:         notAuthorised,
}

const (
	badClientID   = "the broker refused the client id; set another client_id"
	badLogin      = "the broker refused the login: wrong username or password"
	notAuthorised = "the broker refused the login: not authorized; check the username and password"
)

func connectV3(ctx context.Context, endpoint *Endpoint, conn *connection) (client, error) {
	const protocolLevel = 4 // unless it is set, one cut handshake makes paho fall back to MQTT 3.1
	broker := &endpoint.Broker
	options := mqtt.NewClientOptions().
		AddBroker("tcp://dialled.already").
		SetCustomOpenConnectionFn(func(*url.URL, mqtt.ClientOptions) (net.Conn, error) { return conn.link, nil }).
		SetProtocolVersion(protocolLevel).
		SetClientID(endpoint.ClientID).
		SetUsername(broker.Username).
		SetPassword(string(broker.Password)).
		SetCleanSession(!endpoint.Persistent).
		SetKeepAlive(broker.KeepAlive).
		SetPingTimeout(broker.KeepAlive).
		SetWriteTimeout(writeTimeout).
		SetAutoReconnect(false).
		SetAutoAckDisabled(true).
		SetStore(noStore{}).
		SetLogger(slog.New(slog.DiscardHandler)). // the default formats each debug line, then drops it
		SetConnectionLostHandler(func(_ mqtt.Client, cause error) { conn.lose(cause) }).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) {
			d := Delivery{link: conn.link, Incoming: message.Incoming{
				Message: message.Message{Topic: m.Topic(), Payload: string(m.Payload())}, QoS: m.Qos(), Retained: m.Retained(),
			}}
			if d.QoS > 0 {
				d.acknowledger = m
			}
			conn.link.reader.deliver(d)
		})
	c := &v3Client{paho: mqtt.NewClient(options), conn: conn}
	token := c.paho.Connect()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-token.Done():
	}
	if connected, ok := token.(*mqtt.ConnectToken); ok && v3Refusals[connected.ReturnCode()] != "" {
		return nil, v3Refusals[connected.ReturnCode()]
	}
	return c, token.Error()
}

func (c *v3Client) subscribe(ctx context.Context, filters []string) (map[string]string, error) {
	const failure = 0x80
	wanted := map[string]byte{}
	for _, filter := range filters {
		wanted[filter] = 1
	}
	token := c.paho.SubscribeMultiple(wanted, nil)
	if err := c.conn.await(ctx, token); err != nil {
		return nil, err
	}
	refused := map[string]string{}
	if granted, ok := token.(*mqtt.SubscribeToken); ok {
		for filter, code := range granted.Result() {
			if code >= failure {
				refused[filter] = "check the broker's access rules for this user"
			}
		}
	}
	return refused, nil
}

func (c *v3Client) unsubscribe(ctx context.Context, filters []string) error {
	return c.conn.await(ctx, c.paho.Unsubscribe(filters...))
}

func (c *v3Client) publish(m *message.Outgoing) receipt {
	return c.paho.Publish(m.Topic, m.QoS, m.Retain, m.Payload)
}

func (*v3Client) window() int { return maxInFlight }

func (c *v3Client) disconnect() { c.paho.Disconnect(uint(closeTimeout.Milliseconds())) }

// noStore replaces paho's packet store, which a client that never reconnects has no use for.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}
