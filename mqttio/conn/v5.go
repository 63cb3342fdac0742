package conn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"weir/message"
	"weir/message/topic"
)

const (
	// receiveMaximum lets one disk sync cover many messages.
	receiveMaximum = 1000
	// forEver is the expiry of a session that lasts as under MQTT 3.1.1.
	forEver = math.MaxUint32
)

// v5 speaks MQTT 5 through paho.golang.
type v5 struct {
	paho    *paho.Client
	options *Options
	broker  paho.CommsProperties
}

func newV5(c *Conn) *v5 {
	v := &v5{options: &c.options, broker: paho.CommsProperties{MaximumQoS: 2, RetainAvailable: true, WildcardSubAvailable: true, SharedSubAvailable: true}}
	v.paho = paho.NewClient(paho.ClientConfig{
		Conn:          packets.NewThreadSafeConn(c.paho),
		Session:       &v5Session{},
		AuthHandler:   noAuthentication{},
		PacketTimeout: math.MaxInt64, // the Conn keeps the time
		OnClientError: c.pahoFailed,
	})
	return v
}

// noAuthentication keeps paho from crashing on a broker that names a method unasked.
type noAuthentication struct{ paho.Auther }

func (noAuthentication) Authenticated() {}

func (v *v5) login(ctx context.Context, welcome *Welcome) error {
	broker := &v.options.Broker
	login := &paho.Connect{
		ClientID:     broker.ClientID,
		Username:     broker.Username,
		UsernameFlag: broker.Username != "",
		Password:     []byte(broker.Password),
		PasswordFlag: broker.Password != "",
		KeepAlive:    uint16(broker.KeepAlive.Seconds()),
		CleanStart:   !v.options.Persistent,
		// No Maximum Packet Size: Mosquitto would stall after 20 messages above it.
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(receiveMaximum)), RequestProblemInfo: true},
	}
	if v.options.Persistent {
		login.Properties.SessionExpiryInterval = new(uint32(forEver))
	}
	answer, err := v.paho.Connect(ctx, login)
	if err != nil {
		return err
	}
	if welcome.SessionPresent = answer.SessionPresent; answer.Properties != nil {
		v.learnLimits(answer.Properties, welcome)
	}
	return nil
}

func (v *v5) learnLimits(p *paho.ConnackProperties, welcome *Welcome) {
	v.broker.RetainAvailable, v.broker.WildcardSubAvailable, v.broker.SharedSubAvailable = p.RetainAvailable, p.WildcardSubAvailable, p.SharedSubAvailable
	welcome.NoRetain = !p.RetainAvailable
	if p.MaximumQoS != nil {
		v.broker.MaximumQoS = *p.MaximumQoS
	}
	if p.MaximumPacketSize != nil {
		v.broker.MaximumPacketSize = *p.MaximumPacketSize
	}
	if p.ReceiveMaximum != nil {
		welcome.maxInFlight = min(welcome.maxInFlight, max(1, int(*p.ReceiveMaximum)))
	}
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		welcome.keepAlive = time.Duration(*p.ServerKeepAlive) * time.Second
	}
	if expiry := p.SessionExpiryInterval; v.options.Persistent && expiry != nil && *expiry < forEver {
		welcome.Shortened, welcome.SessionLimit = true, time.Duration(*expiry)*time.Second
	}
}

// subscribe answers by itself for the filters that the broker has ruled out, since paho
// would fail the whole request on one of them.
func (v *v5) subscribe(ctx context.Context, subscriptions []Subscription) ([]byte, error) {
	const sendNoRetained = 2
	codes, request, asked := make([]byte, len(subscriptions)), &paho.Subscribe{}, []int{}
	for i, s := range subscriptions {
		switch {
		case !v.broker.SharedSubAvailable && strings.HasPrefix(s.Filter, "$share"):
			codes[i] = sharesUnsupported
		case !v.broker.WildcardSubAvailable && topic.HasWildcard(s.Filter):
			codes[i] = wildcardsForbidden
		default:
			options := paho.SubscribeOptions{Topic: s.Filter, QoS: 1}
			if !s.Retained {
				options.RetainHandling = sendNoRetained
			}
			request.Subscriptions, asked = append(request.Subscriptions, options), append(asked, i)
		}
	}
	if len(asked) == 0 {
		return codes, nil
	}
	answer, err := v.paho.Subscribe(ctx, request)
	switch {
	case answer == nil:
		return nil, err
	case len(answer.Reasons) != len(asked):
		return nil, errMalformed
	}
	for n, i := range asked {
		codes[i] = answer.Reasons[n]
	}
	return codes, nil
}

func (v *v5) unsubscribe(ctx context.Context, filters []string) error {
	if answer, err := v.paho.Unsubscribe(ctx, &paho.Unsubscribe{Topics: filters}); answer == nil {
		return err
	}
	return nil
}

func (v *v5) publish(m *message.Outgoing) error {
	p := &paho.Publish{
		Topic: m.Topic, Payload: []byte(m.Payload), Properties: v.properties(m.Properties),
		QoS: min(m.QoS, v.broker.MaximumQoS), Retain: m.Retain && v.broker.RetainAvailable,
	}
	if v.tooLarge(p, m) {
		return &Refusal{Code: packetTooLarge, Detail: fmt.Sprintf("the broker takes at most %d bytes", v.broker.MaximumPacketSize)}
	}
	_, err := v.paho.PublishWithOptions(context.Background(), p, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend})
	// Writing cannot fail, so each of these is about the message.
	if errors.Is(err, paho.ErrNetworkErrorAfterStored) || errors.Is(err, packets.ErrEncoding) || errors.Is(err, paho.ErrInvalidArguments) {
		return &Refusal{Code: payloadInvalid, Detail: "MQTT 5 cannot carry this message"}
	}
	return err
}

// tooLarge spares the connection, which a broker would answer such a packet by closing.
func (v *v5) tooLarge(p *paho.Publish, m *message.Outgoing) bool {
	const maxFraming = 32
	limit := int64(v.broker.MaximumPacketSize)
	if limit == 0 || int64(m.Size())+maxFraming <= limit {
		return false
	}
	size, _ := p.Packet().WriteTo(io.Discard)
	return size > limit
}

func (v *v5) properties(p *message.Properties) *paho.PublishProperties {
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
		properties.MessageExpiry = new(uint32(max(1, math.Ceil(p.Expires.Sub(v.options.Now()).Seconds()))))
	}
	return properties
}

func (v *v5) disconnect() { _ = v.paho.Disconnect(&paho.Disconnect{}) }
