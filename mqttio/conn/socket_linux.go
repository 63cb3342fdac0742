package conn

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ConfirmsPromptly says that TCP confirms what Weir reads without waiting for an MQTT
// acknowledgement to go with it. A broker that uses Nagle's algorithm, as Mosquitto does by
// default, sends nothing more until then, so only here may acknowledgements be deferred.
const ConfirmsPromptly = true

// socket is the connection beneath any TLS. Its system calls are raw: they never block, and an
// ordinary one would wake the Go runtime's monitor thread each time that the process has been idle.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil unless it is TCP
	// beforeRead is called when the last read has emptied the socket. It may gather.
	beforeRead func()

	emptied   bool
	lowWater  int
	gathering atomic.Bool
}

func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c, lowWater: 1, beforeRead: func() {}}
	if tcp, isTCP := c.(*net.TCPConn); isTCP {
		s.raw, _ = tcp.SyscallConn() // it fails only for a nil connection
	}
	return s
}

func (s *socket) Read(into []byte) (n int, err error) {
	if s.emptied {
		s.beforeRead()
	}
	var errno syscall.Errno
	err = s.raw.Read(func(fd uintptr) (done bool) {
		if n, errno = transfer(unix.SYS_READ, fd, into); errno == unix.EAGAIN {
			s.setLowWater(fd, 1)
		}
		return errno != unix.EAGAIN
	})
	switch s.emptied = n < len(into); {
	case os.IsTimeout(err): // a hurry that came too late
		_ = s.SetReadDeadline(time.Time{})
		return s.Read(into)
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	case n == 0 && len(into) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s *socket) Write(data []byte) (written int, err error) {
	var errno syscall.Errno
	err = s.raw.Write(func(fd uintptr) (done bool) {
		for errno = 0; written < len(data) && errno == 0; {
			var n int
			n, errno = transfer(unix.SYS_WRITE, fd, data[written:])
			written += n
		}
		return errno != unix.EAGAIN
	})
	if err == nil && errno != 0 {
		err = errno
	}
	return written, err
}

// gather has the kernel wake nobody before the socket holds enough, and reports whether it did in time.
func (s *socket) gather(g gathering) (inTime bool) {
	_ = s.SetReadDeadline(time.Now().Add(g.patience))
	s.gathering.Store(g.patience > answerGathering)
	waited := false
	err := s.raw.Read(func(fd uintptr) (done bool) {
		if done, waited = waited, true; !done {
			s.setLowWater(fd, g.bytes)
			return unread(fd) >= g.bytes
		}
		return true
	})
	s.gathering.Store(false)
	_ = s.SetReadDeadline(time.Time{})
	return err == nil
}

// hurry ends a long gathering, from any goroutine.
func (s *socket) hurry() {
	if s.gathering.Swap(false) {
		_ = s.SetReadDeadline(time.Unix(1, 0))
	}
}

// confirmPromptly must follow each write, which makes Linux delay its confirmations again.
func (s *socket) confirmPromptly() {
	if s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) { setOption(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
}

func (s *socket) setLowWater(fd uintptr, bytes int) {
	if bytes != s.lowWater {
		s.lowWater = bytes
		setOption(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, int32(bytes))
	}
}

// setOption leaves an error for the next read to report.
func setOption(fd, level, option uintptr, value int32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, level, option, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
}

func unread(fd uintptr) int {
	var bytes int32
	_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SIOCINQ, uintptr(unsafe.Pointer(&bytes)))
	return int(bytes)
}

func transfer(call, fd uintptr, data []byte) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}
