package conn

import (
	"strings"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

// fields reads the values in a packet's body. Past the end they are zero, and short is set.
type fields struct {
	rest  string
	short bool
}

func (f *fields) take(n int) string {
	if n > len(f.rest) {
		f.rest, f.short = "", true
		return ""
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number(bytes int) (n uint32) {
	for _, b := range []byte(f.take(bytes)) {
		n = n<<8 | uint32(b)
	}
	return n
}

func (f *fields) byte() byte   { return byte(f.number(1)) }
func (f *fields) id() uint16   { return uint16(f.number(2)) }
func (f *fields) text() string { return f.take(int(f.number(2))) }

func (f *fields) varint() (n int) {
	for shift := 0; shift < 28; shift += 7 {
		b := f.byte()
		n |= int(b&0x7F) << shift
		if b < 0x80 {
			return n
		}
	}
	f.short = true
	return 0
}

// The properties of MQTT 5 that a PUBLISH may have.
const (
	propertyPayloadFormat   = 0x01
	propertyExpiry          = 0x02
	propertyContentType     = 0x03
	propertyResponseTopic   = 0x08
	propertyCorrelationData = 0x09
	propertySubscriptionID  = 0x0B
	propertyUser            = 0x26
)

// decodePublish is Weir's own: it is the hot path, copies nothing, and takes any bytes for a topic.
func (c codec) decodePublish(p frame) (packet.Packet, error) {
	const retainFlag, dupFlag = 1, 8
	f, m := fields{rest: p.body}, packet.Packet{Kind: packet.Publish}
	m.Topic, m.QoS, m.Retained, m.Dup, m.Oversize = f.text(), qosOf(p.first), p.first&retainFlag != 0, p.first&dupFlag != 0, p.cut > 0
	if m.QoS > 0 {
		m.ID = f.id()
	}
	if m.Oversize {
		m.Details = &packet.Details{PayloadSize: len(f.rest) + p.cut}
	} else {
		if c.mqtt5 {
			m.Properties, m.Tag = decodeProperties(f.take(f.varint()), c.now)
		}
		m.Payload = f.rest
	}
	if f.short || (m.QoS > 0 && m.ID == 0) {
		return packet.Packet{}, errMalformed
	}
	return m, nil
}

// decodeProperties stops at one that it cannot read. To fail would end all input,
// since the broker would send the message again on each connection. The result shares
// no memory with the read.
func decodeProperties(encoded string, now func() clock.Steady) (p *message.Properties, tag packet.Tag) {
	switch encoded {
	case "":
		return nil, packet.NoTag
	case "\x0B\x01":
		return nil, packet.LiveTag
	}
	p = &message.Properties{}
	for f := (fields{rest: strings.Clone(encoded)}); f.rest != ""; {
		switch f.byte() {
		case propertyPayloadFormat:
			p.UTF8 = f.byte() == 1
		case propertyExpiry:
			p.Expires = now().Add(time.Duration(f.number(4)) * time.Second)
		case propertyContentType:
			p.ContentType = f.text()
		case propertyResponseTopic:
			p.ResponseTopic = f.text()
		case propertyCorrelationData:
			p.CorrelationData = f.text()
		case propertySubscriptionID:
			if id := f.varint(); id == int(packet.ReplayTag) && tag == packet.NoTag {
				tag = packet.ReplayTag
			} else {
				tag = packet.LiveTag
			}
		case propertyUser:
			p.User = append(p.User, message.UserProperty{Name: f.text(), Value: f.text()})
		default:
			return p, tag
		}
	}
	return p, tag
}
