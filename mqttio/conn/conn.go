// Package conn is one connection to a broker, over MQTT 3.1.1 or 5.
//
// Paho logs in, subscribes, publishes and pings, but a Conn stands between it and the
// network. The Conn decodes incoming messages itself, in batches and with any topic;
// reads the answers to publishes; and decides when the link is dead, since only it
// knows whether silence is due to paused input or to a large message under way.
//
// Every Conn has a paho client of its own. Left to reconnect, paho reports
// unacknowledged publishes as done, and resends them out of order.
package conn

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"weir/message"
	"weir/message/clock"
)

const (
	// requestTimeout bounds a dial, a login and the broker's work on a subscription.
	requestTimeout = 20 * time.Second
	// leaveTimeout bounds a polite disconnect.
	leaveTimeout = 2 * time.Second
)

// Options describe a connection.
type Options struct {
	// Broker must have a ClientID.
	Broker Broker
	// Persistent asks the broker to keep the session while the client is away.
	Persistent bool
	// Now gives the time that message expiry is kept in.
	Now     func() clock.Steady
	Traffic *Traffic
}

// Traffic counts the bytes of MQTT packets, without those of TCP, TLS and WebSocket.
type Traffic struct{ Sent, Received atomic.Uint64 }

// Welcome is what a broker said on accepting a login.
type Welcome struct {
	SessionPresent bool
	// SessionLimit is how long it will keep a session, if Shortened says that this is not for ever.
	SessionLimit time.Duration
	Shortened    bool
	// NoRetain says that it keeps no retained messages, so that Publish leaves the flag out.
	NoRetain bool

	keepAlive   time.Duration
	maxInFlight int
}

// protocol is the paho client for one version of MQTT.
type protocol interface {
	// login may correct the defaults in welcome.
	login(ctx context.Context, welcome *Welcome) error
	// subscribe asks for QoS 1, and returns a code for each filter.
	subscribe(ctx context.Context, subscriptions []Subscription) ([]byte, error)
	unsubscribe(ctx context.Context, filters []string) error
	// publish has paho write m, soon. A *Refusal says that m cannot be sent.
	publish(m *message.Outgoing) error
	disconnect()
}

// Conn is a connection. One goroutine may publish while another subscribes and a third
// acknowledges. It must be ended by Leave or Close, once none of them is in a call.
type Conn struct {
	options  Options
	stream   net.Conn
	socket   *socket // under stream
	paho     *pahoEnd
	protocol protocol
	welcome  Welcome

	writer    *writer
	exchanges exchanges
	handover  handover
	// finishedEarlier says that any QoS 2 publish of an earlier connection is finished.
	finishedEarlier bool
	watchdog        watchdog
	// requests counts the calls that wait for the broker, and asked signals a new reason to read.
	requests atomic.Int32
	asked    chan struct{}
	leaving  atomic.Bool
	news     chan struct{}

	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
}

// Over returns a connection that speaks over stream, and is yet to log in.
func Over(stream net.Conn, options Options) *Conn { return newConn(stream, newSocket(stream), options) }

func newConn(stream net.Conn, socket *socket, options Options) *Conn {
	c := &Conn{options: options, stream: stream, socket: socket, asked: make(chan struct{}, 1), news: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.paho, c.writer = newPahoEnd(stream, c.fromPaho), newWriter()
	c.exchanges.publishes, c.exchanges.requests = map[uint16]*Ticket{}, map[uint16]uint16{}
	c.handover.taken = make(chan struct{}, 1)
	if options.Broker.MQTT5 {
		c.protocol = newV5(c)
	} else {
		c.protocol = newV3(c)
	}
	return c
}

// Login opens the session. Messages go to receiver, perhaps before Login returns.
func (c *Conn) Login(ctx context.Context, receiver Receiver) (Welcome, error) {
	const idsToSpare = 10_000 // MQTT 3.1.1 tells no limit
	reader := newReader(c, receiver)
	c.workers.Go(func() { c.end(reader.run()) })
	c.workers.Go(c.write)
	timeout := time.AfterFunc(requestTimeout, func() { c.end(ErrNoAnswer) })
	defer timeout.Stop()
	c.welcome = Welcome{keepAlive: c.options.Broker.KeepAlive, maxInFlight: idsToSpare}
	err := c.call(ctx, func(ctx context.Context) error { return c.protocol.login(ctx, &c.welcome) })
	if err == nil {
		c.watchdog.start(c)
	}
	return c.welcome, err
}

// call runs a call into paho that waits for the broker, and ends it along with the connection.
func (c *Conn) call(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	c.requests.Add(1)
	defer c.requests.Add(-1)
	c.awaitAnswer()
	err := do(ctx)
	if err != nil && c.Err() != nil {
		return c.Err()
	}
	return err
}

// awaitAnswer has the reader hurry on.
func (c *Conn) awaitAnswer() {
	signal(c.asked)
	c.socket.hurry()
}

// pahoFailed ignores what paho makes of its own disconnection, which must not cut Leave short.
func (c *Conn) pahoFailed(cause error) {
	if !c.leaving.Load() {
		c.end(cause)
	}
}

// fromPaho takes each whole packet that paho writes.
func (c *Conn) fromPaho(packet []byte) {
	switch packet[0] >> 4 {
	case typePublish:
		c.sendPublish(packet)
	case typePingRequest:
		// Paho is answered at once. The watchdog waits for the real answer.
		c.paho.deliver(typePingResponse<<4, "")
		c.Confirm()
	case typeSubscribe, typeUnsubscribe:
		c.exchanges.beginRequest(packet)
		c.send(packet)
	default:
		c.send(packet)
	}
}

// Lost is closed when the connection has ended.
func (c *Conn) Lost() <-chan struct{} { return c.life.Done() }

// Err says why the connection has ended, or is nil.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Fail ends the connection.
func (c *Conn) Fail(cause error) { c.end(cause) }

// News signals that a Ticket may be done, or a Confirm answered.
func (c *Conn) News() <-chan struct{} { return c.news }

// Leave disconnects politely. It lets the broker close first, since closing a socket
// with unread input resets it, and the broker may then drop the last acknowledgements.
func (c *Conn) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	c.leaving.Store(true)
	_ = c.call(ctx, func(ctx context.Context) error {
		c.protocol.disconnect()
		<-ctx.Done()
		return nil
	})
	c.Close()
}

// Close drops the connection. Once it returns, no ticket changes and no message arrives.
func (c *Conn) Close() {
	c.end(errors.New("Weir closed the connection")) //nolint:staticcheck // it is a name
	_ = c.socket.Close()
	_ = c.paho.Close()
	c.watchdog.stop()
	c.workers.Wait()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
