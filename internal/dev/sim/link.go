package sim

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"weir/mqttio/conn"
	"weir/mqttio/packet"
)

// network is the way to one broker.
type network struct {
	latency time.Duration
	// bandwidth is in bytes a second, or zero for no limit.
	bandwidth int
	// outages counts those in force, and outage says how they show.
	outages int
	outage  outage
	// carrier is nil unless the way is billed.
	carrier *carrier
}

type outage uint8

const (
	refusing outage = iota
	// silent lets a dial hang, and proxied accepts it and closes, as Docker's port proxy does.
	silent
	proxied
)

// client is what a link tells its owner.
type client interface {
	wake()
	sent(l *link, p *packet.Packet)
	received(l *link, p *packet.Packet)
	// waitsForDisk says that a real link would ping by itself.
	waitsForDisk() bool
}

// link is a connection to a model broker. It implements mqttio.Link, and carries packets as values.
type link struct {
	broker *broker
	client client
	name   string
	mqtt5  bool

	up, down pipe
	// broken says that nothing gets through any more, whether or not either end knows.
	broken bool

	// The client's end.
	unflushed                []packet.Packet
	arrival                  conn.Arrival
	listening, closed        bool
	keepsAlive, disconnected bool
	// owed has what the client has been given and not acknowledged.
	owed []owed
	// billed is what the link has cost.
	billed                 int64
	hasOpened, hasLoggedIn bool
	// hasPaused says that the client has stopped its input at some time.
	hasPaused bool

	// The broker's end.
	session    *session
	will       packet.Will
	hungUp     bool
	keepAlive  time.Duration
	lastPacket time.Duration
	limits     packet.Welcome
	unanswered []uint16
	onTheirWay int
	// receiveMaximum is the client's, if it has lowered that.
	receiveMaximum int
}

type owed struct {
	id    uint16
	size  int
	since time.Duration
}

// pipe is one direction. It is busy until free, and its last packet arrives at last.
type pipe struct{ free, last time.Duration }

func (b *broker) dial(c client, name string, mqtt5 bool) *link {
	l := &link{broker: b, client: c, name: name, mqtt5: mqtt5, listening: true}
	b.world.after(2*b.latency, func() {
		switch {
		case l.closed:
		case b.outages > 0 && b.outage == silent:
			l.charge(tcpHandshake)
		case b.outages > 0 && b.outage == refusing:
			l.charge(refusal)
			l.endForClient(errors.New("connection refused"))
		default:
			l.charge(tcpHandshake + tlsHandshake)
			l.arrival.Opened, l.hasOpened, b.links = true, true, append(b.links, l)
			c.wake()
			if b.outages > 0 {
				l.hangUp(false)
			}
		}
	})
	return l
}

func sizeOf(p *packet.Packet) int {
	if p.Kind == packet.Publish {
		return packet.PublishSize(&p.Message, p.QoS)
	}
	return 4
}

func (l *link) carry(through *pipe, size int, arrive func()) {
	w, n := l.broker.world, &l.broker.network
	through.free = max(through.free, w.now)
	if n.bandwidth > 0 {
		through.free += time.Duration(size) * time.Second / time.Duration(n.bandwidth)
	}
	through.last = max(through.last, through.free+n.latency)
	w.at(through.last, arrive)
}

// Receive implements mqttio.Link.
func (l *link) Receive() (arrival conn.Arrival) {
	if a := &l.arrival; l.listening && (a.Opened || a.Heard || a.Err != nil) {
		arrival, l.arrival, l.listening = l.arrival, conn.Arrival{}, false
	}
	for i := range arrival.Packets {
		l.client.received(l, &arrival.Packets[i])
	}
	return arrival
}

// Listen implements mqttio.Link.
func (l *link) Listen(conn.Expectation) {
	if !l.listening && (l.arrival.Heard || l.arrival.Err != nil) {
		l.client.wake()
	}
	l.listening = true
}

// Send implements mqttio.Link.
func (l *link) Send(p *packet.Packet) (int, error) {
	l.unflushed = append(l.unflushed, *p)
	return sizeOf(p), nil
}

// Flush implements mqttio.Link.
func (l *link) Flush() {
	b := l.broker
	l.chargeWrite(l.unflushed, false)
	for _, p := range l.unflushed {
		l.client.sent(l, &p)
		l.log("->", &p)
		l.carry(&l.up, sizeOf(&p), func() {
			if !l.broken && !l.hungUp {
				l.lastPacket = b.world.now
				b.receive(l, p)
			} else if p.Kind == packet.Publish && p.QoS == 0 {
				b.observer.sentOnce(&p.Incoming)
			}
		})
	}
	l.unflushed = l.unflushed[:0]
}

// Written implements mqttio.Link.
func (l *link) Written() bool { return len(l.unflushed) == 0 }

// KeepAlive implements mqttio.Link.
func (l *link) KeepAlive(time.Duration) { l.keepsAlive = true }

// Discard implements mqttio.Link. What is on a dead link never arrives in any case.
func (*link) Discard() {}

// Close implements mqttio.Link.
func (l *link) Close() {
	l.closed = true
	l.chargeClose()
	l.broker.world.logf("%s is closed by its client", l.name)
	l.carry(&l.up, 0, func() {
		if !l.broken {
			l.endForBroker()
		}
	})
}

func (l *link) toClient(p packet.Packet) {
	if l.hungUp {
		return
	}
	if p.Kind == packet.PublishAck || p.Kind == packet.Complete || p.Code.Failed() {
		l.unanswered = slices.DeleteFunc(l.unanswered, func(id uint16) bool { return id == p.ID })
	}
	if most := l.broker.discardsPast; most > 0 && l.broker.bandwidth > 0 && l.onTheirWay >= most {
		l.log("discarded:", &p)
		return
	}
	l.onTheirWay++
	// A large packet is heard while it is still coming.
	const segment = 1400
	size := sizeOf(&p)
	for ; size > segment && l.broker.bandwidth > 0; size -= segment {
		l.carry(&l.down, segment, func() { l.hear() })
	}
	l.carry(&l.down, size, func() {
		l.onTheirWay--
		if !l.broken {
			l.chargeWrite([]packet.Packet{p}, true)
		}
		if l.hear() {
			l.hasLoggedIn = l.hasLoggedIn || (p.Kind == packet.ConnectAck && p.Code == 0)
			l.log("<-", &p)
			l.arrival.Packets = append(l.arrival.Packets, p)
		}
	})
}

func (l *link) hear() bool {
	if l.broken || l.closed {
		return false
	}
	l.arrival.Heard = true
	if l.listening {
		l.client.wake()
	}
	return true
}

// hangUp closes the broker's end. A reset loses what is on its way.
func (l *link) hangUp(reset bool) {
	if l.hungUp {
		return
	}
	l.broker.world.logf("%s is closed by %s", l.name, l.broker.name)
	l.endForBroker()
	if l.broken {
		return
	}
	l.broken = reset
	l.carry(&l.down, 0, func() { l.endForClient(&conn.Hangup{Cause: io.EOF}) })
}

func (l *link) endForBroker() {
	l.hungUp = true
	l.broker.detach(l)
}

func (l *link) endForClient(err error) {
	if !l.closed {
		l.arrival.Err = err
		l.client.wake()
	}
}

// cut loses what is on its way. Each end finds out after a while, or only by its keepalive.
func (l *link) cut(clientKnows, brokerKnows bool) {
	w := l.broker.world
	w.logf("%s is cut", l.name)
	l.broken = true
	if clientKnows {
		w.after(l.broker.latency, func() { l.endForClient(&conn.Hangup{Cause: errors.New("connection reset")}) })
	}
	if brokerKnows {
		w.after(l.broker.latency, l.endForBroker)
	}
}

func (l *link) watchKeepAlive() {
	w := l.broker.world
	if l.keepsAlive && !l.closed && !l.broken && l.client.waitsForDisk() {
		l.lastPacket = w.now
	}
	switch end := l.lastPacket + l.keepAlive*3/2; {
	case l.hungUp:
	case w.now >= end:
		w.logf("%s has missed its keepalive", l.name)
		l.hangUp(true)
	default:
		w.at(end, l.watchKeepAlive)
	}
}

// checkLimits holds the client to what the broker has stated.
func (l *link) checkLimits(p *packet.Packet) {
	w, limits := l.broker.world, &l.limits
	if p.QoS > 0 {
		if slices.Contains(l.unanswered, p.ID) {
			w.failf("%s uses packet id %d twice", l.name, p.ID)
		}
		l.unanswered = append(l.unanswered, p.ID)
	}
	if (limits.ReceiveMaximum > 0 && len(l.unanswered) > limits.ReceiveMaximum) || (limits.MaxPacketSize > 0 && sizeOf(p) > limits.MaxPacketSize) ||
		p.QoS > limits.MaxQoS() || (p.Retained && limits.NoRetain) {
		w.failf("%s goes past the broker's limits, %+v", l.name, *limits)
	}
}

func (l *link) log(direction string, p *packet.Packet) {
	if l.broker.world.trace != nil {
		l.broker.world.logf("%s %s %s", l.name, direction, describe(p))
	}
}

func describe(p *packet.Packet) string {
	text := p.Kind.String()
	if p.ID != 0 {
		text += fmt.Sprint(" id ", p.ID)
	}
	switch p.Kind {
	case packet.Publish:
		return text + fmt.Sprintf(" #%d %s %.40s qos %d%s%s", serialOf(&p.Message), p.Topic, p.Payload, p.QoS, word(p.Dup, " dup"), word(p.Retained, " retained")+word(p.Tag != packet.NoTag, fmt.Sprint(" tag ", p.Tag)))
	case packet.ConnectAck:
		return text + word(p.Welcome.SessionPresent, " session present")
	case packet.Subscribe, packet.Unsubscribe:
		return text + fmt.Sprint(" ", p.Subscriptions)
	default:
		return text + word(p.Code.Failed(), " "+p.Reason().String())
	}
}

func word(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
