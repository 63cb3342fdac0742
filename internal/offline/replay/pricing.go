package replay

import (
	"weir/budget"
	"weir/message/clock"
	"weir/processor"
)

// pricing bills all output as if it crossed one link, for Options.Priced. Its login comes once, and so has no part in a rate.
type pricing struct {
	estimate  budget.Estimate
	connected bool
	billed    int64
}

func (p *pricing) advance(now clock.Steady) {
	if !p.connected {
		p.connected = true
		p.estimate.Connect(now)
	}
	p.billed += p.estimate.Idle(now)
}

func (p *pricing) publish(effect *processor.Effect) {
	p.billed += p.estimate.Send(effect.At.Steady, publishSize(&effect.Message, effect.QoS), len(effect.Payload), effect.QoS)
}
