//go:build !linux

package conn

import (
	"errors"
	"net"
)

// ConfirmsPromptly is true only on Linux.
const ConfirmsPromptly = false

// socket is the connection as it is: only on Linux is it tuned.
type socket struct {
	net.Conn
	traffic traffic
}

func newSocket(tcp *net.TCPConn) *socket { return &socket{Conn: tcp} }

func (s *socket) read(into []byte, _ *gatherer, _ Expectation) (int, error) { return s.Read(into) }

func (*socket) hurry() {}

func (*socket) count(int64) (systemCount, error) { return systemCount{}, errors.ErrUnsupported }
