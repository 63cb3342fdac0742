package conn

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/log"
	"github.com/eclipse/paho.golang/paho/session"
)

// v5Session replaces paho.golang's session, which would keep a copy of each publish for a
// reconnection that never comes. The Conn chooses packet ids and follows publishes, so
// all that is left is to return the answer to the one request that may be under way.
type v5Session struct {
	answer atomic.Pointer[chan packets.ControlPacket]
}

func (s *v5Session) AddToSession(_ context.Context, packet session.Packet) (<-chan packets.ControlPacket, error) {
	if packet.SetIdentifier(1); packet.Type() == packets.PUBLISH {
		return nil, nil
	}
	answer := make(chan packets.ControlPacket, 1)
	s.answer.Store(&answer)
	return answer, nil
}

func (s *v5Session) PacketReceived(packet *packets.ControlPacket, _ chan<- *packets.Publish) error {
	if answer := s.answer.Swap(nil); answer != nil {
		*answer <- *packet
	}
	return nil
}

func (*v5Session) ConAckReceived(io.Writer, *packets.Connect, *packets.Connack) error { return nil }
func (*v5Session) ConnectionLost(*packets.Disconnect) error                           { return nil }
func (*v5Session) PacketNotSent(uint16, <-chan packets.ControlPacket)                 {}
func (*v5Session) Ack(*packets.Publish) error                                         { return nil }
func (*v5Session) Close() error                                                       { return nil }
func (*v5Session) SetErrorLogger(log.Logger)                                          {}
func (*v5Session) SetDebugLogger(log.Logger)                                          {}
