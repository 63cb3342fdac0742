package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/gorilla/websocket"
)

// dial returns the stream of MQTT packets. Adopt is given the TCP connection, which it must come to close.
func dial(ctx context.Context, broker *Broker, attempts *dialling, adopt func(*net.TCPConn) net.Conn) (io.ReadWriter, error) {
	secure, err := broker.tlsConfig()
	if err != nil {
		return nil, err
	}
	dialTCP := func(ctx context.Context, network, address string) (net.Conn, error) {
		// MQTT has a keepalive of its own, and TCP's would cost bytes on a metered link.
		tcp, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
		attempts.end(err)
		if err != nil {
			return nil, err
		}
		return adopt(tcp.(*net.TCPConn)), nil
	}
	if broker.Address.WebSocket {
		return dialWebSocket(ctx, broker.Address.URL(), &websocket.Dialer{
			NetDialContext: dialTCP, Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, Subprotocols: []string{"mqtt"},
		})
	}
	plain, err := dialTCP(ctx, "tcp", broker.Address.HostPort())
	if err != nil || secure == nil {
		return plain, err
	}
	stream := tls.Client(plain, secure)
	if err := stream.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("the TLS handshake failed: %w", err)
	}
	return stream, nil
}

// tlsConfig returns nil for a broker without TLS.
func (b *Broker) tlsConfig() (secure *tls.Config, err error) {
	if b.Address.TLS {
		secure, err = b.TLS.Load()
		if err == nil && secure.ServerName == "" {
			secure.ServerName = b.Address.Host
		}
	}
	return secure, err
}

func dialWebSocket(ctx context.Context, url string, dialer *websocket.Dialer) (io.ReadWriter, error) {
	socket, response, err := dialer.DialContext(ctx, url, nil) //nolint:bodyclose // gorilla's needs no closing
	if errors.Is(err, websocket.ErrBadHandshake) && response != nil {
		return nil, fmt.Errorf("the server answered the WebSocket request with HTTP %d %s; check the URL's path, and any token in it",
			response.StatusCode, http.StatusText(response.StatusCode))
	}
	if err != nil {
		return nil, err
	}
	return &webSocket{Conn: socket}, nil
}

// webSocket joins a WebSocket's messages into one stream.
type webSocket struct {
	*websocket.Conn
	message io.Reader // nil between two
}

func (w *webSocket) Read(into []byte) (n int, err error) {
	for n == 0 && err == nil {
		if w.message == nil {
			if _, w.message, err = w.NextReader(); err != nil {
				return 0, err
			}
		}
		n, err = w.message.Read(into)
		if errors.Is(err, io.EOF) {
			w.message, err = nil, nil
		}
	}
	return n, err
}

func (w *webSocket) Write(data []byte) (int, error) {
	return len(data), w.WriteMessage(websocket.BinaryMessage, data)
}
