package conn

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/websocket"
	"golang.org/x/sys/unix"
)

func TestTCPKeepAliveIsOffWithAndWithoutWebSocket(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			_ = socket.Close()
		}
	}))
	defer server.Close()
	for _, webSocket := range []bool{false, true} {
		o, on := dialTo(t, server.Listener.Addr(), webSocket), -1
		if arrival := o.next(); !arrival.Opened {
			t.Fatal(arrival.Err)
		}
		_ = o.socket.Load().raw.Control(func(fd uintptr) { on, _ = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_KEEPALIVE) })
		if o.Close(); on != 0 {
			t.Errorf("with WebSocket %v, SO_KEEPALIVE is %d", webSocket, on)
		}
	}
}

func TestFailedAttemptsAreBilled(t *testing.T) {
	page := make([]byte, 3000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
	for _, least := range []int64{int64(len(page)), 100} { // an HTTP error, and then a closed port
		o := dialTo(t, server.Listener.Addr(), true)
		if o.next().Err == nil || o.Bill().Counted < least || o.Bill().Counted > least+1500 {
			t.Errorf("the bill is %+v, want a little over %d", o.Bill(), least)
		}
		server.Close()
	}
}
