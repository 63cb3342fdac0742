package sim

import (
	"time"

	"weir/mqttio/conn"
	"weir/mqttio/packet"
)

// carrier bills the way to a broker by the true time. Its figures are those measured over TLS, and owe nothing to Weir's own.
type carrier struct {
	world  *world
	period time.Duration
	bills  []bill
}

// bill is one period's.
type bill struct {
	bytes, messages int64
	// failed is the bytes of connections without a login, and commands counts the messages that came down.
	failed, commands int64
}

const (
	segmentHeader, tlsRecord                       = 52, 22
	tcpHandshake, tlsHandshake, refusal, lastWords = 3 * 60, 3400, 100, 3 * segmentHeader
)

func (c *carrier) present() *bill {
	n := int(c.world.now / c.period)
	for len(c.bills) <= n {
		c.bills = append(c.bills, bill{})
	}
	return &c.bills[n]
}

// charge takes IP bytes.
func (l *link) charge(bytes int) {
	l.billed += int64(bytes)
	if c := l.broker.carrier; c != nil {
		c.present().bytes += int64(bytes)
	}
}

// chargeWrite takes packets that leave either end together.
func (l *link) chargeWrite(packets []packet.Packet, down bool) {
	c, bytes := l.broker.carrier, tlsRecord
	if c == nil || len(packets) == 0 {
		return
	}
	for i := range packets {
		bytes += sizeOf(&packets[i])
		if packets[i].Kind == packet.Publish {
			c.present().messages++
		}
	}
	bytes += segmentHeader * (1 + bytes/1400)
	// An answer to a ping does for its acknowledgement.
	if packets[0].Kind != packet.Ping {
		bytes += segmentHeader
	}
	if down && packets[0].Kind == packet.Publish {
		c.present().commands++
	}
	l.charge(bytes)
}

func (l *link) chargeClose() {
	if l.hasOpened {
		l.charge(lastWords)
	}
	if c := l.broker.carrier; c != nil && !l.hasLoggedIn {
		c.present().failed += l.billed
	}
}

// Bill implements mqttio.Link.
func (l *link) Bill() conn.Bill {
	bill := conn.Bill{Counted: l.billed}
	for i := range l.unflushed {
		bill.Waiting += int64(sizeOf(&l.unflushed[i]))
	}
	return bill
}
