package conn

import (
	"errors"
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
	raw     syscall.RawConn
	traffic traffic
	// counted is the segments so far, under the mutex of the traffic.
	counted int64

	lowWater int
	// mayGather says that the last read has emptied the socket.
	mayGather bool
	// patient says that a read is gathering input, and may be hurried.
	patient atomic.Bool
}

func newSocket(tcp *net.TCPConn) *socket {
	raw, _ := tcp.SyscallConn() // it fails only for a nil connection
	return &socket{Conn: tcp, raw: raw, lowWater: 1}
}

// read may first let input gather.
func (s *socket) read(into []byte, g *gatherer, expected Expectation) (n int, err error) {
	timedOut := s.mayGather && !s.gather(g.plan(time.Now(), expected))
	var errno syscall.Errno
	read := func(fd uintptr) (done bool) {
		n, errno = transfer(unix.SYS_READ, fd, into)
		if errno == unix.EAGAIN {
			s.setLowWater(fd, 1)
			timedOut = false // a wait in which nothing came held nothing up
		} else if n < len(into) {
			confirm(fd)
			if timedOut && n > 0 {
				// That lets go of what the broker has held back. An error shows again at the next read.
				more, _ := transfer(unix.SYS_READ, fd, into[n:])
				n += more
				g.timeOut()
			}
		}
		return errno != unix.EAGAIN
	}
	for err = s.raw.Read(read); os.IsTimeout(err); err = s.raw.Read(read) {
		_ = s.SetReadDeadline(time.Time{}) // it was a hurry that came late
	}
	s.mayGather = n < len(into)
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

// gather has the kernel wake nobody before the socket holds enough. It returns false if
// a wait for input has run its whole time.
func (s *socket) gather(g gathering) (inTime bool) {
	if g.bytes <= 0 {
		return true
	}
	_ = s.SetReadDeadline(time.Now().Add(g.patience))
	defer func() { _ = s.SetReadDeadline(time.Time{}) }()
	s.patient.Store(g.forInput)
	woken := false
	err := s.raw.Read(func(fd uintptr) (done bool) {
		s.setLowWater(fd, g.bytes)
		done, woken = woken || unread(fd) >= g.bytes, true
		return done
	})
	return !s.patient.Swap(false) || err == nil
}

func (s *socket) setLowWater(fd uintptr, bytes int) {
	if bytes != s.lowWater {
		s.lowWater = bytes
		setOption(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, int32(bytes))
	}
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

// count asks the kernel. One before 4.19 has no count of sent bytes, so all that was written stands in.
func (s *socket) count(written int64) (systemCount, error) {
	var info *unix.TCPInfo
	var infoErr error
	if err := s.raw.Control(func(fd uintptr) { info, infoErr = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) }); err != nil {
		return systemCount{}, err
	}
	if infoErr != nil || info.Segs_out == 0 {
		return systemCount{}, errors.ErrUnsupported
	}
	count := systemCount{int64(info.Bytes_sent - info.Bytes_retrans), int64(info.Bytes_retrans), int64(info.Bytes_received), s.segments(info)}
	if info.Bytes_sent == 0 {
		count.sent, count.resent = written-int64(info.Notsent_bytes), int64(info.Total_retrans)*int64(info.Snd_mss)
	}
	return count, nil
}

// segments goes on where the kernel's 32 bits wrap round.
func (s *socket) segments(info *unix.TCPInfo) int64 {
	s.counted += int64(info.Segs_out + info.Segs_in - uint32(s.counted))
	return s.counted
}

// confirm is what makes ConfirmsPromptly true. Linux forgets the option again by itself.
func confirm(fd uintptr) { setOption(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }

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
