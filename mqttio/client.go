// Package mqttio keeps Weir connected to brokers. A Client subscribes, filling an Inbox;
// or publishes, draining queues; or does both over one connection.
package mqttio

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"weir/message/clock"
	"weir/mqttio/conn"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 5 * time.Second
	// A connection that lasted this long starts the backoff afresh.
	steadyAfter = time.Second
	// maxKeepAlive is about the most that MQTT can express.
	maxKeepAlive = 18 * time.Hour
)

// Broker says how to reach a broker.
type Broker = conn.Broker

// Options describe a client. It needs an Input, an Output or both.
type Options struct {
	// Broker must have a ClientID.
	Broker Broker
	// Persistent asks the broker to keep the session while the client is away.
	Persistent bool
	Input      *Input
	Output     *Output
	// Now gives the time that message expiry is kept in.
	Now func() clock.Steady
	Log *zap.Logger
}

// Client is one MQTT client of one broker, through any number of connections.
type Client struct {
	// Subscriber is nil without an Input.
	Subscriber *Subscriber
	publisher  *publisher // nil without an Output
	health     *health

	options   conn.Options
	keepAlive time.Duration // as configured
	dial      func(context.Context, conn.Options) (*conn.Conn, error)
}

// NewClient returns a client to Run.
func NewClient(options Options) *Client {
	h := newHealth(&options.Broker, options.Log)
	c := &Client{
		health: h, keepAlive: options.Broker.KeepAlive, dial: conn.Dial,
		options: conn.Options{Broker: options.Broker, Persistent: options.Persistent, Now: options.Now, Traffic: &h.traffic},
	}
	if options.Input != nil {
		c.Subscriber = newSubscriber(&options, h)
	}
	if options.Output != nil {
		c.publisher = newPublisher(options.Output, options.Broker.Pace, h)
	}
	return c
}

// Status may be called from any goroutine.
func (c *Client) Status() Status { return c.health.status() }

// Run connects again and again until ctx ends. It then waits a little for what is in
// flight, so that a clean stop sends nothing twice, and disconnects.
func (c *Client) Run(ctx context.Context) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		ended := c.runConnection(ctx)
		if ended.worked {
			backoff = minBackoff
		}
		if ended.retryIn == 0 {
			ended.retryIn = backoff/2 + rand.N(backoff/2)
		}
		if !sleep(ctx, ended.retryIn) {
			return
		}
	}
}

// ending is what the end of one connection means for the next.
type ending struct {
	// worked says that the connection was of use, so that the next is tried soon.
	worked bool
	// busy says that Weir had just sent something which the broker may have taken offence at.
	busy bool
	// retryIn is set if the end was foreseen, and replaces the backoff.
	retryIn time.Duration
}

func (c *Client) runConnection(ctx context.Context) ending {
	connection, welcome, err := c.connect(ctx)
	if err != nil {
		if _, refused := errors.AsType[conn.LoginRefusal](err); refused {
			c.options.Broker.KeepAlive = c.keepAlive
		}
		if ctx.Err() == nil {
			c.health.failedToConnect(err)
		}
		return ending{}
	}
	started := time.Now()
	c.health.connected(welcome, c.Subscriber != nil)
	err = c.serve(ctx, connection, welcome)
	if ctx.Err() != nil {
		connection.Leave()
	} else {
		connection.Close()
	}
	ended := c.conclude(connection, err)
	lasted := time.Since(started)
	ended.worked = ended.worked || lasted >= steadyAfter
	if ctx.Err() == nil {
		c.health.lost(err, lasted, ended)
	}
	return ended
}

func (c *Client) connect(ctx context.Context) (connection *conn.Conn, welcome conn.Welcome, err error) {
	if connection, err = c.dial(ctx, c.options); err != nil {
		return nil, welcome, err
	}
	if c.Subscriber != nil {
		welcome, err = c.Subscriber.login(ctx, connection)
	} else {
		welcome, err = connection.Login(ctx, noInput{})
	}
	if err != nil {
		connection.Close()
	}
	return connection, welcome, err
}

// serve returns why the connection is of no more use, or anything once ctx has ended.
func (c *Client) serve(ctx context.Context, connection *conn.Conn, welcome conn.Welcome) error {
	if c.Subscriber == nil {
		return c.publisher.serve(ctx, connection, welcome)
	}
	// Subscribing comes first and alone, so that it is clear what a broker closes the connection on.
	if err := c.Subscriber.join(ctx, welcome); err != nil {
		return err
	}
	if c.publisher == nil {
		return c.Subscriber.serve(ctx, connection)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	subscribed := make(chan struct{})
	go func() {
		defer close(subscribed)
		cancel(c.Subscriber.serve(ctx, connection))
	}()
	cancel(c.publisher.serve(ctx, connection, welcome))
	<-subscribed
	return context.Cause(ctx)
}

// conclude draws the conclusions from a connection that is closed.
func (c *Client) conclude(connection *conn.Conn, cause error) (ended ending) {
	overran := connection.Overran()
	if keepAlive := &c.options.Broker.KeepAlive; overran {
		*keepAlive = min(2**keepAlive, maxKeepAlive)
	} else {
		*keepAlive = c.keepAlive
	}
	if c.publisher != nil {
		ended = c.publisher.conclude(mayRefuse(cause) && !overran)
	}
	if c.Subscriber != nil && c.Subscriber.conclude() {
		ended.worked, ended.busy = true, true // it has shown something about a filter
	}
	return ended
}

// mayRefuse reports whether the end of a connection may be the broker's way to say no.
func mayRefuse(cause error) bool {
	hangup, ok := errors.AsType[*conn.Hangup](cause)
	return ok && hangup.MayRefuse()
}

// noInput is the receiver of a connection that subscribes to nothing.
type noInput struct{}

func (noInput) Begin(bool)                       {}
func (noInput) PayloadLimit() int64              { return 0 }
func (noInput) Accepts(bool) bool                { return true }
func (noInput) Allowance() int                   { return 0 }
func (noInput) Room() <-chan struct{}            { return nil }
func (noInput) Receive([]conn.Publication) error { return nil }

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
