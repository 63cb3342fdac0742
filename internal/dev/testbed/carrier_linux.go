package testbed

import (
	"context"
	"io"
	"net"
	"sync"

	"golang.org/x/sys/unix"
)

// Carrier is a TCP link to one address, which bills its clients by the kernel's count at its own end.
type Carrier struct {
	listener net.Listener
	mutex    sync.Mutex
	// clients stay open, so that their counts can still be read.
	clients []*net.TCPConn
}

// NewCarrier forwards connections to the target until Close.
func NewCarrier(target string) (*Carrier, error) {
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", FreeAddress())
	if err != nil {
		return nil, err
	}
	c := &Carrier{listener: listener}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			c.forward(client.(*net.TCPConn), target)
		}
	}()
	return c, nil
}

func (c *Carrier) forward(client *net.TCPConn, target string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.clients = append(c.clients, client)
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.CloseWrite()
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.CloseWrite()
	}()
}

// Address returns where the carrier listens.
func (c *Carrier) Address() string { return c.listener.Addr().String() }

// Billed returns the bytes of all IP packets so far, and the number of connections. It leaves out the
// contents of those that it has sent again, which a client's kernel does not count.
func (c *Carrier) Billed() (bytes int64, connections int) {
	const header = 52
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, client := range c.clients {
		raw, _ := client.SyscallConn() // it fails only for a nil connection
		_ = raw.Control(func(fd uintptr) {
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				bytes += int64(info.Bytes_sent-info.Bytes_retrans+info.Bytes_received) + header*int64(info.Segs_in+info.Segs_out)
			}
		})
	}
	return bytes, len(c.clients)
}

// Close ends the carrier.
func (c *Carrier) Close() {
	_ = c.listener.Close()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, client := range c.clients {
		_ = client.Close()
	}
}
