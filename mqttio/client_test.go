package mqttio

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"weir/message"
)

// stuckClient loses its connection during each call, and then blocks as paho.mqtt.golang does.
type stuckClient struct {
	client
	conn *connection
}

func (c *stuckClient) block() error {
	c.conn.lose(io.EOF)
	time.Sleep(writeTimeout)
	return errors.New("broken by timeout")
}

func (c *stuckClient) publish(*message.Outgoing) receipt {
	return (&v5Receipt{done: make(chan struct{})}).finish(c.block())
}

func (c *stuckClient) subscribe(context.Context, []string) (map[string]string, error) {
	return nil, c.block()
}

func (c *stuckClient) unsubscribe(context.Context, []string) error { return c.block() }

func (*stuckClient) window() int { return 1 }

func TestALossDuringACallIsNoticedAtOnce(t *testing.T) {
	publishing := func(failedAlone bool) func(context.Context, *connection) error {
		return func(ctx context.Context, conn *connection) error {
			p := NewPublisher(Endpoint{}, &listQueue{messages: make([]message.Outgoing, 1)}, nil, zap.NewNop())
			p.failedAlone = failedAlone
			return p.serve(ctx, conn)
		}
	}
	subscribing := func(subscriptions Subscriptions) func(context.Context, *connection) error {
		return func(ctx context.Context, conn *connection) error {
			s := NewSubscriber(Endpoint{}, NewInbox(func() {}), zap.NewNop())
			s.Subscribe(subscriptions)
			return s.serve(ctx, conn)
		}
	}
	for name, serve := range map[string]func(context.Context, *connection) error{
		"publish":     publishing(false),
		"witness":     publishing(true),
		"subscribe":   subscribing(Subscriptions{Wanted: []string{"a"}}),
		"unsubscribe": subscribing(Subscriptions{Stale: []string{"a"}}),
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, started := &connection{link: &link{}, lost: make(chan struct{})}, time.Now()
			conn.client = &stuckClient{conn: conn}
			if err := serve(t.Context(), conn); !errors.Is(err, io.EOF) || time.Since(started) > 0 {
				t.Errorf("%s: %v, after %v of virtual time", name, err, time.Since(started))
			}
			time.Sleep(writeTimeout) // lets the abandoned call end
		})
	}
}
