package mqttio

import (
	"io"
	"net"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tunedSocket is a TCP connection that wakes as few threads as it can, since a
// wake-up costs as much as several messages.
//
// Its system calls are raw. They never block, and an ordinary one would wake the
// Go runtime's monitor thread each time that the process comes out of idleness.
type tunedSocket struct {
	net.Conn
	raw       syscall.RawConn
	gathering *gatherer
	alarm     *socketAlarm

	reading  sync.Mutex
	lowWater int
	drained  bool
}

// tune returns the socket to use in place of the given one, and its gatherer.
// Where that cannot be done it returns the socket itself, and nil.
func tune(socket net.Conn) (net.Conn, *gatherer) {
	tcp, isTCP := socket.(*net.TCPConn)
	if !isTCP {
		return socket, nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return socket, nil
	}
	alarm, err := newSocketAlarm(raw)
	if err != nil {
		return socket, nil
	}
	s := &tunedSocket{Conn: socket, raw: raw, gathering: newGatherer(), alarm: alarm, lowWater: 1}
	return s, s.gathering
}

func (s *tunedSocket) Read(p []byte) (n int, err error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	timedOut := s.drained && !s.gather()
	var errno syscall.Errno
	err = s.raw.Read(func(fd uintptr) (done bool) {
		if n, errno = transfer(unix.SYS_READ, fd, p); errno == unix.EAGAIN {
			s.setLowWater(fd, 1)
		} else if timedOut && 0 < n && n < len(p) {
			n += readHeldBack(fd, p[n:])
		}
		return errno != unix.EAGAIN
	})
	s.drained = n < len(p)
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

// gather waits for more to arrive, if that is worth it, and reports whether it came in time.
func (s *tunedSocket) gather() (inTime bool) {
	bytes, patience := s.gathering.plan()
	if bytes == 0 {
		return true
	}
	_ = s.raw.Control(func(fd uintptr) { s.setLowWater(fd, bytes) })
	if inTime = s.alarm.wait(patience); !inTime {
		s.gathering.noteTimeout()
	}
	return inTime
}

// readHeldBack gets what a sender on this machine that uses Nagle's algorithm, as
// Mosquitto does by default, holds back until TCP acknowledges the last. Linux sends
// that acknowledgement only once the socket is empty. An error shows again, as the
// connection's end, at the next read.
func readHeldBack(fd uintptr, p []byte) int {
	setOption(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	n, _ := transfer(unix.SYS_READ, fd, p)
	return n
}

func (s *tunedSocket) Write(p []byte) (written int, err error) {
	var errno syscall.Errno
	err = s.raw.Write(func(fd uintptr) (done bool) {
		for errno = 0; written < len(p) && errno == 0; {
			var n int
			n, errno = transfer(unix.SYS_WRITE, fd, p[written:])
			written += n
		}
		return errno != unix.EAGAIN
	})
	if err == nil && errno != 0 {
		err = errno
	}
	return written, err
}

func (s *tunedSocket) Close() error {
	s.alarm.close()
	return s.Conn.Close()
}

// setLowWater makes the kernel wake nobody before the socket holds that many bytes.
// A read still returns what there is.
func (s *tunedSocket) setLowWater(fd uintptr, bytes int) {
	if bytes != s.lowWater {
		s.lowWater = bytes
		setOption(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, int32(bytes))
	}
}

// setOption leaves an error for the next read to report.
func setOption(fd, level, option uintptr, value int32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, level, option, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
}

func transfer(call, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}
