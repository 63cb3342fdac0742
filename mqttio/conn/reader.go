package conn

// Receiver takes a connection's messages. Its methods are called from one goroutine,
// and must not block.
type Receiver interface {
	// Begin is called once the login is accepted, before any message.
	Begin(sessionPresent bool)
	// PayloadLimit is the size far above which a message arrives as Oversize.
	PayloadLimit() int64
	// Accepts reports whether to read on. Needed says that an answer which Weir waits
	// for can only be reached by reading. After a no, Room signals when to ask again.
	Accepts(needed bool) bool
	Room() <-chan struct{}
	// Allowance is how many more messages above QoS 0 the broker is known to send before it needs an acknowledgement.
	Allowance() int
	// Receive takes the messages of each read, even if there are none. It must not keep the
	// slice. An error ends the connection.
	Receive(messages []Publication) error
}

// reader takes each packet from the broker to where it belongs.
type reader struct {
	conn     *Conn
	receiver Receiver
	framer   framer
	gatherer gatherer
	welcomed bool
	messages []Publication
}

func newReader(c *Conn, receiver Receiver) *reader {
	r := &reader{conn: c, receiver: receiver}
	r.gatherer.answers = func() int { return int(c.requests.Load()) + c.exchanges.unanswered() }
	r.gatherer.room, c.socket.gatherer = receiver.Allowance, &r.gatherer
	return r
}

// run returns why the connection has ended.
func (r *reader) run() error {
	c := r.conn
	for r.awaitRoom() {
		n, packets, err := r.framer.read(c.stream, r.receiver.PayloadLimit)
		c.options.Traffic.Received.Add(uint64(n))
		if c.watchdog.hear(); c.options.Broker.Address.WebSocket {
			c.socket.confirmRead()
		}
		if routeErr := r.routeAll(packets); routeErr != nil {
			return routeErr
		}
		if err != nil {
			return err
		}
	}
	return c.Err()
}

// awaitRoom is where a full receiver pushes back on the broker. It returns false if the connection ends.
func (r *reader) awaitRoom() bool {
	c := r.conn
	for r.welcomed && !r.receiver.Accepts(c.requests.Load() > 0 || c.exchanges.unanswered() > 0) {
		c.watchdog.pause()
		select {
		case <-r.receiver.Room():
		case <-c.asked:
		case <-c.Lost():
			return false
		}
		c.watchdog.hear()
	}
	return true
}

func (r *reader) routeAll(packets []packet) (err error) {
	for i := 0; i < len(packets) && err == nil; i++ {
		err = r.route(packets[i])
	}
	if last := len(r.messages) - 1; last >= 0 && r.messages[last].ID != 0 {
		r.conn.exchanges.noteTheirs(r.messages[last].ID)
	}
	if receiveErr := r.receiver.Receive(r.messages); err == nil {
		err = receiveErr
	}
	clear(r.messages)
	r.messages = r.messages[:0]
	return err
}

func (r *reader) route(p packet) error {
	c, kind := r.conn, p.first>>4
	if kind == typeDisconnect {
		return &Hangup{Code: (&fields{rest: p.body}).byte()}
	}
	if r.welcomed == (kind == typeConnectAck) {
		return errMalformed
	}
	switch kind {
	case typeConnectAck:
		return r.welcome(p)
	case typePublish:
		m, err := decodePublish(p, c.options.Broker.MQTT5, c.options.Now)
		if err != nil {
			return err
		}
		r.messages = append(r.messages, m)
		r.gatherer.count(len(p.body), m.QoS)
	case typePublishAck, typeReceived, typeComplete:
		c.takeAnswer(p)
	case typeRelease: // from a broker that ignores the QoS of the subscription
		id, _ := decodeAnswer(p.body)
		c.send(appendWithID(nil, typeComplete<<4, id))
	case typePingResponse:
		c.watchdog.answer()
		signal(c.news)
	default:
		if body, awaited := c.exchanges.endRequest(p.body); awaited {
			c.paho.deliver(p.first, body)
		}
	}
	return nil
}

func (r *reader) welcome(p packet) error {
	f := fields{rest: p.body}
	flags, code := f.byte(), f.byte()
	switch {
	case f.short:
		return errMalformed
	case code != 0:
		return loginRefusal(code, r.conn.options.Broker.MQTT5)
	}
	r.welcomed = true
	r.receiver.Begin(flags&1 != 0)
	r.conn.paho.deliver(p.first, p.body)
	return nil
}

// Acknowledgement names a message that is safe.
type Acknowledgement struct {
	ID  uint16
	QoS byte
}

// Acknowledge queues the answer to a message, for the next Flush.
func (c *Conn) Acknowledge(a Acknowledgement) {
	first := byte(typePublishAck << 4)
	if a.QoS == 2 {
		first = typeReceived << 4
	}
	var packet [4]byte
	c.writer.add(appendWithID(packet[:0], first, a.ID), nil)
}
