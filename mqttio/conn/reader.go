package conn

import (
	"bufio"
	"context"
	"net"

	"weir/mqttio/packet"
)

// reader dials, and then reads. It hands over what it has each time that it must go back to the
// socket, so that one turn of the owner covers a whole read, whatever TLS or WebSocket make of it.
type reader struct {
	conn *Conn
	life context.Context

	framer   framer
	gatherer gatherer
	opened   bool
	expected Expectation
	arrival  Arrival
}

func (r *reader) run(broker *Broker) {
	stream, err := dial(r.life, broker, &r.conn.dialling, r.adopt)
	err = withRemedy(err)
	if err == nil {
		go r.conn.writer.run(r.life, stream, r.conn.notify)
		r.opened, r.arrival = true, Arrival{Opened: true}
		err = r.handOver()
	}
	for err == nil {
		var n int
		var frames []frame
		n, frames, err = r.framer.read(stream, r.expected.PayloadLimit)
		r.arrival.Bytes += n
		if decodeErr := r.decode(frames); decodeErr != nil {
			err = decodeErr
		}
	}
	r.arrival.Err = err
	_ = r.handOver() // it ends when the owner closes the connection
}

func (r *reader) decode(frames []frame) error {
	for _, f := range frames {
		p, err := r.conn.codec.decode(f)
		switch {
		case err != nil:
			return err
		case p.Kind == packet.Pong && r.conn.writer.takeOwnPing():
			continue
		case p.Kind == packet.Publish:
			r.gatherer.count(len(f.body), p.QoS)
		}
		r.arrival.Packets = append(r.arrival.Packets, p)
	}
	return nil
}

// handOver returns when the owner listens again.
func (r *reader) handOver() error {
	if r.life.Err() == nil {
		r.conn.arrivals <- r.arrival
		r.conn.notify()
	}
	select {
	case <-r.conn.listen:
	case <-r.life.Done():
		return net.ErrClosed
	}
	clear(r.arrival.Packets)
	r.arrival, r.expected = Arrival{Packets: r.arrival.Packets[:0]}, r.conn.expectation()
	return nil
}

// adopt returns the connection to put TLS or WebSocket on.
func (r *reader) adopt(tcp *net.TCPConn) net.Conn {
	s := newSocket(tcp)
	s.traffic.header = headerFor(tcp.RemoteAddr())
	r.conn.socket.Store(s)
	context.AfterFunc(r.life, func() { _ = s.Close() })
	return buffered{s, bufio.NewReaderSize(r, readBufferSize/2)}
}

// Read reads the socket.
func (r *reader) Read(into []byte) (int, error) {
	if r.opened && r.arrival.Heard {
		if err := r.handOver(); err != nil {
			return 0, err
		}
	}
	s := r.conn.socket.Load()
	n, err := s.read(into, &r.gatherer, r.expected)
	s.traffic.add(&s.traffic.read, n)
	r.arrival.Heard = n > 0
	return n, err
}

// buffered is a socket that is read through its reader.
type buffered struct {
	*socket
	in *bufio.Reader
}

func (b buffered) Read(into []byte) (int, error) { return b.in.Read(into) }

func (b buffered) Write(data []byte) (int, error) {
	b.traffic.add(&b.traffic.written, len(data))
	return b.socket.Write(data)
}
