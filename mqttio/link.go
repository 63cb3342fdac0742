package mqttio

import (
	"time"

	"weir/message/topic"
	"weir/mqttio/conn"
)

// link is one connection's end of an inbox, whose mutex guards it.
type link struct {
	inbox      *Inbox
	conn       *conn.Conn
	session    string
	persistent bool
	// number is set, and resumed closed, when the link becomes the inbox's own.
	number  uint64
	resumed chan struct{}

	redelivery redelivery
	allowance  allowance
	proof      proof
	// reminders holds the topics whose retained message is only an answer to Remind.
	reminders map[string]bool
	batch     []Delivery
}

func newLink(inbox *Inbox, c *conn.Conn, session string, persistent bool, toProve []string) *link {
	return &link{
		inbox: inbox, conn: c, session: session, persistent: persistent, resumed: make(chan struct{}),
		redelivery: newRedelivery(), proof: newProof(toProve), reminders: map[string]bool{},
	}
}

// Begin implements conn.Receiver.
func (l *link) Begin(sessionPresent bool) {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	if l.inbox.resumeSession(sessionPresent); !sessionPresent {
		l.redelivery.earlier = nil
	}
}

// PayloadLimit implements conn.Receiver.
func (l *link) PayloadLimit() int64 { return l.inbox.payloadLimit.Load() }

// Accepts implements conn.Receiver.
func (l *link) Accepts(needed bool) bool {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	return !l.inbox.isFull() || (needed && l.inbox.paused)
}

// Room implements conn.Receiver.
func (l *link) Room() <-chan struct{} { return l.inbox.room }

// Allowance implements conn.Receiver.
func (l *link) Allowance() int {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	return l.allowance.room()
}

// Receive implements conn.Receiver.
func (l *link) Receive(messages []conn.Publication) error {
	in := l.inbox
	in.echoes.linkAlive.Store(true)
	if len(messages) == 0 {
		return nil
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	l.batch = l.batch[:0]
	toAcknowledge := 0
	for i := range messages {
		m := &messages[i]
		d := Delivery{Incoming: m.Incoming, link: l.number}
		if m.QoS > 0 {
			d.Receipt = Receipt{m.ID, hashOf(&m.Message)}
			verdict := l.redelivery.judge(d.Receipt, m.Dup)
			if verdict != fresh {
				in.Repeats.Add(1)
			}
			if verdict == stillOwed {
				continue
			}
			d.Repeat = verdict == takenBefore
			toAcknowledge++
		}
		if m.Retained {
			d.Reminder = l.reminders[m.Topic]
		} else {
			l.proof.see(m.Topic)
		}
		l.batch = append(l.batch, d)
	}
	l.allowance.arrive(toAcknowledge, time.Now())
	defer clear(l.batch)
	return in.add(l.batch)
}

func (l *link) expectReminders(topics []string) {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	for _, name := range topics {
		l.reminders[name] = true
	}
}

func (l *link) forgetReminders() {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	clear(l.reminders)
}

// endProof returns the filters on which no live message has come.
func (l *link) endProof() map[string]bool {
	l.inbox.mutex.Lock()
	defer l.inbox.mutex.Unlock()
	unproven := l.proof.unproven
	l.proof.unproven = nil
	return unproven
}

// proof watches which filters of a resumed session bring messages.
type proof struct {
	filters  []string
	index    topic.Index
	matches  []int
	unproven map[string]bool
	// complete is closed when all have.
	complete chan struct{}
}

func newProof(filters []string) proof {
	p := proof{filters: filters, unproven: setOf(filters), complete: make(chan struct{})}
	for i, filter := range filters {
		p.index.Add(topic.Plain(filter), i)
	}
	return p
}

func (p *proof) see(name string) {
	if len(p.unproven) == 0 {
		return
	}
	p.matches = p.index.Lookup(name, p.matches)
	for _, i := range p.matches {
		delete(p.unproven, p.filters[i])
	}
	if len(p.unproven) == 0 {
		close(p.complete)
	}
}
