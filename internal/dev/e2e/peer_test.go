package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"weir/internal/dev/testbed"
)

var peers atomic.Int64

// peer is a test's own client: it publishes, and keeps what it hears.
type peer struct {
	*testbed.Client
	t *testing.T

	mutex sync.Mutex
	heard []testbed.Message
	// read counts the messages that the test has looked at.
	read int
}

func join(t *testing.T, address string, filters ...string) *peer {
	t.Helper()
	return joinAs(t, address, testbed.Login{}, filters...)
}

func joinAs(t *testing.T, address string, login testbed.Login, filters ...string) *peer {
	t.Helper()
	p := &peer{t: t}
	login.ID = fmt.Sprint("test", peers.Add(1))
	var err error
	p.Client, err = testbed.Dial(address, login, p.hear)
	check(t, err)
	t.Cleanup(p.Close)
	for _, filter := range filters {
		check(t, p.Subscribe(filter))
	}
	return p
}

func (p *peer) hear(m testbed.Message) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.heard = append(p.heard, m)
}

func (p *peer) unread() []testbed.Message {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.heard[p.read:]
}

// say publishes lines of TOPIC PAYLOAD at QoS 1, retained if they start with !.
func (p *peer) say(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		line, retain := strings.CutPrefix(line, "!")
		topic, payload, _ := strings.Cut(line, " ")
		p.Send(testbed.Message{Topic: topic, Payload: payload, QoS: 1, Retain: retain})
	}
	check(p.t, p.Wait())
}

// next waits for n more messages.
func (p *peer) next(n int) []testbed.Message {
	p.t.Helper()
	if !testbed.Until(func() bool { return len(p.unread()) >= n }) {
		p.t.Fatalf("heard %d of %d messages: %.300q", len(p.unread()), n, lines(p.unread()[:min(len(p.unread()), 10)]))
	}
	messages := p.unread()[:n]
	p.read += n
	return messages
}

// expect checks the next messages. To show that something does not come, expect a later message.
func (p *peer) expect(want ...string) {
	p.t.Helper()
	for i, got := range lines(p.next(len(want))) {
		if got != want[i] {
			p.t.Fatalf("message %d of %d is %.200q, want %.200q", i+1, len(want), got, want[i])
		}
	}
}

// expectInAnyOrder is expect across groups.
func (p *peer) expectInAnyOrder(want ...string) {
	p.t.Helper()
	got := slices.Sorted(slices.Values(lines(p.next(len(want)))))
	for i, line := range slices.Sorted(slices.Values(want)) {
		if got[i] != line {
			p.t.Fatalf("in sorted order, message %d of %d is %.200q, want %.200q", i+1, len(want), got[i], line)
		}
	}
}

func lines(messages []testbed.Message) []string {
	lines := make([]string, len(messages))
	for i, m := range messages {
		lines[i] = m.Topic + " " + m.Payload
	}
	return lines
}

// numbered returns n lines, with the format's verb filled in from 0.
func numbered(format string, n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf(format, i)
	}
	return lines
}
