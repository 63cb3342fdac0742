package mqttio

import (
	"math"
	"time"
)

const (
	// A lane keeps up to maxInFlight messages and maxBytesInFlight unanswered.
	maxInFlight      = 256
	maxBytesInFlight = 256 << 10
	// usualInFlight is where a lane starts, and the least that delay alone brings it down to.
	usualInFlight = 16
	// tolerableQueue is how long messages may queue on a slow link, ahead of an urgent one.
	tolerableQueue = 300 * time.Millisecond

	// After a refusal a lane waits, longer for each in a row.
	minRetry, maxRetry = 20 * time.Millisecond, 2 * time.Second
	// It then goes on at this share of the rate that was accepted, but at least minRate a
	// second. The rate has doubled after doubleAfter, rises ever faster, and is free after paceFor.
	slowdown    = 0.7
	minRate     = 50
	doubleAfter = 6 * time.Second
	paceFor     = 20 * time.Second

	// paceSlack lets a late timer be made up for, so that high rates are reached.
	paceSlack = 3 * time.Millisecond
)

// pacer spaces sends out.
type pacer struct{ next time.Time }

func (p *pacer) take(interval time.Duration, now time.Time) {
	if interval == 0 {
		return
	}
	if now.Sub(p.next) > paceSlack {
		p.next = now
	}
	p.next = p.next.Add(interval)
}

// flow fits a lane's sending to what the link and the broker take.
type flow struct {
	pacer
	// window is how many messages may be in flight.
	window int
	// quickest and slowest are recent times for an answer.
	quickest, slowest time.Duration

	// thisSecond and lastSecond count the accepted messages, the first from secondStart.
	secondStart            time.Time
	thisSecond, lastSecond int

	retry time.Duration
	// The lane was slowed to rate at slowed.
	slowed time.Time
	rate   float64
}

// connect starts each connection.
func (f *flow) connect(afterLoss bool) {
	if f.window, f.quickest = usualInFlight, math.MaxInt64; afterLoss {
		f.window = 1
	}
}

func (f *flow) send(now time.Time) {
	if since := now.Sub(f.slowed); since < paceFor {
		rate := f.rate * math.Exp2(math.Pow(since.Seconds()/doubleAfter.Seconds(), 2))
		f.take(time.Duration(float64(time.Second)/rate), now)
	}
}

func (f *flow) accept(latency time.Duration, now time.Time) {
	const forgetting = 64
	f.retry, f.quickest, f.slowest = 0, min(f.quickest, latency), max(latency, f.slowest-f.slowest/forgetting)
	if latency <= f.quickest+tolerableQueue || f.window < usualInFlight {
		f.window = min(f.window+1, maxInFlight)
	} else {
		f.window = max(f.window-1, usualInFlight)
	}
	if now.Sub(f.secondStart) >= time.Second {
		f.secondStart, f.lastSecond, f.thisSecond = now, f.thisSecond, 0
	}
	f.thisSecond++
}

// setBack follows a message that the broker has not taken, and may take later.
func (f *flow) setBack(now time.Time) {
	f.retry = min(max(2*f.retry, minRetry), maxRetry)
	f.window, f.next = 1, now.Add(f.retry)
	f.slowTo(slowdown*float64(max(f.thisSecond, f.lastSecond)), now)
}

func (f *flow) slowTo(rate float64, now time.Time) { f.slowed, f.rate = now, max(rate, minRate) }

func (f *flow) endPacing() { f.slowed = time.Time{} }
