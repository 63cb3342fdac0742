package conn

import (
	"bytes"
	"cmp"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

const testLimit = 1000

// readAll returns the packets of a stream, the largest that their buffer was, and why reading stopped.
func readAll(source io.Reader, mqtt5 bool) (all []packet.Packet, buffer int, err error) {
	r := reader{conn: &Conn{codec: codec{mqtt5, func() clock.Steady { return 5 }}}}
	for err == nil {
		var frames []frame
		_, frames, err = r.framer.read(source, testLimit)
		err, buffer = cmp.Or(r.decode(frames), err), max(buffer, cap(r.framer.buffer))
	}
	return r.arrival.Packets, buffer, err
}

func encode(t testing.TB, publishes ...*packets.Publish) []byte {
	t.Helper()
	var out bytes.Buffer
	for _, p := range publishes {
		if _, err := p.WriteTo(&out); err != nil {
			t.Fatal(err)
		}
	}
	return out.Bytes()
}

var withEverything = &packets.Publish{Topic: "a/b", Payload: []byte("\x00\xff"), QoS: 1, PacketID: 513, Duplicate: true, Retain: true, Properties: &packets.Properties{
	PayloadFormat: new(byte(1)), MessageExpiry: new(uint32(2)), ContentType: "text", ResponseTopic: "r", CorrelationData: []byte("c"),
	SubscriptionIdentifier: new(300), User: []packets.User{{Key: "k", Value: "1"}, {Key: "k", Value: "2"}},
}}

func TestMessagesAreDecodedHoweverTheyAreSplit(t *testing.T) {
	const fits = testLimit + headerAllowance - 10
	stream := encode(t, withEverything,
		&packets.Publish{Topic: "huge", Payload: make([]byte, 4*fits), QoS: 1, PacketID: 2},
		&packets.Publish{Topic: "large", Payload: make([]byte, fits)},
		&packets.Publish{Topic: "empty"})
	want := []packet.Packet{
		{Kind: packet.Publish, ID: 513, Dup: true, Tag: packet.LiveTag, Incoming: message.Incoming{QoS: 1, Retained: true, Message: message.Message{Topic: "a/b", Payload: "\x00\xff", Properties: &message.Properties{
			UTF8: true, Expires: clock.Steady(5 + 2*time.Second), ContentType: "text", ResponseTopic: "r", CorrelationData: "c",
			User: []message.UserProperty{{Name: "k", Value: "1"}, {Name: "k", Value: "2"}},
		}}}},
		{Kind: packet.Publish, ID: 2, Details: &packet.Details{PayloadSize: 4*fits + 1}, Incoming: message.Incoming{QoS: 1, Oversize: true, Message: message.Message{Topic: "huge"}}},
		{Kind: packet.Publish, Incoming: message.Incoming{Message: message.Message{Topic: "large", Payload: strings.Repeat("\x00", fits)}}},
		{Kind: packet.Publish, Incoming: message.Incoming{Message: message.Message{Topic: "empty"}}},
	}
	for _, split := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.HalfReader, iotest.OneByteReader} {
		if got, buffer, _ := readAll(split(bytes.NewReader(stream)), true); !reflect.DeepEqual(got, want) || buffer > 3*readBufferSize {
			t.Errorf("%d messages, the first %+v, and a buffer of %d bytes", len(got), got[:min(1, len(got))], buffer)
		}
	}
}

func TestWhatIsNotMQTTIsRefusedAtOnce(t *testing.T) {
	for _, stream := range []string{"HTTP/1.1 400", "\x15\x03\x01", "\x30\xff\xff\xff\xff\x01", "\x36\x00", "\x30\x02\x00\x09", "\x32\x05\x00\x01a\x00\x00", "\x90\xff\xff\x7f", "\x20\x01\x00", "\x40\x01\x00"} {
		if _, _, err := readAll(strings.NewReader(stream), false); err != errMalformed { //nolint:errorlint // it is not wrapped
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestWhatAnMQTT5BrokerSaysIsNamed(t *testing.T) {
	const userProperty, reasonString = "\x26\x00\x01k\x00\x01v", "\x1f\x00\x04why\n"
	for stream, want := range map[string]string{
		"\xe0\x00":                        "normal disconnection (reason code 0x00)",
		"\xe0\x01\x9d":                    "server moved (reason code 0x9D)",
		"\xe0\x09\x98\x07" + reasonString: `administrative action (reason code 0x98): "why\n"`,
		"\x40\x12\x00\x01\x97\x0e" + userProperty + reasonString: `quota exceeded (reason code 0x97): "why\n"`,
		"\x20\x0a\x00\x8a\x07" + reasonString:                    `the broker refused the connection: banned (reason code 0x8A): "why\n"`,
		"\x20\x02\x00\x01":                                       "the broker refused the connection: it does not speak MQTT 5; try version: 3.1.1",
		"\x20\x02\x00\x00":                                       "the broker answers an MQTT 5 login as one of 3.1.1; try version: 3.1.1",
	} {
		all, _, err := readAll(strings.NewReader(stream), true)
		got := err.Error()
		if len(all) > 0 && all[0].Kind == packet.ConnectAck {
			got = LoginRefusal{all[0].Reason(), true}.Error()
		} else if len(all) > 0 {
			got = all[0].Reason().String()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", stream, got, want)
		}
	}
}

func TestABrokersLimitsAreRead(t *testing.T) {
	var stream bytes.Buffer
	_, err := (&packets.Connack{SessionPresent: true, Properties: &packets.Properties{
		MaximumQOS: new(byte(0)), RetainAvailable: new(byte(0)), SharedSubAvailable: new(byte(0)), ReceiveMaximum: new(uint16(10)),
		MaximumPacketSize: new(uint32(2000)), ServerKeepAlive: new(uint16(7)), SessionExpiryInterval: new(uint32(60)),
	}}).WriteTo(&stream)
	want := packet.Welcome{
		SessionPresent: true, NoQoS1: true, NoQoS2: true, NoRetain: true, NoShares: true, ReceiveMaximum: 10,
		MaxPacketSize: 2000, KeepAlive: 7 * time.Second, Shortened: true, SessionLimit: time.Minute,
	}
	if all, _, _ := readAll(&stream, true); err != nil || len(all) != 1 || all[0].Welcome != want {
		t.Errorf("%v: %+v", err, all)
	}
}

func TestAPublishTakesTheSizeThatIsReckonedAndReadsBack(t *testing.T) {
	c := codec{true, func() clock.Steady { return 5 }}
	decoded, _, _ := readAll(bytes.NewReader(encode(t, withEverything, &packets.Publish{Topic: "t", Payload: make([]byte, 200)})), true)
	if len(decoded) != 2 {
		t.Fatalf("%d messages are decoded", len(decoded))
	}
	for _, p := range decoded {
		var out bytes.Buffer
		p.Dup, p.Tag = false, packet.NoTag
		if err := c.encode(&out, &p); err != nil || out.Len() != packet.PublishSize(&p.Message, p.QoS) {
			t.Errorf("%d bytes, reckoned as %d: %v", out.Len(), packet.PublishSize(&p.Message, p.QoS), err)
		}
		if again, _, _ := readAll(&out, true); !reflect.DeepEqual(again, []packet.Packet{p}) {
			t.Errorf("%+v reads back as %+v", p, again)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(encode(f, withEverything, withEverything), true)
	f.Add([]byte("\x32\x07\x00\x01a\x00\x01hi\xd0\x00\x40\x02\x00\x01\x62\x02\x00\x01\x90\x03\x00\x01\x01\xe0\x01\x8e"), false)
	f.Add([]byte("\x40\x08\x00\x01\x97\x04\x1f\x00\x01x\x30\xff\xff\xff\x7f\x00\x01a"), true)
	f.Add([]byte("\x20\x08\x01\x00\x05\x21\x00\x0a\x24\x00\x90\x05\x00\x01\x00\x01\x87"), true)
	f.Fuzz(func(t *testing.T, stream []byte, mqtt5 bool) {
		whole, buffer, wholeErr := readAll(bytes.NewReader(stream), mqtt5)
		piecemeal, _, piecemealErr := readAll(iotest.OneByteReader(bytes.NewReader(stream)), mqtt5)
		if !reflect.DeepEqual(whole, piecemeal) || wholeErr.Error() != piecemealErr.Error() {
			t.Errorf("read whole: %+v, %v\nbyte by byte: %+v, %v", whole, wholeErr, piecemeal, piecemealErr)
		}
		if buffer > 4*readBufferSize {
			t.Errorf("the buffer has grown to %d bytes", buffer)
		}
	})
}
