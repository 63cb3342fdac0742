package conn

import (
	"encoding/binary"
	"io"
	"slices"

	"weir/mqttio/packet"
)

const (
	readBufferSize = 128 << 10
	// maxPreamble is the most that a PUBLISH's topic and id can take.
	maxPreamble = 2 + 65535 + 2
	// headerAllowance is what a packet may take beside a payload: the longest topic, and
	// about as much again for properties.
	headerAllowance = 128 << 10
)

// frame is an MQTT packet, less its length.
type frame struct {
	first byte
	body  string
	// cut counts the bytes that body lacks, if it is only the start of a PUBLISH that is too large.
	cut int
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
	switch flags := first & 0x0F; kindOf(first) {
	case packet.Publish:
		return qosOf(first) <= 2
	case packet.Release:
		return flags == releaseFlags
	case packet.ConnectAck, packet.PublishAck, packet.Received, packet.Complete, packet.SubscribeAck, packet.UnsubscribeAck, packet.Pong, packet.Disconnect:
		return flags == 0
	default:
		return false
	}
}

// releaseFlags is the bottom half of a PUBREL's first byte.
const releaseFlags = 2

func kindOf(first byte) packet.Kind { return packet.Kind(first >> 4) }

func qosOf(first byte) byte { return first >> 1 & 3 }

// framer splits a stream into packets. Its memory is bounded by the payload limit.
type framer struct {
	// buffer holds the start of a packet, between reads.
	buffer []byte
	// discard counts the bytes still to come of a packet that was cut.
	discard int
	frames  []frame
}

// read reads once, and returns the number of bytes and the packets that they complete, even
// with an error. The packets share one string, and the slice is valid until the next read.
func (f *framer) read(source io.Reader, payloadLimit int64) (int, []frame, error) {
	if len(f.buffer) == cap(f.buffer) {
		f.buffer = slices.Grow(f.buffer, max(readBufferSize, len(f.buffer)))
	}
	clear(f.frames)
	n, err := source.Read(f.buffer[len(f.buffer):cap(f.buffer)])
	if n == 0 && err != nil {
		return 0, nil, &Hangup{Cause: err}
	}
	data := f.buffer[:len(f.buffer)+n]
	dropped := min(f.discard, len(data))
	f.discard -= dropped
	rest, err := f.split(data[dropped:], payloadLimit)
	switch {
	case len(rest) == len(data):
		f.buffer = data
	case cap(data) > readBufferSize && len(rest) < readBufferSize:
		f.buffer = append(make([]byte, 0, readBufferSize), rest...)
	default:
		f.buffer = data[:copy(data, rest)]
	}
	return n, f.frames, err
}

// split sets frames to those that are whole in data, and returns what follows them.
func (f *framer) split(data []byte, payloadLimit int64) (rest []byte, err error) {
	f.frames = f.frames[:0]
	var text string
	for at := 0; at < len(data); {
		rest = data[at:]
		bodyAt, end, err := measure(rest)
		if err != nil || !fromBroker(rest[0]) || (end > headerAllowance && kindOf(rest[0]) != packet.Publish) {
			return nil, errMalformed
		}
		kept := end
		if int64(end-bodyAt) > payloadLimit+headerAllowance {
			kept = bodyAt + maxPreamble
		}
		if end == 0 || kept > len(rest) {
			return rest, nil
		}
		if text == "" {
			text = string(data)
		}
		f.frames = append(f.frames, frame{rest[0], text[at+bodyAt : at+kept], end - kept})
		f.discard = max(0, end-len(rest))
		at += end
	}
	return nil, nil
}
