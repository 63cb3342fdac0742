package mqttio

import (
	"net"
	"syscall"
	"time"
)

// lowWaterWait returns a function that waits until the socket holds some bytes or
// gatherTime is over. With SO_RCVLOWAT the kernel wakes nobody before that, whereas
// during a plain sleep each message would still wake Go's network poller.
func lowWaterWait(socket net.Conn) func(bytes int) (timedOut bool) {
	tcp, isTCP := socket.(*net.TCPConn)
	if !isTCP {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	// Errors are left to the read that follows.
	setLowWater := func(fd uintptr, bytes int) {
		_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
	}
	return func(bytes int) bool {
		woken := false
		_ = tcp.SetReadDeadline(time.Now().Add(gatherTime))
		err := raw.Read(func(fd uintptr) (done bool) {
			if done, woken = woken, true; !done {
				setLowWater(fd, bytes) // this wakes the poller if the bytes are there already
			}
			return done
		})
		_ = raw.Control(func(fd uintptr) { setLowWater(fd, 1) })
		_ = tcp.SetReadDeadline(time.Time{})
		return err != nil
	}
}
