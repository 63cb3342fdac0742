package conn

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ConfirmsPromptly says that TCP confirms what Weir reads without waiting for an MQTT
// acknowledgement to go with it. A broker that uses Nagle's algorithm, as Mosquitto does by
// default, sends nothing more until then, so only here may acknowledgements be deferred.
const ConfirmsPromptly = true

// socket is the connection beneath any TLS or WebSocket.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil unless it is TCP
}

func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c}
	if tcp, isTCP := c.(*net.TCPConn); isTCP {
		s.raw, _ = tcp.SyscallConn() // it fails only for a nil connection
	}
	return s
}

// confirmPromptly must follow each write, which makes Linux delay its confirmations again.
func (s *socket) confirmPromptly() { s.setOption(unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }

// setOption leaves an error for the next read to report.
func (s *socket) setOption(level, option uintptr, value int32) {
	if s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) {
			_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, level, option, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
		})
	}
}
