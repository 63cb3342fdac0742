// Package mqttio connects Weir to brokers: a Subscriber that fills an Inbox, and
// Publishers that drain queues. It is the only importer of the paho libraries.
//
// Every connection gets a new paho client, and reconnecting is done here. Left to
// reconnect by itself, paho reports unacknowledged publishes as done and resends
// them out of order.
package mqttio

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/conn"
)

const (
	// requestTimeout bounds a dial, a handshake and a subscription.
	requestTimeout = 20 * time.Second
	// writeTimeout bounds the writing of one piece of the write buffer.
	writeTimeout = 30 * time.Second
	// closeTimeout bounds a polite disconnect.
	closeTimeout = 2 * time.Second
)

// Endpoint is one client of one broker.
type Endpoint struct {
	Broker   conn.Broker
	ClientID string
	// Persistent asks the broker to keep the session while the client is away.
	Persistent bool
	// Now gives the time that message expiry is kept in.
	Now func() clock.Steady
}

// client is one connection, over either protocol version.
type client interface {
	// subscribe asks for QoS 1, and returns the reason for each filter that is refused.
	subscribe(ctx context.Context, filters []string) (refused map[string]string, err error)
	unsubscribe(ctx context.Context, filters []string) error
	// publish sends m after those before it, without waiting for the broker.
	publish(m *message.Outgoing) receipt
	// window is how many publishes may await their receipts.
	window() int
	disconnect()
}

// receipt is the outcome of a publish. Done may never come once a connection is
// lost. An Error that is no refusal means that the connection is of no more use.
type receipt interface {
	Done() <-chan struct{}
	Error() error
}

// unanswered is the receipt of a publish that the end of its connection overtook.
type unanswered struct{}

func (unanswered) Done() <-chan struct{} { return nil }
func (unanswered) Error() error          { return nil }

// refusal is a broker's considered no, to a login or to a message.
type refusal string

func (r refusal) Error() string { return string(r) }

// connection is a client, the link under it, and the news of its end.
type connection struct {
	client
	link *link

	lost     chan struct{}
	loseOnce sync.Once
	cause    error
}

func (c *connection) lose(cause error) {
	c.loseOnce.Do(func() {
		if cause == nil {
			cause = errors.New("the connection was closed")
		}
		c.cause = cause
		close(c.lost)
	})
}

// await waits for a receipt, or for the end of the connection or of ctx.
func (c *connection) await(ctx context.Context, r receipt) error {
	select {
	case <-r.Done():
		return r.Error()
	case <-c.lost:
		return c.cause
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unlessLost returns the result of call, or ifLost if the connection ends first. A call
// into paho.mqtt.golang that meets that end blocks for its whole write timeout, so
// call may outlive this function and must own what it uses.
func unlessLost[T any](c *connection, call, ifLost func() T) T {
	result := make(chan T, 1)
	go func() { result <- call() }()
	select {
	case r := <-result:
		return r
	case <-c.lost:
		return ifLost()
	}
}

// publishAll sends the messages in order, and returns a receipt for each.
func (c *connection) publishAll(messages ...message.Outgoing) []receipt {
	if len(messages) == 0 {
		return nil
	}
	c.link.expect(len(messages))
	own := slices.Clone(messages)
	return unlessLost(c, func() []receipt {
		receipts := make([]receipt, len(own))
		for i := range own {
			receipts[i] = c.publish(&own[i])
		}
		return receipts
	}, func() []receipt { return slices.Repeat([]receipt{unanswered{}}, len(own)) })
}

// connect dials and logs in. Messages go to inbox, which is nil for a publisher.
func connect(ctx context.Context, endpoint *Endpoint, inbox *Inbox) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	link, err := dial(ctx, &endpoint.Broker, inbox)
	if err != nil {
		return nil, err
	}
	c := &connection{link: link, lost: make(chan struct{})}
	if endpoint.Broker.MQTT5 {
		c.client, err = connectV5(ctx, endpoint, c)
	} else {
		c.client, err = connectV3(ctx, endpoint, c)
	}
	if err != nil {
		_ = link.Close()
		return nil, err
	}
	return c, nil
}

var errNoAnswer = errors.New("the broker did not answer in time")

// leave disconnects politely, making sure that the broker has read all that was written.
func (c *connection) leave() {
	giveUp := time.AfterFunc(closeTimeout, c.link.abort)
	defer giveUp.Stop()
	c.link.linger.Store(true)
	c.disconnect()
	_ = c.link.Close()
}
