package conn

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"weir/message"
	"weir/message/clock"
)

const testLimit = 1000

// collector is a Receiver that keeps all.
type collector struct{ messages []Publication }

func (*collector) Begin(bool)            {}
func (*collector) PayloadLimit() int64   { return testLimit }
func (*collector) Accepts(bool) bool     { return true }
func (*collector) Room() <-chan struct{} { return nil }
func (*collector) Allowance() int        { return 0 }

func (c *collector) Receive(messages []Publication) error {
	c.messages = append(c.messages, messages...)
	return nil
}

// replayed is a connection on which a broker has said all that it will.
type replayed struct {
	pahoEnd
	source io.Reader
}

func (r *replayed) Read(into []byte) (int, error) { return r.source.Read(into) }

// readAll runs a reader over what follows a CONNACK, and returns its messages, its buffer's size and why it stopped.
func readAll(source io.Reader, mqtt5 bool) ([]Publication, int, error) {
	stream := &replayed{source: io.MultiReader(strings.NewReader("\x20\x03\x00\x00\x00"), source)}
	received := &collector{}
	r := newReader(Over(stream, Options{Broker: Broker{MQTT5: mqtt5}, Traffic: &Traffic{}, Now: func() clock.Steady { return 5 }}), received)
	err := r.run()
	return received.messages, cap(r.framer.buffer), err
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
	want := []Publication{
		{ID: 513, Dup: true, Incoming: message.Incoming{QoS: 1, Retained: true, Message: message.Message{Topic: "a/b", Payload: "\x00\xff", Properties: &message.Properties{
			UTF8: true, Expires: clock.Steady(5 + 2*time.Second), ContentType: "text", ResponseTopic: "r", CorrelationData: "c",
			User: []message.UserProperty{{Name: "k", Value: "1"}, {Name: "k", Value: "2"}},
		}}}},
		{ID: 2, Incoming: message.Incoming{QoS: 1, Oversize: true, Message: message.Message{Topic: "huge"}}},
		{Incoming: message.Incoming{Message: message.Message{Topic: "large", Payload: strings.Repeat("\x00", fits)}}},
		{Incoming: message.Incoming{Message: message.Message{Topic: "empty"}}},
	}
	for _, split := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.HalfReader, iotest.OneByteReader} {
		if got, buffer, _ := readAll(split(bytes.NewReader(stream)), true); !reflect.DeepEqual(got, want) || buffer > readBufferSize {
			t.Errorf("%d messages, the first %+v, and a buffer of %d bytes", len(got), got[:min(1, len(got))], buffer)
		}
	}
}

func TestWhatIsNotMQTTIsRefusedAtOnce(t *testing.T) {
	for _, stream := range []string{"HTTP/1.1 400", "\x15\x03\x01", "\x30\xff\xff\xff\xff\x01", "\x36\x00", "\x30\x02\x00\x09", "\x32\x05\x00\x01a\x00\x00", "\x90\xff\xff\x7f", "\x20\x02\x00\x00"} {
		if _, _, err := readAll(strings.NewReader(stream), false); err != errMalformed { //nolint:errorlint // it is not wrapped
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(encode(f, withEverything, withEverything), true)
	f.Add([]byte("\x32\x07\x00\x01a\x00\x01hi\xd0\x00\x40\x02\x00\x01\x62\x02\x00\x01\x90\x03\x00\x01\x01\xe0\x01\x8e"), false)
	f.Add([]byte("\x40\x08\x00\x01\x97\x04\x1f\x00\x01x\x30\xff\xff\xff\x7f\x00\x01a"), true)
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
