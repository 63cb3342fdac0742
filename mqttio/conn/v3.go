package conn

import (
	"context"
	"log/slog"
	"net"
	"net/url"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"weir/message"
)

// v3 speaks MQTT 3.1.1 through paho.mqtt.golang.
type v3 struct {
	paho mqtt.Client
	end  *pahoEnd
}

func newV3(c *Conn) *v3 {
	const (
		protocolLevel = 4 // unless it is set, one cut handshake makes paho fall back to MQTT 3.1
		// handOver bounds a call that meets paho's own shutdown.
		handOver = 5 * time.Second
	)
	broker := &c.options.Broker
	options := mqtt.NewClientOptions().
		AddBroker("tcp://dialled.already").
		SetCustomOpenConnectionFn(func(*url.URL, mqtt.ClientOptions) (net.Conn, error) { return c.paho, nil }).
		SetProtocolVersion(protocolLevel).
		SetClientID(broker.ClientID).
		SetUsername(broker.Username).
		SetPassword(string(broker.Password)).
		SetCleanSession(!c.options.Persistent).
		SetKeepAlive(broker.KeepAlive).
		SetWriteTimeout(handOver).
		SetAutoReconnect(false).
		SetStore(noStore{}).
		SetLogger(slog.New(slog.DiscardHandler)). // the default formats each debug line, then drops it
		SetConnectionLostHandler(func(_ mqtt.Client, cause error) { c.pahoFailed(cause) })
	return &v3{paho: mqtt.NewClient(options), end: c.paho}
}

func await(ctx context.Context, token mqtt.Token) error {
	if !arrives(ctx, token.Done()) {
		return ctx.Err()
	}
	return token.Error()
}

func (v *v3) login(ctx context.Context, welcome *Welcome) error {
	token := v.paho.Connect()
	if err := await(ctx, token); err != nil {
		return err
	}
	welcome.SessionPresent = token.(*mqtt.ConnectToken).SessionPresent()
	return nil
}

func (v *v3) subscribe(ctx context.Context, subscriptions []Subscription) ([]byte, error) {
	wanted := map[string]byte{}
	for _, s := range subscriptions {
		wanted[s.Filter] = 1
	}
	token := v.paho.SubscribeMultiple(wanted, nil)
	if err := await(ctx, token); err != nil {
		return nil, err
	}
	granted := token.(*mqtt.SubscribeToken).Result()
	codes := make([]byte, len(subscriptions))
	for i, s := range subscriptions {
		codes[i] = granted[s.Filter]
	}
	return codes, nil
}

func (v *v3) unsubscribe(ctx context.Context, filters []string) error {
	return await(ctx, v.paho.Unsubscribe(filters...))
}

// publish tells paho at once that the message is done with, since the Conn follows it from there.
func (v *v3) publish(m *message.Outgoing) error {
	token := v.paho.Publish(m.Topic, m.QoS, m.Retain, m.Payload)
	if id := token.(*mqtt.PublishToken).MessageID(); id != 0 {
		v.end.deliver(typePublishAck<<4, encodeID(id))
	}
	return token.Error()
}

func (v *v3) disconnect() { v.paho.Disconnect(uint(leaveTimeout.Milliseconds())) }

// noStore replaces paho's packet store, which a client that never reconnects has no use for.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}
