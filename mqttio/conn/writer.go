package conn

import (
	"sync"
	"time"
)

// writer queues packets, so that many leave in one write and a slow link blocks no caller.
// The callers bound its size, by what they keep in flight.
type writer struct {
	flush chan struct{}

	mutex  sync.Mutex
	queued batch
	// total counts the bytes ever queued. A packet's position is the total with it.
	total int64
}

type batch struct {
	bytes []byte
	// unanswerable are the QoS 0 publishes in bytes, which are done once written.
	unanswerable []*Ticket
}

func newWriter() *writer { return &writer{flush: make(chan struct{}, 1)} }

// add queues a packet, and returns its position. A ticket is done once it is written.
func (w *writer) add(packet []byte, ticket *Ticket) int64 {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.queued.bytes = append(w.queued.bytes, packet...)
	if ticket != nil {
		w.queued.unanswerable = append(w.queued.unanswerable, ticket)
	}
	w.total += int64(len(packet))
	return w.total
}

// swap returns what is queued, and goes on in the memory of a batch that is written.
func (w *writer) swap(written batch) batch {
	const maxIdleBuffer = 128 << 10
	if cap(written.bytes) > maxIdleBuffer {
		written.bytes = nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	queued := w.queued
	w.queued = batch{written.bytes[:0], written.unanswerable[:0]}
	return queued
}

// Flush starts to write all that was published or acknowledged.
func (c *Conn) Flush() { signal(c.writer.flush) }

func (c *Conn) send(packet []byte) (position int64) {
	defer c.Flush()
	return c.writer.add(packet, nil)
}

// write runs until the connection ends. It sets no deadline: that is the watchdog's job.
func (c *Conn) write() {
	var b batch
	for {
		select {
		case <-c.writer.flush:
		case <-c.Lost():
			return
		}
		if b = c.writer.swap(b); len(b.bytes) == 0 {
			continue
		}
		n, err := c.stream.Write(b.bytes)
		if c.options.Traffic.Sent.Add(uint64(n)); err != nil {
			c.failWriting(err)
			return
		}
		for _, ticket := range b.unanswerable {
			ticket.finish(nil)
			signal(c.news)
		}
	}
}

// failWriting gives the reader time for the broker's last answers, and its reason for leaving.
func (c *Conn) failWriting(err error) {
	const lastWords = 100 * time.Millisecond
	select {
	case <-c.Lost():
	case <-time.After(lastWords):
		c.end(&Hangup{cause: err})
	}
}
