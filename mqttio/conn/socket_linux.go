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
	raw      syscall.RawConn // nil unless it is TCP
	gatherer *gatherer       // nil until the login

	lowWater int
	// patient says that a read is gathering input, and may be hurried.
	patient atomic.Bool
}

// newSocket can be read and written only if c is TCP.
func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c, lowWater: 1}
	if tcp, isTCP := c.(*net.TCPConn); isTCP {
		s.raw, _ = tcp.SyscallConn() // it fails only for a nil connection
	}
	return s
}

func (s *socket) Read(into []byte) (n int, err error) {
	var errno syscall.Errno
	mayGather, gathered, timedOut := s.gatherer != nil, false, false
	read := func(fd uintptr) (done bool) {
		if n, errno = transfer(unix.SYS_READ, fd, into); errno == unix.EAGAIN {
			gathered = s.prepareWait(fd, mayGather) || gathered
			mayGather, timedOut = false, false // a wait in which nothing came held nothing up
		} else if n < len(into) {
			setOption(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) // see ConfirmsPromptly
		}
		return errno != unix.EAGAIN
	}
	for err = s.raw.Read(read); os.IsTimeout(err); err = s.raw.Read(read) {
		timedOut = s.patient.Load()
		s.endGathering()
	}
	if timedOut {
		s.gatherer.timeOut()
	}
	if gathered {
		s.endGathering()
	}
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	case n == 0 && len(into) > 0:
		return 0, io.EOF
	}
	return n, nil
}

// prepareWait has the kernel wake nobody before the socket holds enough, if that is more than a byte.
func (s *socket) prepareWait(fd uintptr, mayGather bool) (gathers bool) {
	var g gathering
	if mayGather {
		g = s.gatherer.plan(time.Now())
	}
	if bytes := max(g.bytes, 1); bytes != s.lowWater {
		s.lowWater = bytes
		setOption(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, int32(bytes))
	}
	if g.bytes > 0 {
		_ = s.SetReadDeadline(time.Now().Add(g.patience))
		s.patient.Store(g.forInput)
	}
	return g.bytes > 0
}

func (s *socket) endGathering() {
	s.patient.Store(false)
	_ = s.SetReadDeadline(time.Time{})
}

// hurry ends a gathering of input, from any goroutine.
func (s *socket) hurry() {
	if s.patient.Swap(false) {
		_ = s.SetReadDeadline(time.Unix(1, 0))
	}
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

// setOption leaves an error for the next read to report.
func setOption(fd, level, option uintptr, value int32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, level, option, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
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
