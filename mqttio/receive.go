package mqttio

import (
	"errors"

	"weir/message/clock"
	"weir/mqttio/conn"
	"weir/mqttio/inbound"
	"weir/mqttio/liveness"
	"weir/mqttio/packet"
)

var (
	errOutOfTurn  = errors.New("the broker sent a packet out of turn; is this an MQTT port?")
	errLongReplay = errors.New("closed by Weir, since live input was waiting behind many retained messages")
)

// receive takes each packet from the broker to the rules that it concerns.
func (c *client) receive(now clock.Steady) {
	if c.link == nil || (c.state < up && c.outdated()) { // its login must not count for the new settings
		return
	}
	arrival := c.link.Receive()
	defer c.readMeter()
	c.health.current.Received += uint64(arrival.Bytes)
	if arrival.Heard {
		c.reading = false
		c.watchdog.Heard(now)
	}
	if arrival.Opened {
		c.logIn(now)
	}
	for i := 0; i < len(arrival.Packets) && c.link != nil; i++ {
		if err := c.route(now, &arrival.Packets[i]); err != nil {
			c.end(now, err)
		}
	}
	if arrival.Err != nil && c.link != nil {
		c.end(now, arrival.Err)
	}
}

func (c *client) logIn(now clock.Steady) {
	b := &c.role.Broker
	login := packet.Login{ClientID: b.ClientID, Username: b.Username, Password: string(b.Password), KeepAlive: c.keepAlive, Persistent: c.role.Persistent, Will: c.role.Will}
	if c.role.Metered != 0 {
		login.ReceiveMaximum = meteredWindow
	}
	c.meterHandshake()
	c.logins().Sent(now)
	c.health.current.Login = now
	c.become(now, loggingIn)
	c.send(now, packet.Packet{Kind: packet.Connect, Details: &packet.Details{Login: login}})
}

func (c *client) route(now clock.Steady, p *packet.Packet) error {
	if p.Kind == packet.Disconnect {
		return &conn.Hangup{Reason: p.Reason()}
	}
	if c.state == loggingIn && p.Kind == packet.Publish {
		return nil // mochi may send one too early, and then resends it
	}
	if (c.state == loggingIn) != (p.Kind == packet.ConnectAck) {
		return errOutOfTurn
	}
	switch p.Kind {
	case packet.ConnectAck:
		return c.welcome(now, p)
	case packet.Publish:
		c.meterArrival(now, p)
		c.takeMessage(now, p)
	case packet.Release: // from a broker that ignores the QoS of the subscription
		c.send(now, packet.Packet{Kind: packet.Complete, ID: p.ID})
	case packet.Pong:
		c.takePong(now)
	case packet.SubscribeAck, packet.UnsubscribeAck:
		c.watchdog.Answered()
		if c.subscriber != nil {
			c.subscriber.Answer(now, p)
		}
	default:
		c.watchdog.Answered()
		if c.role.Publishes {
			c.side.Sender.Answer(now, p)
		}
	}
	return nil
}

func (c *client) welcome(now clock.Steady, p *packet.Packet) error {
	if p.Code != 0 {
		return conn.LoginRefusal{Reason: p.Reason(), MQTT5: c.role.Broker.MQTT5}
	}
	keepAlive := c.keepAlive
	if p.Welcome.KeepAlive > 0 { // at zero the broker needs no pings, but Weir does, to find a dead link
		keepAlive = min(keepAlive, p.Welcome.KeepAlive)
	}
	c.meterWelcome()
	c.become(now, up)
	c.connected, c.terms = now, &packet.Terms{Welcome: p.Welcome, Persistent: c.role.Persistent, MQTT5: c.role.Broker.MQTT5}
	// The answers to regular pings tell which input can no longer be resent.
	c.watchdog = liveness.NewWatchdog(now, keepAlive, c.role.Subscribes && c.role.Persistent)
	c.link.KeepAlive(keepAlive)
	c.logins().Accepted()
	c.side.accepted = append(c.side.accepted, Login{c.role.Subscribes, c.role.Publishes, p.Welcome.SessionPresent})
	c.health.connected(now, &c.role, &p.Welcome)
	if c.role.Subscribes {
		endsSession := p.Welcome.Shortened && p.Welcome.SessionLimit < loginTimeout
		c.subscriber = c.side.subscriber
		c.subscriber.Connect(now, c.terms)
		c.side.Inbox.Connect(c.role.Persistent && !endsSession, p.Welcome.SessionPresent)
	}
	if c.role.Publishes {
		c.side.Sender.Connect(now, c.terms)
	}
	return nil
}

func (c *client) takeMessage(now clock.Steady, p *packet.Packet) {
	if c.subscriber == nil {
		return
	}
	if p.QoS > 0 {
		c.terms.IDs.NoteTheirs(p.ID)
	}
	inbox := c.side.Inbox
	c.subscriber.See(now, p)
	overlap := inbound.Overlap{Replaced: c.subscriber.Replaces(p.Topic)}
	overlap.Peeking, overlap.Peeked = c.subscriber.Peek(p.Topic)
	shed := inbox.Shed
	inbox.Receive(now, p, overlap)
	if inbox.Shed > shed || (p.QoS == 0 && !p.Retained && inbox.IsBehind()) {
		c.subscriber.Missed()
		inbox.Cue(c.subscriber.TakeCues())
	}
}

func (c *client) takePong(now clock.Steady) {
	pinged, awaited := c.watchdog.Pong()
	if !awaited {
		return
	}
	if c.subscriber != nil {
		c.subscriber.Pong(now, pinged)
		c.side.Inbox.Pong(pinged)
		c.side.answered = pinged
	}
	if c.role.Publishes {
		c.side.Sender.Pong(now, pinged)
	}
}
