package conn

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"weir/message/clock"
	"weir/mqttio/packet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// owner takes a connection's arrivals as a daemon does.
type owner struct {
	*Conn
	news chan struct{}
}

func dialTo(t *testing.T, listener net.Addr, webSocket bool) owner {
	host, port, _ := net.SplitHostPort(listener.String())
	o := owner{news: make(chan struct{}, 100)}
	o.Conn = Dial(Broker{Address: Address{Host: host, Port: port, WebSocket: webSocket}}, func() clock.Steady { return 0 }, func() { o.news <- struct{}{} })
	t.Cleanup(o.Close)
	return o
}

func (o owner) next() Arrival {
	<-o.news
	return o.Receive()
}

func TestAWebSocketsHTTPStatusIsNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	if err := dialTo(t, server.Listener.Addr(), true).next().Err; err == nil || !strings.Contains(err.Error(), "HTTP 403 Forbidden") {
		t.Errorf("the error is %v", err)
	}
}

func TestAConnectionWhoseOwnerIsStalledPingsByItselfAndKeepsTheAnswer(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	o := dialTo(t, listener.Addr(), false)
	broker, err := listener.Accept()
	if err != nil || !o.next().Opened {
		t.Fatal("it has not opened: ", err)
	}
	o.KeepAlive(time.Millisecond)
	ping := make([]byte, 2)
	if _, err := io.ReadFull(broker, ping); err != nil || string(ping) != "\xc0\x00" {
		t.Fatalf("the broker got %q, %v", ping, err)
	}
	defer broker.Close()
	_, _ = broker.Write([]byte("\xd0\x00\x40\x02\x00\x07"))
	o.Listen(Expectation{})
	if got := o.next().Packets; len(got) != 1 || got[0].Kind != packet.PublishAck {
		t.Errorf("the owner got %+v", got)
	}
}
