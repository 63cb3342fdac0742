package mqttio

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"weir/message"
	"weir/mqttio/conn"
)

// loopback stands between a publisher and the inbox that its output returns to.
type loopback struct {
	*Inbox
	t    *testing.T
	sent []message.Outgoing
}

// onVirtualTime runs a test in which sleeping takes no time.
func onVirtualTime(t *testing.T, test func(l *loopback)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &loopback{Inbox: NewInbox(func() {}, SpoolPlace{}), t: t}
		l.switchTo(newLink(l.Inbox, conn.Over(nil, conn.Options{}), "", false, nil))
		l.endLogin()
		l.echoes.expect([]string{"middle"}, true)
		l.readPingResponse()
		test(l)
	})
}

// publish sends all that is admitted, taking turns with the QoS values, and returns how many.
func (l *loopback) publish(qos ...byte) int {
	for before := len(l.sent); ; {
		n := len(l.sent)
		m := message.Outgoing{Message: message.Message{Topic: "middle", Payload: strconv.Itoa(n)}, QoS: qos[n%len(qos)]}
		if !l.echoes.admit(&m) {
			return n - before
		}
		l.sent = append(l.sent, m)
	}
}

func (l *loopback) expectAdmitted(want int, when string) {
	l.t.Helper()
	if got := l.publish(1); got != want {
		l.t.Errorf("%s, %d are admitted, want %d", when, got, want)
	}
}

func (l *loopback) arrive(messages ...message.Outgoing) {
	l.t.Helper()
	var batch []conn.Publication
	for i, m := range messages {
		batch = append(batch, conn.Publication{Incoming: message.Incoming{Message: m.Message, QoS: m.QoS}, ID: uint16(i + 1)})
	}
	if err := l.link.Receive(batch); err != nil {
		l.t.Fatal(err)
	}
}

func (l *loopback) readPingResponse() { l.arrive() }

func (l *loopback) take(count int) {
	for range count {
		l.Next()
	}
}

func TestAnEchoCountsUntilItIsAcknowledged(t *testing.T) {
	onVirtualTime(t, func(l *loopback) {
		l.expectAdmitted(echoWindow, "at first")
		l.arrive(l.sent...)
		l.take(30)
		l.expectAdmitted(0, "with 30 taken")
		l.Acknowledge()
		l.expectAdmitted(30, "with 30 acknowledged")
	})
}

func TestAStalledDaemonLetsNoEchoLapse(t *testing.T) {
	onVirtualTime(t, func(l *loopback) {
		l.publish(1)
		l.arrive(l.sent[:20]...)
		l.take(20)
		for range 2 * echoPatience / echoSilence {
			time.Sleep(echoSilence)
			l.readPingResponse()
			l.expectAdmitted(0, "during the stall")
		}
	})
}

func TestEchoesThatNeverComeLapseOnceForEachSignOfLife(t *testing.T) {
	onVirtualTime(t, func(l *loopback) {
		l.arrive(message.Outgoing{})
		l.take(1)
		l.publish(1)
		time.Sleep(echoSilence)
		l.expectAdmitted(2*echoWindow, "after a silence")
		time.Sleep(2 * echoPatience)
		l.expectAdmitted(0, "while the connection hangs")
		l.readPingResponse()
		l.expectAdmitted(4*echoWindow, "once it answers")
	})
}

func TestEchoesThatNeverComeLapseAmidOtherInput(t *testing.T) {
	onVirtualTime(t, func(l *loopback) {
		l.publish(1)
		for range echoPatience / time.Second {
			l.expectAdmitted(0, "while they may be queued behind it")
			time.Sleep(time.Second)
			l.arrive(message.Outgoing{}, message.Outgoing{})
			l.take(1)
		}
		l.expectAdmitted(2*echoWindow, "in the end")
	})
}

func TestAnEchoAnswersForEarlierOnesUnlessItMayHaveOvertakenThem(t *testing.T) {
	for name, test := range map[string]struct{ heard, admitted int }{
		"QoS 0": {echoWindow - 2, echoWindow / 2},
		"QoS 1": {echoWindow - 1, echoWindow},
	} {
		onVirtualTime(t, func(l *loopback) {
			l.publish(0, 1)
			l.arrive(l.sent[test.heard])
			l.take(1)
			l.Acknowledge()
			l.expectAdmitted(test.admitted, "after the last echo at "+name)
		})
	}
}
