package conn

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"weir/budget"
)

// Bill is what a connection has cost so far, in bytes of IP packets both ways.
type Bill struct {
	Counted int64
	// Waiting is what it has been given to send, and has not counted yet.
	Waiting int64
}

// Bill may also be called after an error, until Close.
func (c *Conn) Bill() Bill {
	var bill Bill
	waiting := c.unflushed.Len() + c.writer.waiting() // first, since bytes move on from there
	if socket := c.socket.Load(); socket != nil {
		bill = socket.bill()
	}
	bill.Waiting += int64(waiting)
	bill.Counted += c.dialling.cost()
	return bill
}

// dialling estimates the attempts to connect, which leave no socket to ask.
type dialling struct {
	started time.Time
	// final is their cost, once they have ended.
	final atomic.Pointer[int64]
}

func (d *dialling) cost() int64 {
	if final := d.final.Load(); final != nil {
		return *final
	}
	// There may be an attempt over each version of IP, with an answer, and a repeat each second at first.
	const attempt, mostRepeats = 2 * (budget.Header + synOptions + moreForIPv6), 8
	return attempt * (1 + min(int64(time.Since(d.started)/time.Second), mostRepeats))
}

func (d *dialling) end(err error) {
	cost := d.cost()
	if errors.Is(err, syscall.ENETUNREACH) { // no packet has left
		cost = 0
	}
	d.final.CompareAndSwap(nil, &cost)
}

const (
	// synOptions is by how much the header of a first segment is longer.
	synOptions  = 8
	moreForIPv6 = 20
)

// traffic counts a socket's. Its own estimate stands where the system does not tell.
type traffic struct {
	header int64

	mutex sync.Mutex
	// written and read are bytes, and segments estimates those that carried and acknowledged them.
	written, read, segments int64
	// last outlasts the socket.
	last Bill
}

// systemCount is what the system has sent and received on a socket, again or not.
type systemCount struct{ sent, resent, received, segments int64 }

func headerFor(peer net.Addr) int64 {
	if tcp, ok := peer.(*net.TCPAddr); ok && tcp.IP.To4() == nil {
		return budget.Header + moreForIPv6
	}
	return budget.Header
}

func (t *traffic) add(total *int64, bytes int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	*total += int64(bytes)
	t.segments += 2 * ((int64(bytes) + budget.Segment - 1) / budget.Segment)
}

func (s *socket) bill() Bill {
	const handshake = 3
	t := &s.traffic
	t.mutex.Lock()
	defer t.mutex.Unlock()
	count, err := s.count(t.written)
	if errors.Is(err, errors.ErrUnsupported) {
		count, err = systemCount{sent: t.written, received: t.read, segments: t.segments + handshake}, nil
	}
	if err == nil {
		counted := count.sent + count.resent + count.received + count.segments*t.header + 2*synOptions
		t.last = Bill{Counted: max(t.last.Counted, counted), Waiting: max(0, t.written-count.sent)}
	}
	return t.last
}

// Close keeps the last bill, since a failed WebSocket closes the socket by itself.
func (s *socket) Close() error {
	s.bill()
	return s.Conn.Close()
}
