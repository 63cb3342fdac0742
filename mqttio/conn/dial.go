package conn

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// Dial reaches the broker, and sends no MQTT packet yet.
func Dial(ctx context.Context, options Options) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, ErrNoAnswer)
	defer cancel()
	address := options.Broker.Address
	secure, err := options.Broker.tlsConfig()
	if err != nil {
		return nil, err
	}
	if address.WebSocket {
		stream, err := dialWebSocket(ctx, address.URL(), secure)
		if err != nil {
			return nil, err
		}
		return newConn(stream, newSocket(underlying(stream)), options), nil
	}
	// MQTT has a keepalive of its own, and TCP's would cost bytes on a metered link.
	tcp, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address.HostPort())
	if err != nil {
		return nil, err
	}
	socket := newSocket(tcp)
	if secure == nil {
		return newConn(socket, socket, options), nil
	}
	stream := tls.Client(socket, secure)
	if err := stream.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("the TLS handshake failed: %w", err)
	}
	return newConn(stream, socket, options), nil
}

// underlying returns the connection beneath any WebSocket and TLS.
func underlying(c net.Conn) net.Conn {
	if layered, ok := c.(interface{ NetConn() net.Conn }); ok {
		return underlying(layered.NetConn())
	}
	return c
}

// tlsConfig returns nil for a broker without TLS.
func (b *Broker) tlsConfig() (secure *tls.Config, err error) {
	if b.Address.TLS {
		if secure, err = b.TLS.Load(); err == nil && secure.ServerName == "" {
			secure.ServerName = b.Address.Host
		}
	}
	return secure, err
}

// dialWebSocket lets ctx interrupt paho's dialler, which takes only a timeout.
func dialWebSocket(ctx context.Context, url string, secure *tls.Config) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := mqtt.NewWebsocket(url, secure, requestTimeout, nil, nil)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
