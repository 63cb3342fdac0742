// Package watch shows the fate of each message to people who may read the daemon's
// state, through a socket in the state directory.
//
// A watcher sends one line, a Request in JSON. The daemon answers with an
// empty line once it is watching, and then with the lines of package explain. Where it
// left some out, it sends {"missed":N}.
package watch

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"weir/processor"
)

const (
	// maxWatchers bounds the memory that watching takes. Further ones wait for their turn.
	maxWatchers = 16
	acceptPause = 100 * time.Millisecond
)

// Server serves watchers on its own goroutines. A nil Server is never watched.
type Server struct {
	path     string
	listener net.Listener
	closing  chan struct{}
	running  sync.WaitGroup

	// watchers is replaced as a whole, under changing, so that the daemon reads it without a lock.
	watchers atomic.Pointer[[]*watcher]
	changing sync.Mutex
}

// Listen opens the socket. The caller holds the state directory's lock, so one that
// is there already was left by a crash.
func Listen(stateDir string) (*Server, error) {
	s := &Server{path: filepath.Join(stateDir, socketName), closing: make(chan struct{})}
	s.watchers.Store(new([]*watcher))
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) open() error {
	listener, err := listen(filepath.Dir(s.path))
	if err != nil {
		return err
	}
	limited := netutil.LimitListener(listener, maxWatchers)
	s.listener = limited
	s.running.Go(func() { s.accept(limited) })
	return nil
}

// Reopen opens the socket anew if it has been removed.
func (s *Server) Reopen() {
	if s == nil {
		return
	}
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		_ = s.listener.Close()
		_ = s.open() // or the next call does it
	}
}

// Close sends watchers what they will take at once, drops them, and removes the socket.
func (s *Server) Close() {
	if s == nil {
		return
	}
	close(s.closing)
	_ = s.listener.Close()
	_ = os.Remove(s.path) // the next start removes it otherwise
	s.running.Wait()
}

// Watched reports whether anybody watches, and so whether the engine should trace.
func (s *Server) Watched() bool { return s != nil && len(*s.watchers.Load()) > 0 }

// Show tells watchers of the fates among the effects. It never waits for one.
func (s *Server) Show(effects []processor.Effect) {
	if s == nil {
		return
	}
	for _, w := range *s.watchers.Load() {
		for i := range effects {
			w.show(&effects[i])
		}
	}
}

func (s *Server) accept(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { s.serve(connection) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause) // out of file descriptors, for now
		}
	}
}

func (s *Server) serve(connection net.Conn) {
	defer connection.Close()
	done := make(chan struct{})
	defer close(done)
	s.running.Go(func() {
		const grace = 100 * time.Millisecond
		select {
		case <-s.closing:
			_ = connection.SetDeadline(time.Now().Add(grace)) // it fails only once the connection is closed
		case <-done:
		}
	})
	w, err := newWatcher(connection)
	if err != nil {
		return
	}
	s.change(func(all []*watcher) []*watcher { return append(all, w) })
	defer s.change(func(all []*watcher) []*watcher {
		return slices.DeleteFunc(all, func(other *watcher) bool { return other == w })
	})
	left := make(chan struct{})
	s.running.Go(func() {
		_, _ = connection.Read(make([]byte, 1)) // a watcher says no more, so this returns when it leaves
		close(left)
	})
	w.send(connection, left)
}

func (s *Server) change(edit func([]*watcher) []*watcher) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.watchers.Store(new(edit(slices.Clone(*s.watchers.Load()))))
}
