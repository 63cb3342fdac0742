package testbed

import (
	"fmt"
	"net"
	"os"
	"sync"
)

// The ports lie below those that systems give to outgoing connections, so that one
// stays free while its server restarts.
const firstPort, portCount = 10000, 22000

var ports struct {
	sync.Mutex
	tried int64
	// claims keep other test processes off a port: each holds its number for UDP.
	claims []net.PacketConn
}

// FreeAddress returns a loopback address that nothing listens on, another at each call.
func FreeAddress() string {
	const spread = 7919 // keeps processes with neighbouring ids apart
	ports.Lock()
	defer ports.Unlock()
	for {
		ports.tried++
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(int64(os.Getpid())*spread+ports.tried)%portCount)
		claim, err := net.ListenPacket("udp", address)
		if err == nil {
			ports.claims = append(ports.claims, claim)
		}
		if (err == nil && canListen(address)) || ports.tried > portCount {
			return address
		}
	}
}

func canListen(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil && Released(address)
}

// Released reports whether a listener that was closed has gone. A program that is
// being started at that moment keeps it open a little longer.
func Released(address string) bool {
	conn, err := net.DialTimeout("tcp", address, Patience)
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}
