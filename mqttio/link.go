package mqttio

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// link is the connection that paho is given. It buffers both ways, since paho
// makes several reads for each packet and a write for each acknowledgement.
type link struct {
	net.Conn
	socket io.Closer
	reader *packetReader
	mqtt5  bool

	closed    chan struct{}
	closeOnce sync.Once
	// linger makes Close wait for the broker to close first. Closing a socket with
	// unread input resets it, and the broker may then drop our last acknowledgements.
	linger atomic.Bool

	writing sync.Mutex
	buffer  []byte
	// expected counts the packets to come before the buffer is written.
	expected int
	failed   error
}

// writePiece is the most that is buffered, and that one write timeout covers.
const writePiece = 64 << 10

func newLink(conn net.Conn, socket io.Closer, gathering *gatherer, inbox *Inbox, mqtt5 bool) *link {
	l := &link{Conn: conn, socket: socket, mqtt5: mqtt5, closed: make(chan struct{})}
	l.reader = newPacketReader(conn, gathering, inbox, mqtt5, l.closed)
	return l
}

func (l *link) Read(p []byte) (int, error) { return l.reader.Read(p) }

// expect holds writes back until paho has written that many packets.
func (l *link) expect(packets int) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.expected += packets
}

// Lock and Unlock are called by paho.golang around the writes of one packet.
func (l *link) Lock() { l.writing.Lock() }

func (l *link) Unlock() {
	l.endPacket()
	l.writing.Unlock()
}

// Write takes a whole packet from paho.mqtt.golang, or part of one from paho.golang.
func (l *link) Write(p []byte) (int, error) {
	if l.mqtt5 {
		l.buffer = append(l.buffer, p...)
		return len(p), l.failed
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	l.buffer = append(l.buffer, p...)
	l.endPacket()
	return len(p), l.failed
}

// skip stands in for an expected packet that will not be written.
func (l *link) skip() {
	l.Lock()
	l.Unlock() //nolint:staticcheck // Unlock counts the packet
}

func (l *link) endPacket() {
	if l.expected = max(l.expected-1, 0); l.expected == 0 || len(l.buffer) >= writePiece {
		l.flush()
	}
}

func (l *link) flush() {
	for rest := l.buffer; len(rest) > 0 && l.failed == nil; {
		piece := rest[:min(len(rest), writePiece)]
		rest = rest[len(piece):]
		_ = l.Conn.SetWriteDeadline(time.Now().Add(writeTimeout))
		if _, l.failed = l.Conn.Write(piece); l.failed != nil {
			l.abort()
		}
	}
	if l.buffer = l.buffer[:0]; cap(l.buffer) > 2*writePiece {
		l.buffer = nil
	}
}

// SetWriteDeadline does nothing: flush sets its own.
func (l *link) SetWriteDeadline(time.Time) error { return nil }

func (l *link) Close() error {
	if l.linger.Load() {
		l.writing.Lock()
		l.flush()
		l.writing.Unlock()
		_, _ = io.Copy(io.Discard, l.Conn)
	}
	l.abort()
	return nil
}

func (l *link) abort() {
	l.closeOnce.Do(func() {
		close(l.closed)
		_ = l.socket.Close()
	})
}
