package conn

import (
	"bytes"
	"errors"
	"math"
	"time"

	v5 "github.com/eclipse/paho.golang/packets"

	"weir/message/clock"
	"weir/mqttio/packet"
)

// codec turns packets into bytes and back, for one version of MQTT.
type codec struct {
	mqtt5 bool
	// now gives the time that message expiry is kept in.
	now func() clock.Steady
}

// decode takes what fromBroker allows.
func (c codec) decode(from frame) (p packet.Packet, err error) {
	f := fields{rest: from.body}
	p.Kind = kindOf(from.first)
	switch p.Kind {
	case packet.Publish:
		return c.decodePublish(from)
	case packet.ConnectAck:
		return c.decodeWelcome(from.body)
	case packet.SubscribeAck:
		return c.decodeGrants(from.body)
	case packet.Pong:
	case packet.Disconnect: // with an empty body, it is a normal one
		p.Code, p.Details = decodeReason(f.rest, v5.DISCONNECT)
	case packet.UnsubscribeAck:
		p.ID = f.id()
	default:
		p.ID = f.id()
		p.Code, p.Details = decodeReason(f.rest, byte(p.Kind))
	}
	if f.short {
		return packet.Packet{}, errMalformed
	}
	return p, nil
}

// decodeReason reads a reason code and its properties, either of which may be left out.
func decodeReason(body string, kind byte) (packet.Code, *packet.Details) {
	if body == "" {
		return 0, nil
	}
	var properties v5.Properties
	if len(body) > 1 && properties.Unpack(bytes.NewBufferString(body[1:]), kind) == nil && properties.ReasonString != "" {
		return packet.Code(body[0]), &packet.Details{Text: properties.ReasonString}
	}
	return packet.Code(body[0]), nil
}

func (c codec) decodeWelcome(body string) (packet.Packet, error) {
	const sizeIn311 = 2
	if len(body) < sizeIn311 {
		return packet.Packet{}, errMalformed
	}
	p := packet.Packet{Kind: packet.ConnectAck, Code: packet.Code(body[1]), Details: &packet.Details{}}
	p.Welcome.SessionPresent = body[0]&1 != 0
	if c.mqtt5 && len(body) == sizeIn311 && p.Code == 0 {
		return packet.Packet{}, errors.New("the broker answers an MQTT 5 login as one of 3.1.1; try version: 3.1.1")
	}
	if !c.mqtt5 || len(body) == sizeIn311 {
		return p, nil
	}
	var said v5.Properties
	if said.Unpack(bytes.NewBufferString(body[sizeIn311:]), v5.CONNACK) != nil {
		return packet.Packet{}, errMalformed
	}
	w := &p.Welcome
	w.NoQoS1, w.NoQoS2 = valueOr(said.MaximumQOS, 2) < 1, valueOr(said.MaximumQOS, 2) < 2
	w.NoRetain = valueOr(said.RetainAvailable, 1) == 0
	w.NoWildcards, w.NoShares = valueOr(said.WildcardSubAvailable, 1) == 0, valueOr(said.SharedSubAvailable, 1) == 0
	w.NoSubscriptionIDs = valueOr(said.SubIDAvailable, 1) == 0
	w.ReceiveMaximum = int(valueOr(said.ReceiveMaximum, 0))
	w.MaxPacketSize = int(min(valueOr(said.MaximumPacketSize, 0), math.MaxInt32))
	w.KeepAlive = time.Duration(valueOr(said.ServerKeepAlive, 0)) * time.Second
	if expiry := valueOr(said.SessionExpiryInterval, forEver); expiry < forEver {
		w.Shortened, w.SessionLimit = true, time.Duration(expiry)*time.Second
	}
	p.Text = said.ReasonString
	return p, nil
}

func valueOr[T byte | uint16 | uint32](value *T, absent T) T {
	if value == nil {
		return absent
	}
	return *value
}

func (c codec) decodeGrants(body string) (packet.Packet, error) {
	f := fields{rest: body}
	p := packet.Packet{Kind: packet.SubscribeAck, ID: f.id(), Details: &packet.Details{}}
	if c.mqtt5 {
		answer := v5.Suback{Properties: &v5.Properties{}}
		if answer.Unpack(bytes.NewBufferString(body)) != nil {
			return packet.Packet{}, errMalformed
		}
		f.rest, p.Text = string(answer.Reasons), answer.Properties.ReasonString
	}
	for _, code := range []byte(f.rest) {
		p.Grants = append(p.Grants, packet.Code(code))
	}
	if len(p.Grants) == 0 {
		return packet.Packet{}, errMalformed
	}
	return p, nil
}
