package conn

import (
	"context"
	"io"
	"runtime"
	"sync"
	"time"

	"weir/mqttio/packet"
)

// writer lets many packets leave in one write, and keeps a slow link from blocking the owner, who
// bounds its memory by what it keeps in flight. It sets no deadline.
type writer struct {
	wake chan struct{}

	mutex  sync.Mutex
	queued []byte
	// writing is the size of the write that is under way, and awaited says that the owner wants to hear of its end.
	writing int
	awaited bool
	// A ping of the writer's own follows maxQuiet without a write, unless that is zero. ownPings are unanswered.
	maxQuiet time.Duration
	ownPings int
}

// reusable empties a buffer, and lets it go if a large message has blown it up.
func reusable(buffer []byte) []byte {
	const maxIdle = 128 << 10
	if cap(buffer) > maxIdle {
		return nil
	}
	return buffer[:0]
}

func (w *writer) add(data []byte) {
	w.change(func() { w.queued = append(w.queued, data...) })
	runtime.Gosched() // on one thread, the write would otherwise wait for the owner's next sync
}

func (w *writer) keepAlive(maxQuiet time.Duration) { w.change(func() { w.maxQuiet = maxQuiet }) }

func (w *writer) change(do func()) {
	w.mutex.Lock()
	do()
	w.mutex.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// idleOrNotify reports whether all is written. If not, the owner is told when it is.
func (w *writer) idleOrNotify() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.awaited = w.writing > 0 || len(w.queued) > 0
	return !w.awaited
}

// waiting returns the bytes that the system may not have been handed yet.
func (w *writer) waiting() int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.writing + len(w.queued)
}

// takeOwnPing reports whether a ping's answer is to be kept from the owner. Answers are all alike,
// so at worst the owner gets that of a later ping.
func (w *writer) takeOwnPing() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	own := w.ownPings > 0
	if own {
		w.ownPings--
	}
	return own
}

// run ends with the connection. After a failed write the reader fails too, once it has had the broker's last words.
func (w *writer) run(life context.Context, stream io.Writer, notify func()) {
	var data []byte
	var quiet <-chan time.Time
	for lastWrite := time.Now(); ; {
		select {
		case <-w.wake:
		case <-quiet:
			quiet = nil
		case <-life.Done():
			return
		}
		var maxQuiet time.Duration
		data, maxQuiet = w.begin(data, lastWrite)
		if len(data) > 0 {
			if _, err := stream.Write(data); err != nil {
				return
			}
			lastWrite = time.Now()
		}
		if w.finish() {
			notify()
		}
		if quiet == nil && maxQuiet > 0 {
			quiet = time.After(maxQuiet - time.Since(lastWrite))
		}
	}
}

// begin returns what to write, and goes on in the memory of what has been written.
func (w *writer) begin(written []byte, lastWrite time.Time) (data []byte, maxQuiet time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.queued) == 0 && w.maxQuiet > 0 && time.Since(lastWrite) >= w.maxQuiet {
		w.queued = append(w.queued, byte(packet.Ping)<<4, 0)
		w.ownPings++
	}
	data, w.queued, w.writing = w.queued, reusable(written), len(w.queued)
	return data, w.maxQuiet
}

// finish reports whether to tell the owner.
func (w *writer) finish() (awaited bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	awaited, w.writing, w.awaited = w.awaited, 0, false
	return awaited
}
