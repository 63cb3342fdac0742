package testbed

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

// The ports lie below those that systems give to outgoing connections, so that one
// stays free while its server restarts.
const firstPort, portCount = 10000, 22000

var portsTried atomic.Int64

// FreeAddress returns a loopback address that nothing listens on, another at each call.
func FreeAddress() string {
	const spread = 7919 // keeps processes with neighbouring ids apart
	for {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(int64(os.Getpid())*spread+portsTried.Add(1))%portCount)
		if listener, err := net.Listen("tcp", address); (err == nil && listener.Close() == nil) || portsTried.Load() > portCount {
			return address
		}
	}
}
