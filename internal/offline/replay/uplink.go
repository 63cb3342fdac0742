package replay

import (
	"strings"

	"weir/budget"
	"weir/config"
	"weir/message"
	"weir/message/clock"
	"weir/processor"
)

// uplink stands in for the connection to output_broker under a budget. Its output leaves at once, or waits for the next period.
type uplink struct {
	terms   *budget.Terms
	engine  *processor.Engine
	summary *Budget
	// leave takes each publication as it leaves.
	leave func(*processor.Effect)

	// account is nil until the first message.
	account   *budget.Account
	estimate  budget.Estimate
	now       clock.Instant
	connected bool
	// urgent and regular are what waits, and waitingBytes is its size.
	urgent, regular []processor.Effect
	waitingBytes    int64
}

func newUplink(cfg *config.Config, engine *processor.Engine, leave func(*processor.Effect)) *uplink {
	u := &uplink{terms: cfg.Budget, engine: engine, leave: leave, estimate: budget.Estimate{Terms: cfg.Budget}, summary: &Budget{Terms: cfg.Budget}}
	for i := range cfg.Pipelines {
		u.estimate.PingsAlways = u.estimate.PingsAlways || cfg.Pipelines[i].Direction == processor.Down || cfg.Pipelines[i].KeepsRetain
	}
	return u
}

func (u *uplink) waiting() int { return len(u.urgent) + len(u.regular) }

// deadline returns when waiting output next leaves or expires.
func (u *uplink) deadline() clock.Steady {
	switch {
	case u.waiting() == 0:
		return clock.Never
	case len(u.regular) == 0:
		return u.account.Deadline()
	}
	return min(u.account.Deadline(), u.regular[0].ExpiresAt())
}

// advance goes through each period until now, but skips a long run of them in which nothing happens.
func (u *uplink) advance(now clock.Instant) {
	const maxIdlePeriods = 1000
	if u.account == nil {
		u.account = budget.Open(*u.terms, budget.Saved{}, now, 0)
	}
	for n := 0; n < maxIdlePeriods && u.account.Deadline() < now.Steady; n++ {
		u.step(clock.Instant{Steady: u.account.Deadline()})
	}
	u.step(now)
	u.engine.SetScale(u.account.Scale())
}

func (u *uplink) step(now clock.Instant) {
	a := u.account
	u.now = now
	if u.connected {
		pings := min(u.estimate.Idle(min(now.Steady, a.Deadline())), a.Period().Limit-a.Period().Spent)
		a.Spend(pings)
		a.NotePings(pings)
	}
	if now.Steady >= a.Deadline() {
		u.summary.sample(now, a, true)
	}
	if ended, hasEnded := a.Advance(now, u.terms.Backlog(int64(u.waiting()), u.waitingBytes)); hasEnded {
		u.summary.Periods = append(u.summary.Periods, ended)
		u.estimate.Idle(now.Steady) // those of the periods that were skipped
		u.summary.sample(now, a, true)
	}
	u.connected = u.connected && a.State() != budget.Exhausted
	if !u.connected && a.CanConnect() {
		u.connected = true
		login := u.estimate.Connect(now.Steady)
		a.Spend(login)
		a.NoteLogin(login)
	} else if !u.connected {
		a.Exhaust()
	}
	u.send(&u.urgent)
	u.send(&u.regular)
	u.summary.sample(now, a, false)
}

// publish takes an effect for output_broker.
func (u *uplink) publish(effect *processor.Effect) {
	if u.terms.Cost(publishSize(&effect.Message, effect.QoS), len(effect.Payload), effect.QoS) > u.terms.Capacity() {
		u.summary.SetAside++
		return
	}
	queue := &u.regular
	if effect.Kind == processor.PublishUrgent {
		queue = &u.urgent
	}
	if len(*queue) > 0 || !u.try(effect) {
		kept := *effect
		kept.Topic, kept.Payload = strings.Clone(kept.Topic), strings.Clone(kept.Payload)
		*queue, u.waitingBytes = append(*queue, kept), u.waitingBytes+int64(kept.Size())
	}
}

func (u *uplink) send(queue *[]processor.Effect) {
	for len(*queue) > 0 {
		first := &(*queue)[0]
		if u.now.Steady >= first.ExpiresAt() {
			u.engine.NoteExpired(&first.Outgoing)
			u.summary.Expired++
		} else if !u.try(first) {
			return
		}
		u.waitingBytes -= int64(first.Size())
		*first, *queue = processor.Effect{}, (*queue)[1:]
	}
}

// try reports whether the publication has left.
func (u *uplink) try(effect *processor.Effect) bool {
	size := publishSize(&effect.Message, effect.QoS)
	if !u.account.Admit(u.terms.Cost(size, len(effect.Payload), effect.QoS), 0, effect.Kind == processor.PublishUrgent) {
		return false
	}
	u.account.Spend(u.estimate.Send(u.now.Steady, size, len(effect.Payload), effect.QoS))
	if wait := u.now.Steady.Sub(effect.At.Steady); wait > 0 {
		u.summary.Waited++
		u.summary.LongestWait, effect.At = max(u.summary.LongestWait, wait), u.now
	}
	u.leave(effect)
	return true
}

// receive takes a message that comes down.
func (u *uplink) receive(in *message.Incoming) {
	if qos := min(in.QoS, 1); u.account.State() != budget.Exhausted {
		u.account.Spend(u.estimate.Receive(publishSize(&in.Message, qos), len(in.Payload), qos))
	}
}

// finish returns how all periods went.
func (u *uplink) finish() *Budget {
	if u.account != nil {
		u.summary.sample(u.now, u.account, true)
		u.summary.Periods = append(u.summary.Periods, u.account.Period())
	}
	return u.summary
}
