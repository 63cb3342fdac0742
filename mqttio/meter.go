package mqttio

import (
	"weir/budget"
	"weir/message"
	"weir/mqttio/packet"
)

// Meter charges a side's connections to a budget. The owner advances the account before each turn.
//
// Two checks keep them within it. Each publish must be admitted, at the most that it can cost. And
// nothing at all leaves a client unless the account covers it; if not, the client hangs up.
type Meter struct {
	// Account is nil while there is no budget.
	Account *budget.Account
	// Store makes the account survive a power cut.
	Store func(budget.Saved)

	// underWay is what the clients are committed to and not yet billed for, and admitted what they are about to be.
	underWay, admitted int64
}

// Admit reports whether a message may be published now.
func (m *Meter) Admit(out *message.Outgoing, urgent bool) bool {
	if m.Account == nil {
		return true
	}
	cost := m.costOf(out)
	if !m.Account.Admit(cost, m.underWay+m.admitted, urgent) {
		return false
	}
	m.admitted += cost
	return true
}

// CannotPay reports whether no period could pay for the message.
func (m *Meter) CannotPay(out *message.Outgoing) bool {
	return m.Account != nil && m.costOf(out) > m.Account.Capacity()
}

func (m *Meter) costOf(out *message.Outgoing) int64 {
	return m.Account.Cost(packet.PublishSize(&out.Message, out.QoS), len(out.Payload), out.QoS)
}

// Secure stores the account if what is stored does not cover the spending.
func (m *Meter) Secure() {
	if saved, isDue := m.Account.Credit(m.underWay); isDue {
		m.Store(saved)
	}
}

// Unit returns zero without a budget.
func (m *Meter) Unit() budget.Unit {
	if m.Account == nil {
		return 0
	}
	return m.Account.Unit
}
