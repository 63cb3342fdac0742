package conn

import (
	"sync"
	"time"
)

const (
	// slowLink is the rate, in bytes a second, at which the watchdog allows what is under way to travel.
	slowLink = 4 << 10
	// largestRecord is how much TLS may need before it hands anything on.
	largestRecord = 16 << 10
)

// watchdog ends a connection on which a ping goes unanswered. It waits for as long as anything
// arrives or Weir is not reading, and for the time that a slow link needs for what is ahead of the ping.
type watchdog struct {
	mutex sync.Mutex
	conn  *Conn       // nil unless watching
	timer *time.Timer // runs while there are pings
	pings []ping
	// heard is when anything last arrived, or zero while Weir is not reading.
	heard time.Time
	// confirmed is the position up to which the broker is known to have read.
	confirmed int64
}

type ping struct {
	sent     time.Time
	position int64
	answered chan struct{}
}

// Confirm pings the broker. The channel is closed at its answer, by which it has read all
// that was sent before.
func (c *Conn) Confirm() <-chan struct{} {
	w := &c.watchdog
	w.mutex.Lock()
	defer w.mutex.Unlock()
	p := ping{time.Now(), c.send([]byte{typePingRequest << 4, 0}), make(chan struct{})}
	if w.pings = append(w.pings, p); len(w.pings) == 1 {
		w.arm()
	}
	return p.answered
}

// Overran reports whether a large message was still under way after a whole keepalive.
// Some brokers then close the connection, so the next one needs a longer keepalive.
func (c *Conn) Overran() bool {
	w := &c.watchdog
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t := c.exchanges.firstAfter(w.confirmed)
	return t != nil && t.size >= slowLink && time.Since(t.Sent) >= c.welcome.keepAlive
}

func (w *watchdog) start(c *Conn) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.conn = c
	w.arm()
}

func (w *watchdog) stop() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.conn = nil
	w.arm()
}

func (w *watchdog) hear()  { w.setHeard(time.Now()) }
func (w *watchdog) pause() { w.setHeard(time.Time{}) }

func (w *watchdog) setHeard(at time.Time) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.heard = at
}

func (w *watchdog) confirm(position int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.confirmed = max(w.confirmed, position)
}

func (w *watchdog) answer() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.pings) > 0 {
		w.confirmed = max(w.confirmed, w.pings[0].position)
		close(w.pings[0].answered)
		w.pings = w.pings[1:]
		w.arm()
	}
}

// arm ends the connection, or sets the timer to look again. It needs the mutex.
func (w *watchdog) arm() {
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.conn == nil || len(w.pings) == 0 {
		return
	}
	left := w.patience() - w.silence()
	if left <= 0 {
		w.conn.end(ErrNoAnswer)
		return
	}
	w.timer = time.AfterFunc(left, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.arm()
	})
}

func (w *watchdog) silence() time.Duration {
	if w.heard.IsZero() {
		return 0
	}
	return min(time.Since(w.heard), time.Since(w.pings[0].sent))
}

// patience allows for the bytes up to the first packet that the broker will answer.
func (w *watchdog) patience() time.Duration {
	next := w.pings[0].position
	if t := w.conn.exchanges.firstAfter(w.confirmed); t != nil {
		next = min(next, t.position+largestRecord)
	}
	return w.conn.welcome.keepAlive + time.Duration(max(0, next-w.confirmed))*time.Second/slowLink
}
