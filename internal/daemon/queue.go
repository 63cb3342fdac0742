package daemon

import (
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
)

// queue is an outbox as its side's sender sees it. It implements outbound.Queue.
type queue struct {
	*store.Outbox
	side *side
	loop *Loop
}

func (q queue) Admit(m *message.Outgoing, again bool) bool {
	if isUrgent := q.Outbox != q.side.regular; !q.side.Meter.Admit(m, isUrgent) {
		return false
	}
	switch echoes := &q.side.returnsTo.echoes; q.Outbox {
	case q.side.presence.outbox:
		return true
	case q.side.commands:
		return echoes.admitCommand(m, again)
	default:
		return echoes.admit(m, again, echoes.window)
	}
}

func (q queue) CannotPay(m *message.Outgoing) bool { return q.side.Meter.CannotPay(m) }

func (q queue) Withdraw(m *message.Outgoing) { q.side.returnsTo.echoes.withdraw(m) }

func (q queue) Settle(m *message.Queued) {
	q.loop.engine.CountDelivered(m.Pipeline)
	if q.side.presence.borrows(m.Topic) && q.Outbox != q.side.presence.outbox {
		q.side.presence.noteDelivered()
	}
	q.Outbox.Settle(m)
}

func (q queue) Drop(now clock.Steady, m *message.Queued) {
	why := "output has waited too long for its broker, and is dropped"
	if now < m.ExpiresAt() {
		why = "a command at QoS 0 may have been sent before a cut or a crash, so it is not sent again"
	}
	q.loop.noteExpired(m, why)
	q.Outbox.Settle(m)
}
