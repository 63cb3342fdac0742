package conn

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"time"
)

// pahoEnd is what paho takes for the network. Writing to it never blocks or fails, and
// it stays open until Close, since a call into paho that meets a loss blocks for seconds.
type pahoEnd struct {
	net.Conn // for its addresses

	writing sync.Mutex
	partial []byte
	take    func(packet []byte)

	reading sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	closed  bool
}

// newPahoEnd calls take with each packet that paho writes. Take may change it, but not keep it.
func newPahoEnd(stream net.Conn, take func(packet []byte)) *pahoEnd {
	p := &pahoEnd{Conn: stream, take: take}
	p.changed.L = &p.reading
	return p
}

// Write takes a packet, or the next part of one.
func (p *pahoEnd) Write(data []byte) (int, error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.partial = append(p.partial, data...)
	if _, end, _ := measure(p.partial); end > 0 && end == len(p.partial) {
		p.take(p.partial)
		if p.partial = p.partial[:0]; cap(p.partial) > readBufferSize {
			p.partial = nil
		}
	}
	return len(data), nil
}

// deliver gives paho a packet to read.
func (p *pahoEnd) deliver(first byte, body string) {
	p.reading.Lock()
	defer p.reading.Unlock()
	p.unread.Write(binary.AppendUvarint(append(p.unread.AvailableBuffer(), first), uint64(len(body))))
	p.unread.WriteString(body)
	p.changed.Signal()
}

func (p *pahoEnd) Read(into []byte) (int, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	for p.unread.Len() == 0 && len(into) > 0 {
		if p.closed {
			return 0, io.EOF
		}
		p.changed.Wait()
	}
	return p.unread.Read(into)
}

func (p *pahoEnd) Close() error {
	p.reading.Lock()
	defer p.reading.Unlock()
	p.closed = true
	p.changed.Broadcast()
	return nil
}

func (*pahoEnd) SetDeadline(time.Time) error      { return nil }
func (*pahoEnd) SetReadDeadline(time.Time) error  { return nil }
func (*pahoEnd) SetWriteDeadline(time.Time) error { return nil }
