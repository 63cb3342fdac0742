//go:build !linux

package mqttio

import "net"

// tune returns the socket as it is: only on Linux are reads gathered.
func tune(socket net.Conn) (net.Conn, *gatherer) { return socket, nil }
