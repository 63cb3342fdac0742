package mqttio

import (
	"context"
	"fmt"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"
	"github.com/eclipse/paho.golang/paho/session/state"
)

// v5Session adds to paho.golang's session what its client lacks: the outcome of a
// publish that does not wait, and acknowledgements that leave at once, not on a ticker.
type v5Session struct {
	*state.State
	// next is the receipt for the publish under way.
	next *v5Receipt

	mutex    sync.Mutex
	receipts map[uint16]*v5Receipt
}

func newV5Session() *v5Session {
	return &v5Session{State: state.NewInMemory(), receipts: map[uint16]*v5Receipt{}}
}

func (s *v5Session) AddToSession(ctx context.Context, packet session.Packet) (<-chan packets.ControlPacket, error) {
	answer, err := s.State.AddToSession(ctx, packet)
	if publish, ok := packet.(*packets.Publish); ok && err == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.receipts[publish.PacketID] = s.next
	}
	return answer, err
}

func (s *v5Session) PacketReceived(packet *packets.ControlPacket, publishes chan<- *packets.Publish) error {
	var r *v5Receipt
	var outcome error
	switch p := packet.Content.(type) {
	case *packets.Puback:
		r, outcome = s.takeReceipt(p.PacketID), publishOutcome(p.ReasonCode, p.Properties)
	case *packets.Pubcomp:
		r = s.takeReceipt(p.PacketID)
	case *packets.Pubrec:
		if outcome = publishOutcome(p.ReasonCode, p.Properties); outcome != nil {
			r = s.takeReceipt(p.PacketID)
		}
	}
	err := s.State.PacketReceived(packet, publishes)
	if r != nil {
		r.finish(outcome)
	}
	return err
}

func (s *v5Session) takeReceipt(id uint16) *v5Receipt {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	r := s.receipts[id]
	delete(s.receipts, id)
	return r
}

// Ack ignores the client's own acknowledgement, which comes before a message is stored.
func (*v5Session) Ack(*packets.Publish) error { return nil }

type v5Acknowledger struct {
	session *v5Session
	id      uint16
	qos     byte
}

// Ack can fail only along with the connection, after which the message comes again.
func (a *v5Acknowledger) Ack() { _ = a.session.State.Ack(&packets.Publish{PacketID: a.id, QoS: a.qos}) }

type v5Receipt struct {
	done chan struct{}
	once sync.Once
	err  error
}

func (r *v5Receipt) finish(err error) *v5Receipt {
	r.once.Do(func() {
		r.err = err
		close(r.done)
	})
	return r
}

func (r *v5Receipt) Done() <-chan struct{} { return r.done }
func (r *v5Receipt) Error() error          { return r.err }

// firstFailure is the lowest reason code that is one.
const firstFailure = 0x80

var reasons = map[byte]string{
	0x80: "unspecified error", 0x81: "malformed packet", 0x82: "protocol error", 0x83: "implementation specific error",
	0x84: "unsupported protocol version", 0x87: "not authorized", 0x88: "server unavailable", 0x89: "server busy",
	0x8A: "banned", 0x8B: "server shutting down", 0x8D: "keepalive timeout",
	0x8E: "session taken over by another client with this client_id", 0x8F: "topic filter invalid", 0x90: "topic name invalid",
	0x93: "receive maximum exceeded", 0x95: "packet too large", 0x96: "message rate too high", 0x97: "quota exceeded",
	0x98: "administrative action", 0x99: "payload format invalid", 0x9A: "retain not supported", 0x9B: "QoS not supported",
	0x9E: "shared subscriptions not supported", 0x9F: "connection rate exceeded", 0xA2: "wildcard subscriptions not supported",
}

func describeReason(code byte, detail string) string {
	text := fmt.Sprintf("reason code 0x%02X", code)
	if name := reasons[code]; name != "" {
		text = name + " (" + text + ")"
	}
	if detail != "" {
		text += ": " + detail
	}
	return text
}

func publishOutcome(code byte, properties *packets.Properties) error {
	if code < firstFailure {
		return nil
	}
	detail := ""
	if properties != nil {
		detail = properties.ReasonString
	}
	return refusal(describeReason(code, detail))
}

func loginRefusal(code byte) refusal {
	switch code {
	case packets.ConnackInvalidClientID:
		return badClientID
	case packets.ConnackBadUsernameOrPassword:
		return badLogin
	case packets.ConnackNotAuthorized:
		return notAuthorised
	}
	return refusal("the broker refused the connection: " + describeReason(code, ""))
}
