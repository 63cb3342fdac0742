package sim

import (
	"slices"
	"strings"
	"time"

	"weir/message"
	"weir/mqttio/packet"
)

// fault is something that goes wrong. Begin returns what ends it, or nil.
type fault struct {
	name  string
	begin func(r *run) (end func())
	// needsState says that it would cost a Weir without a state its messages, or is about the disk.
	needsState bool
	// harmless says that it must not even cause a duplicate.
	harmless bool
}

var faults = []fault{
	{name: "kill", needsState: true, begin: func(r *run) func() { r.weir.kill(false); return nil }},
	{name: "power cut", needsState: true, begin: func(r *run) func() { r.weir.kill(!r.weir.settings.lazySync); return nil }},
	{name: "restart", needsState: true, harmless: true, begin: func(r *run) func() { r.weir.stop(); return nil }},
	{name: "cut", begin: (*run).cut},
	{name: "cut", begin: (*run).cut},
	{name: "half-open link", begin: (*run).halfOpen},
	{name: "slow link", begin: (*run).slowLink},
	{name: "outage", begin: (*run).outage},
	{name: "broker restart", begin: (*run).restartBroker},
	{name: "denied topics", begin: func(r *run) func() { _, end := r.denyTopics(); return end }},
	{name: "overload", begin: func(r *run) func() { return r.refuse(func(*message.Incoming) bool { return true }) }},
	{name: "rate limit", begin: (*run).rateLimit},
	{name: "full disk", needsState: true, begin: func(r *run) func() {
		r.weir.setDiskFull(true)
		return func() { r.weir.setDiskFull(false) }
	}},
	{name: "stalled disk", needsState: true, begin: func(r *run) func() { r.weir.stall = r.dice.upTo(time.Minute); return nil }},
	{name: "reload", harmless: true, begin: (*run).reload},
	{name: "reload", harmless: true, begin: (*run).reload},
	{name: "restart", needsState: true, harmless: true, begin: (*run).editAndRestart},
	{name: "state removed", needsState: true, begin: (*run).removeState},
	{name: "clock jump", harmless: true, begin: func(r *run) func() {
		r.weir.skew += pick[time.Duration](r.dice, -1, 1) * pick(r.dice, time.Minute, 24*time.Hour)
		return nil
	}},
}

// scheduleFaults spreads them over the traffic, often one during the recovery from another. It returns when all have ended.
func (r *run) scheduleFaults(trafficEnd time.Duration) (end time.Duration) {
	d, at := r.dice, r.now
	r.at(r.now+d.upTo(trafficEnd-r.now), r.source.save)
	for range r.scenario.faults {
		f := pick(d, faults...)
		for f.needsState && r.scenario.settings.stateless {
			f = pick(d, faults...)
		}
		if d.oneIn(2) {
			at = r.now + d.upTo(trafficEnd-r.now)
		} else {
			at += d.upTo(pick(d, 5*time.Millisecond, 200*time.Millisecond, 6*time.Second))
		}
		length := d.upTo(pick(d, time.Second, 15*time.Second, 90*time.Second))
		r.at(at, func() { r.inject(f, length) })
		end = max(end, at+length)
	}
	return end
}

func (r *run) inject(f fault, length time.Duration) {
	r.logf("FAULT %s", f.name)
	r.injected = append(r.injected, f)
	if end := f.begin(r); end != nil {
		r.after(length, func() {
			r.logf("FAULT %s ends", f.name)
			end()
		})
	}
}

func (r *run) had(name string) bool { return r.count(name) > 0 }

func (r *run) count(name string) (times int) {
	for _, f := range r.injected {
		if f.name == name {
			times++
		}
	}
	return times
}

func (r *run) someBroker() *broker { return pick(r.dice, r.source, r.destination()) }

// someLinks returns one of a broker's, or all.
func (r *run) someLinks() []*link {
	links := slices.Clone(r.someBroker().links)
	if len(links) > 1 && r.dice.oneIn(2) {
		return []*link{pick(r.dice, links...)}
	}
	return links
}

func (r *run) cut() func() {
	for _, l := range r.someLinks() {
		l.cut(true, r.dice.oneIn(2))
	}
	return nil
}

func (r *run) halfOpen() func() {
	for _, l := range r.someLinks() {
		l.cut(false, false)
		r.checkGivenUp(l)
	}
	return nil
}

func (r *run) slowLink() func() {
	b := r.someBroker()
	b.latency, b.bandwidth = pick(r.dice, 50*time.Millisecond, 700*time.Millisecond), pick(r.dice, 0, 5<<10, 50<<10)
	return func() { b.latency, b.bandwidth = r.scenario.latency, 0 }
}

func (r *run) outage() func() {
	b := r.someBroker()
	b.outage = pick(r.dice, refusing, silent, proxied)
	return b.goDown()
}

func (b *broker) goDown() (end func()) {
	b.outages++
	b.restart()
	return func() { b.outages-- }
}

func (r *run) restartBroker() func() {
	b := r.someBroker()
	if loss := r.dice.IntN(3); loss > 0 {
		if loss == 1 {
			b.saved = nil
		}
		b.rollBack()
		if b == r.uplink {
			r.bridge.loseStore()
		}
	}
	b.outage = refusing
	return b.goDown()
}

func (r *run) drawVerdict() verdict {
	return pick(r.dice, ignore, ignore, hangUp, hangUp, verdict(packet.Unspecified), 0x83, verdict(packet.NotAuthorized), 0x97)
}

// refuse has a broker turn some publishes down, all in one way.
func (r *run) refuse(chosen func(*message.Incoming) bool) (end func()) {
	return r.someBroker().refuseWith(r.drawVerdict(), chosen)
}

func (b *broker) refuseWith(v verdict, chosen func(*message.Incoming) bool) (end func()) {
	return b.refuse(func(m *message.Incoming) verdict {
		if chosen(m) {
			return v
		}
		return accept
	})
}

// denyTopics returns the text that the denied topics hold.
func (r *run) denyTopics() (part string, end func()) {
	part = "/" + string(pick(r.dice, r.scenario.settings.kinds...)) + pick(r.dice, "/", "/0")
	r.logf("topics with %s are denied", part)
	return part, r.refuse(func(m *message.Incoming) bool { return strings.Contains(m.Topic, part) })
}

func (r *run) rateLimit() func() {
	if r.dice.oneIn(2) {
		return r.refuse(r.quota(pick(r.dice, 10, 50), func(*message.Incoming) int { return 1 }))
	}
	return r.refuse(r.quota(pick(r.dice, 4<<10, 32<<10), func(m *message.Incoming) int { return m.Size() }))
}

// quota reports whether a message goes past what is allowed in each second.
func (r *run) quota(allowed int, cost func(*message.Incoming) int) func(*message.Incoming) bool {
	second, spent := time.Duration(0), 0
	return func(m *message.Incoming) bool {
		if now := r.now.Truncate(time.Second); now != second {
			second, spent = now, 0
		}
		if spent+cost(m) > allowed {
			return true
		}
		spent += cost(m)
		return false
	}
}
