package cli

import (
	"fmt"
	"io"
	"os"
	"time"
)

const progressInterval = 250 * time.Millisecond

// progress is a reader that shows on a terminal how far a file has been read.
type progress struct {
	file       *os.File
	terminal   io.Writer
	read, size int64
	next       time.Time
	shown      bool
}

// newProgress shows nothing for a pipe, whose size is not known.
func newProgress(file *os.File, terminal io.Writer) *progress {
	p := &progress{file: file, terminal: terminal, next: time.Now().Add(progressInterval)}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		p.size = info.Size()
	}
	return p
}

func (p *progress) Read(buffer []byte) (int, error) {
	n, err := p.file.Read(buffer)
	if p.read += int64(n); p.size > 0 && time.Now().After(p.next) {
		fmt.Fprintf(p.terminal, "\rReplaying: %d%% of %.0f MB", min(100, 100*p.read/p.size), float64(p.size)/1e6)
		p.next, p.shown = time.Now().Add(progressInterval), true
	}
	return n, err
}

func (p *progress) erase() {
	if p.shown {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.shown = false
	}
}

// above returns a writer to the same terminal that keeps its lines clear of the progress.
func (p *progress) above(out io.Writer) io.Writer { return erasingWriter{out, p} }

type erasingWriter struct {
	io.Writer
	progress *progress
}

func (w erasingWriter) Write(text []byte) (int, error) {
	w.progress.erase()
	return w.Writer.Write(text)
}
