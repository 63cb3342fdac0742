package mqttio

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"weir/mqttio/conn"
)

// answer is what a broker does with a publish or a subscription: one of these, or a reason code.
type answer int

const (
	accept answer = 1
	ignore answer = -1
	hangUp answer = -2
)

// publish is a PUBLISH as a broker sees it.
type publish struct {
	topic, payload string
	id             uint16
	qos            byte
	dup, retain    bool
}

// fakeBroker is a scripted broker in memory, for tests on virtual time. Its hooks run under its mutex.
type fakeBroker struct {
	mqtt5       bool
	onPublish   func(publish) answer
	onSubscribe func(filter string) answer
	// properties are those of its CONNACK.
	properties string
	// delay holds back each packet that it sends. It reads bytesPerSecond at most, unless that is
	// zero, and closes each connection after lifetime, or if a packet takes longer than its keepalive allows.
	delay, lifetime time.Duration
	bytesPerSecond  int
	strictKeepAlive bool
	deaf            bool

	mutex             sync.Mutex
	peer              *peer
	sessions          int // logins since it last lost its sessions
	logins, farewells int
	// accepted holds the publishes that it took, and requests the subscriptions as "+filter" and "-filter".
	accepted     []publish
	requests     []string
	acknowledged []uint16
	unreleased   map[uint16]publish
}

// peer is the broker's end of one connection.
type peer struct {
	net.Conn
	out       chan delayed
	keepAlive time.Duration
}

type delayed struct {
	packet []byte
	at     time.Time
}

func (b *fakeBroker) do(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
}

func (b *fakeBroker) dial(_ context.Context, options conn.Options) (*conn.Conn, error) {
	near, far := net.Pipe()
	b.accept(far)
	return conn.Over(near, options), nil
}

func (b *fakeBroker) accept(far net.Conn) {
	p := &peer{Conn: far, out: make(chan delayed, 1<<16)}
	go func() {
		for d := range p.out {
			if time.Sleep(time.Until(d.at)); d.packet == nil {
				break
			}
			_, _ = p.Write(d.packet)
		}
		_ = p.Close()
	}()
	go b.serve(p)
}

type slowReader struct {
	io.Reader
	bytesPerSecond int
}

func (r slowReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if r.bytesPerSecond > 0 {
		time.Sleep(time.Duration(n) * time.Second / time.Duration(r.bytesPerSecond))
	}
	return n, err
}

func (b *fakeBroker) serve(p *peer) {
	defer b.do(func() { p.out <- delayed{at: time.Now().Add(b.delay)} })
	if b.lifetime > 0 {
		defer time.AfterFunc(b.lifetime, func() { _ = p.Close() }).Stop()
	}
	for in, open := bufio.NewReader(slowReader{p, b.bytesPerSecond}), true; open; {
		if b.strictKeepAlive && p.keepAlive > 0 {
			_ = p.SetReadDeadline(time.Now().Add(p.keepAlive * 3 / 2))
		}
		first, _ := in.ReadByte()
		length, err := binary.ReadUvarint(in)
		body := make([]byte, length)
		if _, bodyErr := io.ReadFull(in, body); err != nil || bodyErr != nil {
			return
		}
		b.do(func() { open = b.deaf || b.handle(p, first, string(body)) })
	}
}

func (b *fakeBroker) reply(p *peer, first byte, body string) {
	p.out <- delayed{append(binary.AppendUvarint([]byte{first}, uint64(len(body))), body...), time.Now().Add(b.delay)}
}

func number(n uint16) string { return string([]byte{byte(n >> 8), byte(n)}) }

func cutNumber(s string) (uint16, string) { return uint16(s[0])<<8 | uint16(s[1]), s[2:] }

func cutText(s string) (text, rest string) {
	n, rest := cutNumber(s)
	return rest[:n], rest[n:]
}

// withProperties puts MQTT 5's properties between two parts of a packet.
func (b *fakeBroker) withProperties(before, properties, after string) string {
	if !b.mqtt5 {
		return before + after
	}
	return before + string([]byte{byte(len(properties))}) + properties + after
}

func (b *fakeBroker) skipProperties(s string) string {
	if !b.mqtt5 {
		return s
	}
	return s[1+int(s[0]):]
}

// handle reports whether the connection stays open.
func (b *fakeBroker) handle(p *peer, first byte, body string) bool {
	switch first >> 4 {
	case 1:
		seconds, _ := cutNumber(body[8:])
		present := b.sessions > 0 && body[7]&2 == 0
		b.peer, p.keepAlive = p, time.Duration(seconds)*time.Second
		b.sessions++
		b.logins++
		b.reply(p, 0x20, b.withProperties(map[bool]string{true: "\x01\x00", false: "\x00\x00"}[present], b.properties, ""))
	case 3:
		return b.handlePublish(p, first, body)
	case 4:
		id, _ := cutNumber(body)
		b.acknowledged = append(b.acknowledged, id)
	case 6:
		id, _ := cutNumber(body)
		if m, held := b.unreleased[id]; held {
			b.accepted = append(b.accepted, m)
			delete(b.unreleased, id)
		}
		b.reply(p, 0x70, body[:2])
	case 8:
		return b.handleSubscribe(p, body)
	case 10:
		codes := ""
		for rest := b.skipProperties(body[2:]); rest != ""; codes += "\x00" {
			var filter string
			filter, rest = cutText(rest)
			b.requests = append(b.requests, "-"+filter)
		}
		if !b.mqtt5 {
			codes = ""
		}
		b.reply(p, 0xB0, b.withProperties(body[:2], "", codes))
	case 12:
		b.reply(p, 0xD0, "")
	}
	if first>>4 == 14 {
		b.farewells++
	}
	return first>>4 != 14
}

func (b *fakeBroker) handlePublish(p *peer, first byte, body string) bool {
	m, verdict := publish{qos: first >> 1 & 3, retain: first&1 != 0}, accept
	if m.topic, body = cutText(body); m.qos > 0 {
		m.id, body = cutNumber(body)
	}
	if m.payload = b.skipProperties(body); b.onPublish != nil {
		verdict = b.onPublish(m)
	}
	switch {
	case verdict > accept:
		b.reply(p, 0x40, number(m.id)+string([]byte{byte(verdict)}))
	case m.qos == 2:
		if _, duplicate := b.unreleased[m.id]; !duplicate {
			b.unreleased[m.id] = m
		}
		if verdict == accept {
			b.reply(p, 0x50, number(m.id))
		}
	case verdict == accept:
		if b.accepted = append(b.accepted, m); m.qos == 1 {
			b.reply(p, 0x40, number(m.id))
		}
	}
	return verdict != hangUp
}

func (b *fakeBroker) handleSubscribe(p *peer, body string) bool {
	var codes []byte
	var requests []string
	for rest := b.skipProperties(body[2:]); rest != ""; rest = rest[1:] {
		var filter string
		filter, rest = cutText(rest)
		verdict := accept
		if b.onSubscribe != nil {
			verdict = b.onSubscribe(filter)
		}
		if verdict == hangUp {
			return false
		}
		codes, requests = append(codes, byte(verdict)), append(requests, "+"+filter)
	}
	slices.Sort(requests)
	b.requests = append(b.requests, requests...)
	b.reply(p, 0x90, b.withProperties(body[:2], "", string(codes)))
	return true
}

// send delivers messages on the latest connection. It needs the mutex.
func (b *fakeBroker) send(messages ...publish) {
	for _, m := range messages {
		first, head := byte(0x30), number(uint16(len(m.topic)))+m.topic
		if m.id != 0 {
			first, head = first|2, head+number(m.id)
		}
		if m.dup {
			first |= 8
		}
		if m.retain {
			first |= 1
		}
		b.reply(b.peer, first, b.withProperties(head, "", m.payload))
	}
}

func (b *fakeBroker) cut() { b.do(func() { _ = b.peer.Close() }) }
