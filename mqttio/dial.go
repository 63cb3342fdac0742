package mqttio

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"weir/mqttio/conn"
)

func dial(ctx context.Context, broker *conn.Broker, inbox *Inbox) (*link, error) {
	var secure *tls.Config
	if broker.Address.TLS {
		var err error
		if secure, err = broker.TLS.Load(); err != nil {
			return nil, err
		}
		if secure.ServerName == "" {
			secure.ServerName = broker.Address.Host
		}
	}
	if broker.Address.WebSocket {
		conn, err := dialWebSocket(ctx, broker.Address.URL(), secure)
		if err != nil {
			return nil, err
		}
		return newLink(conn, conn, nil, inbox, broker.MQTT5), nil
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", broker.Address.HostPort())
	if err != nil {
		return nil, err
	}
	socket, gathering := tune(socket)
	if secure == nil {
		return newLink(socket, socket, gathering, inbox, broker.MQTT5), nil
	}
	conn := tls.Client(socket, secure)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("the TLS handshake failed: %w", err)
	}
	return newLink(conn, socket, gathering, inbox, broker.MQTT5), nil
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
