package mqttio_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"weir/internal/dev/testbed"
	"weir/message"
	"weir/mqttio"
	"weir/mqttio/conn"
)

func TestListenFailsOnARefusedFilter(t *testing.T) {
	mock, err := testbed.NewMock(testbed.Manners{Subscribe: func(string) byte { return 0x80 }})
	if err != nil {
		t.Fatal(err)
	}
	defer mock.Close()
	host, port, _ := net.SplitHostPort(mock.Address())
	broker := mqttio.Broker{Address: conn.Address{Host: host, Port: port}, ClientID: "weir", KeepAlive: time.Minute}
	err = mqttio.Listen(t.Context(), broker, []string{"a/#"}, zap.NewNop(), func([]message.Incoming) error { return errors.New("a message") })
	if err == nil || !strings.Contains(err.Error(), `"a/#"`) {
		t.Errorf("Listen returned %v", err)
	}
}
