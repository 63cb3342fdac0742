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

// isAtQoS0 reports whether m is a command that has come at QoS 0, or leaves so.
func (p *pipeline) isAtQoS0(m *step.Item) bool {
	return p.spec.Direction == Down && (m.CameAtQoS0 || p.spec.QoS == 0)
}

// lifetime returns how long m may wait in an outbox, or zero if there is no limit.
func (p *pipeline) lifetime(m *step.Item) time.Duration {
	if p.spec.Expire == 0 && p.isAtQoS0(m) {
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

// expiryOf returns nil for output that may wait for ever. Expire is for to only, and nothing could make up for a clear.
func (p *pipeline) expiryOf(kind Kind, m *step.Item) *message.Expiry {
	at, lifetime := clock.Never, p.lifetime(m)
	switch {
	case kind == PublishSide, m.ClearsTopic() && p.spec.Direction != Down:
		return nil
	case kind == PublishUrgent && p.isAtQoS0(m):
		lifetime = max(lifetime, commandLifetime)
	case kind == PublishUrgent:
		lifetime = 0
	}
	if lifetime > 0 {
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
	return hasWaited || (in.MayBeBacklog && p.isAtQoS0(m))
}

func (p *pipeline) mayRunTwice(in *message.Incoming) bool {
	leavesAtQoS0 := p.spec.QoS == 0 || (p.spec.KeepsQoS && in.QoS == 0)
	return p.spec.Direction == Down && leavesAtQoS0 && in.Suspicion == message.LikelyCopy
}
