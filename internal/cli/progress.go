package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const progressInterval = 250 * time.Millisecond

// progress is a bar on a terminal. Work that is soon done never shows one. It is safe
// for concurrent use.
type progress struct {
	terminal io.Writer // nil if there is none
	mutex    sync.Mutex
	next     time.Time
	shown    bool
}

func newProgress(out io.Writer) *progress {
	if !isTerminal(out) {
		return &progress{}
	}
	return &progress{terminal: out, next: time.Now().Add(progressInterval)}
}

// show draws the share of an activity that is done, from 0 to 1.
func (p *progress) show(activity string, done float64) {
	const width = 30
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.terminal == nil || time.Now().Before(p.next) {
		return
	}
	done = min(done, 1)
	fmt.Fprintf(p.terminal, "\r%s [%-*s] %3.0f%%\x1b[K", activity, width, strings.Repeat("=", int(width*done)), 100*done)
	p.next, p.shown = time.Now().Add(progressInterval), true
}

func (p *progress) erase() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.shown {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.shown = false
	}
}

// above returns a writer to the same terminal that keeps its lines clear of the bar.
func (p *progress) above(out io.Writer) io.Writer { return erasingWriter{out, p} }

type erasingWriter struct {
	io.Writer
	progress *progress
}

func (w erasingWriter) Write(text []byte) (int, error) {
	w.progress.erase()
	return w.Writer.Write(text)
}

// reporting returns a reader that tells what share of file has been read. It tells
// nothing of a pipe, whose size is not known.
func reporting(file *os.File, report func(done float64)) io.Reader {
	if size := sizeOf(file); size > 0 {
		return &reportingReader{Reader: file, size: size, report: report}
	}
	return file
}

// sizeOf returns 0 where the size is not known.
func sizeOf(file *os.File) int64 {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

type reportingReader struct {
	io.Reader
	read, size int64
	report     func(done float64)
}

func (r *reportingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.read += int64(n)
	r.report(float64(r.read) / float64(r.size))
	return n, err
}
