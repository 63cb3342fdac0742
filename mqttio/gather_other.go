//go:build !linux

package mqttio

import "net"

// lowWaterWait returns nil: only on Linux are reads gathered.
func lowWaterWait(net.Conn) func(bytes int) (timedOut bool) { return nil }
