package mqttio

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"weir/message"
)

func streamOf(t *testing.T, payloadSizes ...int) *bytes.Buffer {
	t.Helper()
	var stream bytes.Buffer
	for i, size := range payloadSizes {
		p := &packets.PublishPacket{TopicName: "in", MessageID: uint16(i + 1), Payload: bytes.Repeat([]byte("x"), size)}
		p.MessageType, p.Qos = packets.Publish, 1
		if err := errors.Join(p.Write(&stream), packets.NewControlPacket(packets.Pingresp).Write(&stream)); err != nil {
			t.Fatal(err)
		}
	}
	return &stream
}

func TestAFarOversizePayloadIsDroppedAndItsNeighboursAreWhole(t *testing.T) {
	const limit = 200 << 10
	sizes := []int{0, limit, 2 * limit, 3 * limit, 127, 2 * limit, 1}
	for name, chop := range map[string]func(io.Reader) io.Reader{"by byte": iotest.OneByteReader, "by half": iotest.HalfReader} {
		inbox := NewInbox(func() {})
		inbox.SetPayloadLimit(limit)
		reader := newPacketReader(chop(streamOf(t, sizes...)), nil, inbox, false, nil)
		for i, size := range sizes {
			packet, err := packets.ReadPacket(reader)
			publish, isPublish := packet.(*packets.PublishPacket)
			if !isPublish || publish.TopicName != "in" || int(publish.MessageID) != i+1 {
				t.Fatalf("%s: packet %d is %.100v, %v", name, i, packet, err)
			}
			reader.deliver(Delivery{Incoming: message.Incoming{Message: message.Message{Payload: string(publish.Payload)}}})
			if got := inbox.Take(nil)[0]; got.Oversize != (size > limit) || (!got.Oversize && len(got.Payload) != size) {
				t.Errorf("%s: a payload of %d bytes arrives with %d, oversize %t", name, size, len(got.Payload), got.Oversize)
			}
			if _, err := packets.ReadPacket(reader); err != nil {
				t.Fatal(err)
			}
		}
		if len(reader.buffer) > 2*limit {
			t.Errorf("%s: the buffer has grown to %d bytes", name, len(reader.buffer))
		}
	}
}

func TestAFullInboxStopsReading(t *testing.T) {
	inbox, closed, stream := NewInbox(func() {}), make(chan struct{}), streamOf(t, 1)
	inbox.add(Delivery{Incoming: message.Incoming{Message: message.Message{Payload: strings.Repeat("x", inboxBytes)}}}, false)
	close(closed)
	reader, unread := newPacketReader(stream, nil, inbox, false, closed), stream.Len()
	if _, err := packets.ReadPacket(reader); err == nil || stream.Len() != unread {
		t.Errorf("read %d bytes: %v", unread-stream.Len(), err)
	}
	inbox.Take(nil)
	if _, err := packets.ReadPacket(reader); err != nil {
		t.Error(err)
	}
}

func TestWhatIsNoMQTTIsNamedAsSuch(t *testing.T) {
	reader := newPacketReader(bytes.NewReader(slices.Repeat([]byte{0xFF}, 10)), nil, nil, false, nil)
	if _, err := packets.ReadPacket(reader); !errors.Is(err, errMalformedPacket) {
		t.Error(err)
	}
}
