package conn

import (
	"encoding/binary"
	"io"
	"slices"
)

// The types of packet, as in the top half of their first byte.
const (
	typeConnectAck     = 2
	typePublish        = 3
	typePublishAck     = 4
	typeReceived       = 5
	typeRelease        = 6
	typeComplete       = 7
	typeSubscribe      = 8
	typeSubscribeAck   = 9
	typeUnsubscribe    = 10
	typeUnsubscribeAck = 11
	typePingRequest    = 12
	typePingResponse   = 13
	typeDisconnect     = 14
)

const (
	readBufferSize = 128 << 10
	// maxPreamble is the most that a PUBLISH's topic and id can take.
	maxPreamble = 2 + 65535 + 2
	// headerAllowance is what a packet may take beside a payload: the longest topic, and
	// about as much again for properties.
	headerAllowance = 128 << 10
)

// packet is an MQTT packet, less its length.
type packet struct {
	first byte
	body  string
	// cut says that body is only the start of a PUBLISH that is too large.
	cut bool
}

// measure returns where the body of the packet at the start of data begins and ends,
// or zeros if too little has arrived to tell.
func measure(data []byte) (bodyAt, end int, err error) {
	const maxLengthBytes = 4
	if len(data) < 2 {
		return 0, 0, nil
	}
	length, lengthBytes := binary.Uvarint(data[1:min(len(data), 1+maxLengthBytes)])
	switch {
	case lengthBytes > 0:
		return 1 + lengthBytes, 1 + lengthBytes + int(length), nil
	case len(data) > maxLengthBytes:
		return 0, 0, errMalformed
	}
	return 0, 0, nil
}

// fromBroker reports whether a broker may start a packet with that byte.
func fromBroker(first byte) bool {
	switch first {
	case typeConnectAck << 4, typePublishAck << 4, typeReceived << 4, typeRelease<<4 | 2, typeComplete << 4,
		typeSubscribeAck << 4, typeUnsubscribeAck << 4, typePingResponse << 4, typeDisconnect << 4:
		return true
	}
	return first>>4 == typePublish && qosOf(first) <= 2
}

func qosOf(first byte) byte { return first >> 1 & 3 }

// appendWithID appends a packet that holds only a packet id.
func appendWithID(out []byte, first byte, id uint16) []byte {
	return binary.BigEndian.AppendUint16(append(out, first, 2), id)
}

// framer splits a stream into packets. Its memory is bounded by the payload limit.
type framer struct {
	// buffer holds the start of a packet, between reads.
	buffer []byte
	// discard counts the bytes still to come of a packet that was cut.
	discard int
	packets []packet
}

// read reads once, and returns the number of bytes and the packets that they complete, even
// with an error. The packets share one string, and the slice is valid until the next read.
func (f *framer) read(source io.Reader, payloadLimit func() int64) (int, []packet, error) {
	if len(f.buffer) == cap(f.buffer) {
		f.buffer = slices.Grow(f.buffer, max(readBufferSize, len(f.buffer)))
	}
	clear(f.packets)
	n, err := source.Read(f.buffer[len(f.buffer):cap(f.buffer)])
	if n == 0 && err != nil {
		return 0, nil, &Hangup{cause: err}
	}
	data := f.buffer[:len(f.buffer)+n]
	dropped := min(f.discard, len(data))
	f.discard -= dropped
	rest, err := f.split(data[dropped:], payloadLimit())
	switch {
	case len(rest) == len(data):
		f.buffer = data
	case cap(data) > readBufferSize && len(rest) < readBufferSize:
		f.buffer = append(make([]byte, 0, readBufferSize), rest...)
	default:
		f.buffer = data[:copy(data, rest)]
	}
	return n, f.packets, err
}

// split sets packets to those that are whole in data, and returns what follows them.
func (f *framer) split(data []byte, payloadLimit int64) (rest []byte, err error) {
	f.packets = f.packets[:0]
	var text string
	for at := 0; at < len(data); {
		rest = data[at:]
		bodyAt, end, err := measure(rest)
		if err != nil || !fromBroker(rest[0]) || (end > headerAllowance && rest[0]>>4 != typePublish) {
			return nil, errMalformed
		}
		kept, cut := end, int64(end-bodyAt) > payloadLimit+headerAllowance
		if cut {
			kept = bodyAt + maxPreamble
		}
		if end == 0 || kept > len(rest) {
			return rest, nil
		}
		if text == "" {
			text = string(data)
		}
		f.packets = append(f.packets, packet{rest[0], text[at+bodyAt : at+kept], cut})
		f.discard = max(0, end-len(rest))
		at += end
	}
	return nil, nil
}
