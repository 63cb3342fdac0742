package watch

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"weir/internal/explain"
	"weir/message/jsonl"
	"weir/message/topic"
	"weir/processor"
)

const (
	// maxWaiting is the bytes of lines from which a watcher misses further ones.
	maxWaiting = 2 << 20
	maxRequest = 1 << 20
	// missedPrefix starts the line that counts those left out.
	missedPrefix = `{"missed":`
)

// watcher is the daemon's side of one weir watch.
type watcher struct {
	Request
	// ready is signalled when there is something to send.
	ready chan struct{}

	// mutex is never held during I/O.
	mutex   sync.Mutex
	waiting jsonl.Line
	// missed counts the lines left out after those that are waiting.
	missed int
}

// newWatcher reads a watcher's request, and leaves the answer to it waiting.
func newWatcher(connection io.Reader) (*watcher, error) {
	request, err := bufio.NewReader(io.LimitReader(connection, maxRequest)).ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	w := &watcher{ready: make(chan struct{}, 1), waiting: jsonl.Line("\n")}
	w.ready <- struct{}{}
	return w, json.Unmarshal(request, &w.Request)
}

func (w *watcher) show(effect *processor.Effect) {
	count, isWanted := Count{}, explain.Fate(effect) != ""
	if w.Counts {
		count = countOf(effect)
		isWanted = count != Count{}
	}
	if !isWanted || (len(w.Filters) > 0 && !topic.MatchAny(w.Filters, effect.Topic)) {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.waiting) >= maxWaiting {
		w.missed++
		return
	}
	if w.Counts {
		w.waiting = count.Append(w.waiting)
	} else {
		w.waiting = explain.Append(w.waiting, effect)
	}
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// take returns what waits to be sent, and takes spare as its next buffer.
func (w *watcher) take(spare jsonl.Line) jsonl.Line {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	lines := w.waiting
	if w.missed > 0 {
		lines = fmt.Appendf(lines, "%s%d}\n", missedPrefix, w.missed)
	}
	w.waiting, w.missed = spare[:0], 0
	return lines
}

// send writes lines until the watcher has left.
func (w *watcher) send(connection io.Writer, left <-chan struct{}) {
	var lines jsonl.Line
	for {
		select {
		case <-left:
			return
		case <-w.ready:
		}
		lines = w.take(lines)
		if _, err := connection.Write(lines); err != nil {
			return
		}
	}
}
