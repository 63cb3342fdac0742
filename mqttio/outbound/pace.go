package outbound

import (
	"math"
	"time"

	"weir/message/clock"
)

const (
	// MaxInFlight is the most messages that a lane keeps unsettled, up to maxBytesInFlight.
	MaxInFlight      = 256
	maxBytesInFlight = 256 << 10
	// usualInFlight is where the window starts, and the least that delay alone brings it down to.
	usualInFlight = 16
	// tolerableQueue is how long messages may queue on a slow link, ahead of an urgent one.
	tolerableQueue = 300 * time.Millisecond

	// After a failure, sending goes on at this share of the rate that was taken, but at least minRate
	// a second. The rate has doubled after doubleAfter, rises ever faster, and is free after slowFor.
	slowdown    = 0.7
	minRate     = 20
	doubleAfter = 6 * time.Second
	slowFor     = 20 * time.Second

	// paceSlack lets a late timer be made up for, so that high rates are reached.
	paceSlack = 3 * time.Millisecond
)

// pace fits sending to max_rate, and to what the link and the broker take.
type pace struct {
	// interval is the least time between two publishes, under max_rate, and next is when one may leave.
	interval time.Duration
	next     clock.Steady

	// window is how many messages a lane may have unanswered.
	window int
	// quickest and slowest are recent times for an answer.
	quickest, slowest time.Duration

	// thisSecond and lastSecond count the messages taken, the first from secondStart.
	secondStart            clock.Steady
	thisSecond, lastSecond int

	// Sending was slowed to rate at slowed, unless that is zero. Time between connections does not count.
	slowed, disconnected clock.Steady
	rate                 float64
}

// connect goes on at the rate that the last connection ended with.
func (p *pace) connect(now clock.Steady, afterClose bool) {
	p.window, p.quickest = usualInFlight, math.MaxInt64
	if afterClose {
		p.window = 1
	}
	if p.slowed != 0 {
		p.slowed += now - p.disconnected
	}
}

func (p *pace) disconnect(now clock.Steady) { p.disconnected = now }

func (p *pace) send(now clock.Steady) {
	interval := p.interval
	if since := now.Sub(p.slowed); since < slowFor {
		rate := p.rate * math.Exp2(math.Pow(since.Seconds()/doubleAfter.Seconds(), 2))
		interval = max(interval, time.Duration(float64(time.Second)/rate))
	}
	if now.Sub(p.next) > paceSlack {
		p.next = now
	}
	p.next = p.next.Add(interval)
}

func (p *pace) answer(latency time.Duration) {
	const forgetting = 64
	p.quickest, p.slowest = min(p.quickest, latency), max(latency, p.slowest-p.slowest/forgetting)
	if latency <= p.quickest+tolerableQueue || p.window < usualInFlight {
		p.window = min(p.window+1, MaxInFlight)
	} else {
		p.window = max(p.window-1, usualInFlight)
	}
}

func (p *pace) countTaken(now clock.Steady) {
	if now.Sub(p.secondStart) >= time.Second {
		p.secondStart, p.lastSecond, p.thisSecond = now, p.thisSecond, 0
	}
	p.thisSecond++
}

// slowDown follows a failure that may be due to a rate limit.
func (p *pace) slowDown(now clock.Steady) {
	p.window, p.slowed = 1, now
	p.rate = max(slowdown*float64(max(p.thisSecond, p.lastSecond)), minRate)
}

// speedUp follows a sign that the failure was due to something else.
func (p *pace) speedUp() { p.slowed = 0 }
