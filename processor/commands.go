package processor

import (
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/processor/step"
)

// This file has how long output may wait, and the rules for commands: what a down pipeline takes.
// A late command is worse than none, and one at QoS 0 must never run twice.

// commandLifetime is how long a command at QoS 0 may wait, unless the pipeline has expire.
const commandLifetime = time.Minute

// lifetime returns how long m may wait in an outbox, or zero if there is no limit.
func (p *pipeline) lifetime(m *step.Item) time.Duration {
	if p.spec.Expire == 0 && p.spec.Direction == Down && (m.CameAtQoS0 || p.spec.QoS == 0) {
		return commandLifetime
	}
	return p.spec.Expire
}

func (p *pipeline) qosOf(m *step.Item) byte {
	if p.spec.KeepsQoS && m.CameAtQoS0 {
		return 0
	}
	return p.spec.QoS
}

// expiryOf returns nil for output that may wait for ever.
func (p *pipeline) expiryOf(m *step.Item) *message.Expiry {
	at := clock.Never
	if lifetime := p.lifetime(m); lifetime > 0 {
		at = p.engine.now.Steady.Add(lifetime)
	}
	if p.spec.Direction == Down && m.Properties != nil && m.Properties.Expires != 0 {
		at = min(at, m.Properties.Expires)
	}
	if at == clock.Never {
		return nil
	}
	return &message.Expiry{At: at}
}

// isLate reports whether a command has waited too long to be taken. Where that
// goes by QoS 0, so has any that the broker has kept: nobody knows for how long.
func (p *pipeline) isLate(in *message.Incoming, m *step.Item) bool {
	lifetime := p.lifetime(m)
	hasWaited := lifetime > 0 && in.Arrived != 0 && p.engine.now.Steady.Sub(in.Arrived) >= lifetime
	return hasWaited || (in.MayBeBacklog && (p.spec.QoS == 0 || in.QoS == 0))
}

func (p *pipeline) mayRunTwice(in *message.Incoming) bool {
	leavesAtQoS0 := p.spec.QoS == 0 || (p.spec.KeepsQoS && in.QoS == 0)
	return p.spec.Direction == Down && leavesAtQoS0 && in.Suspicion == message.LikelyCopy
}
