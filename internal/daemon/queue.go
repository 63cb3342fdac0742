package daemon

import (
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"

	"go.uber.org/zap"
)

// queue is an outbox as its side's sender sees it. It implements outbound.Queue.
type queue struct {
	*store.Outbox
	side *side
	loop *Loop
}

// isPaced is false for the status and for commands, which wait for nothing else.
func (q queue) isPaced() bool { return q.Outbox == q.side.regular || q.Outbox == q.side.urgent }

func (q queue) Admit(m *message.Outgoing, again bool) bool {
	return !q.isPaced() || q.side.returnsTo.echoes.admit(m, again)
}

func (q queue) Withdraw(m *message.Outgoing) {
	if q.isPaced() {
		q.side.returnsTo.echoes.withdraw(m)
	}
}

func (q queue) Settle(m *message.Queued) {
	q.loop.engine.CountDelivered(m.Pipeline)
	if q.side.presence.borrows(m.Topic) && q.Outbox != q.side.presence.outbox {
		q.side.presence.noteDelivered()
	}
	q.Outbox.Settle(m)
}

func (q queue) Drop(now clock.Steady, m *message.Queued) {
	if now >= m.ExpiresAt() {
		q.loop.noteExpired(m)
	} else {
		q.loop.log.warn(now, "a command at QoS 0 may have been sent before a cut or a crash, so it is not sent again", zap.String("pipeline", m.Pipeline), topicField(m.Topic))
	}
	q.Outbox.Settle(m)
}
