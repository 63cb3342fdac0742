package conn

import (
	"context"
	"io"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/log"
	"github.com/eclipse/paho.golang/paho/session"
)

// v5Session replaces paho.golang's session, which would keep a copy of each publish for a
// reconnection that never comes. It hands out packet ids, and returns the answers to
// subscriptions, which are all that reaches it.
type v5Session struct {
	publishing func(id uint16) bool

	mutex    sync.Mutex
	lastID   uint16
	requests map[uint16]chan packets.ControlPacket
}

func newV5Session(publishing func(id uint16) bool) *v5Session {
	return &v5Session{publishing: publishing, requests: map[uint16]chan packets.ControlPacket{}}
}

func (s *v5Session) AddToSession(_ context.Context, packet session.Packet) (<-chan packets.ControlPacket, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lastID++
	for s.lastID == 0 || s.lastID == exactlyOnceID || s.requests[s.lastID] != nil || s.publishing(s.lastID) {
		s.lastID++
	}
	packet.SetIdentifier(s.lastID)
	if packet.Type() == packets.PUBLISH {
		return nil, nil
	}
	s.requests[s.lastID] = make(chan packets.ControlPacket, 1)
	return s.requests[s.lastID], nil
}

func (s *v5Session) PacketReceived(packet *packets.ControlPacket, _ chan<- *packets.Publish) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if answer := s.requests[packet.PacketID()]; answer != nil {
		answer <- *packet
		delete(s.requests, packet.PacketID())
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
