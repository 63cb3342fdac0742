//go:build !linux

package conn

import "net"

// ConfirmsPromptly is true only on Linux.
const ConfirmsPromptly = false

// socket is the connection as it is: only on Linux is it tuned.
type socket struct {
	net.Conn
	gatherer *gatherer
}

func newSocket(c net.Conn) *socket { return &socket{Conn: c} }

func (*socket) hurry()       {}
func (*socket) confirmRead() {}
