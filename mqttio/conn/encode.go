package conn

import (
	"bytes"
	"cmp"
	"math"

	v5 "github.com/eclipse/paho.golang/packets"
	v3 "github.com/eclipse/paho.mqtt.golang/packets"

	"weir/message"
	"weir/mqttio/packet"
)

// forEver is the expiry of a session that lasts as under MQTT 3.1.1.
const forEver = math.MaxUint32

// encode appends a packet to the broker. It fails only for one above MQTT's size.
func (c codec) encode(out *bytes.Buffer, p *packet.Packet) (err error) {
	first := byte(p.Kind) << 4
	switch {
	case p.Kind == packet.Ping || p.Kind == packet.Disconnect:
		out.Write([]byte{first, 0})
	case p.Kind == packet.Release:
		out.Write([]byte{first | releaseFlags, 2, byte(p.ID >> 8), byte(p.ID)})
	case p.Kind >= packet.PublishAck && p.Kind <= packet.Complete: // the same in both versions, and the hot path
		out.Write([]byte{first, 2, byte(p.ID >> 8), byte(p.ID)})
	case c.mqtt5:
		_, err = c.packet5(p).WriteTo(out)
	default:
		err = packet311(p).Write(out)
	}
	return err
}

func packet311(p *packet.Packet) v3.ControlPacket {
	const protocolLevel = 4
	header := v3.FixedHeader{MessageType: byte(p.Kind), Qos: 1}
	switch p.Kind {
	case packet.Publish:
		header.Qos, header.Retain = p.QoS, p.Retained
		return &v3.PublishPacket{FixedHeader: header, TopicName: p.Topic, MessageID: p.ID, Payload: []byte(p.Payload)}
	case packet.Subscribe:
		subscribe := &v3.SubscribePacket{FixedHeader: header, MessageID: p.ID, Topics: filtersOf(p)}
		for _, s := range p.Subscriptions {
			subscribe.Qoss = append(subscribe.Qoss, s.QoS)
		}
		return subscribe
	case packet.Unsubscribe:
		return &v3.UnsubscribePacket{FixedHeader: header, MessageID: p.ID, Topics: filtersOf(p)}
	default:
		l := &p.Login
		return &v3.ConnectPacket{
			FixedHeader: v3.FixedHeader{MessageType: v3.Connect}, ProtocolName: "MQTT", ProtocolVersion: protocolLevel,
			ClientIdentifier: l.ClientID, CleanSession: !l.Persistent, Keepalive: uint16(l.KeepAlive.Seconds()),
			Username: l.Username, UsernameFlag: l.Username != "", Password: []byte(l.Password), PasswordFlag: l.Password != "" && l.Username != "",
			WillFlag: l.Will.Topic != "", WillRetain: l.Will.Topic != "", WillQos: willQoS(l), WillTopic: l.Will.Topic, WillMessage: []byte(l.Will.Payload),
		}
	}
}

func filtersOf(p *packet.Packet) (filters []string) {
	for _, s := range p.Subscriptions {
		filters = append(filters, s.Filter)
	}
	return filters
}

func (c codec) packet5(p *packet.Packet) v5.Packet {
	switch p.Kind {
	case packet.Publish:
		return &v5.Publish{Topic: p.Topic, Payload: []byte(p.Payload), PacketID: p.ID, QoS: p.QoS, Retain: p.Retained, Properties: c.properties(p.Properties)}
	case packet.Subscribe:
		subscribe := &v5.Subscribe{PacketID: p.ID}
		for _, s := range p.Subscriptions {
			options := v5.SubOptions{Topic: s.Filter, QoS: s.QoS, RetainAsPublished: s.KeepsFlag}
			if s.Tag != packet.NoTag {
				subscribe.Properties = &v5.Properties{SubscriptionIdentifier: new(int(s.Tag))}
			}
			if !s.Retained {
				options.RetainHandling = v5.RetainDoNotSend
			}
			subscribe.Subscriptions = append(subscribe.Subscriptions, options)
		}
		return subscribe
	case packet.Unsubscribe:
		return &v5.Unsubscribe{PacketID: p.ID, Topics: filtersOf(p)}
	default:
		return login5(&p.Login)
	}
}

func login5(l *packet.Login) *v5.Connect {
	// No Maximum Packet Size: Mosquitto would stall after 20 messages above it.
	properties := &v5.Properties{ReceiveMaximum: new(cmp.Or(l.ReceiveMaximum, packet.ReceiveMaximum))}
	if l.Persistent {
		properties.SessionExpiryInterval = new(uint32(forEver))
	}
	return &v5.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, Properties: properties,
		ClientID: l.ClientID, CleanStart: !l.Persistent, KeepAlive: uint16(l.KeepAlive.Seconds()),
		Username: l.Username, UsernameFlag: l.Username != "", Password: []byte(l.Password), PasswordFlag: l.Password != "",
		WillFlag: l.Will.Topic != "", WillRetain: l.Will.Topic != "", WillQOS: willQoS(l), WillTopic: l.Will.Topic, WillMessage: []byte(l.Will.Payload),
		WillProperties: &v5.Properties{},
	}
}

// willQoS must be zero without a will.
func willQoS(l *packet.Login) byte {
	if l.Will.Topic == "" {
		return 0
	}
	return 1
}

func (c codec) properties(p *message.Properties) *v5.Properties {
	if p == nil {
		return nil
	}
	properties := &v5.Properties{ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: []byte(p.CorrelationData)}
	if p.UTF8 {
		properties.PayloadFormat = new(byte(1))
	}
	for _, u := range p.User {
		properties.User = append(properties.User, v5.User{Key: u.Name, Value: u.Value})
	}
	if p.Expires != 0 {
		// What a pipeline selected is published even if it expired while held.
		properties.MessageExpiry = new(uint32(max(1, math.Ceil(p.Expires.Sub(c.now()).Seconds()))))
	}
	return properties
}
