package mqttio

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"weir/message"
	"weir/mqttio/conn"
)

// onLoopback serves one connection over TCP.
func (b *fakeBroker) onLoopback(t *testing.T) Broker {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		defer listener.Close()
		if far, err := listener.Accept(); err == nil {
			b.accept(far)
		}
	}()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	return Broker{Address: conn.Address{Host: host, Port: port}, ClientID: "weir", KeepAlive: time.Minute}
}

func TestListenGivesLargePayloadsWhole(t *testing.T) {
	large, enough := strings.Repeat("\x00x", 2<<20), errors.New("enough")
	b := &fakeBroker{}
	b.onSubscribe = func(string) answer {
		b.send(publish{topic: "a", payload: large, id: 1, retain: true})
		return accept
	}
	err := Listen(t.Context(), b.onLoopback(t), []string{"#"}, zap.NewNop(), func(batch []message.Incoming) error {
		if m := batch[0]; m.Payload != large || !m.Retained {
			t.Errorf("got %d bytes, retained: %v", len(m.Payload), m.Retained)
		}
		return enough
	})
	if !errors.Is(err, enough) {
		t.Errorf("Listen returned %v", err)
	}
}

func TestListenFailsOnARefusedFilter(t *testing.T) {
	b := &fakeBroker{onSubscribe: func(string) answer { return 0x80 }}
	if err := Listen(t.Context(), b.onLoopback(t), []string{"a/#"}, zap.NewNop(), nil); err == nil || !strings.Contains(err.Error(), `"a/#"`) {
		t.Errorf("Listen returned %v", err)
	}
}
