package budget

import (
	"math"
	"time"

	"weir/message/clock"
)

// creditShare is how far the stored spending is ahead of the real one, at most.
const creditShare = 0.002

// State is how far a period's spending has come.
type State uint8

// The states. Each lasts until the period ends, or the terms change.
const (
	// Flowing lets all output leave.
	Flowing State = iota
	// Stopped lets only urgent output leave.
	Stopped
	// Exhausted allows no connection.
	Exhausted
)

// Account follows one link's spending. Its owner calls Advance whenever time has passed and by the
// Deadline, asks Admit before each publish, and tells Spend of all that is billed.
//
// What is under way is an amount that the link is committed to, and has not yet been billed for.
type Account struct {
	Terms
	ledger
	now   clock.Instant
	state State
	scale float64
	// The scale was last set at updated, when spending and waiting output came to demanded.
	updated  clock.Steady
	demanded int64
	// credit is the spending that is stored, or -1 if the stored ledger is out of date.
	credit int64
}

// Open returns the account that was saved. Without one, it begins a first period.
// Waiting is what the output that waits will cost.
func Open(terms Terms, saved Saved, now clock.Instant, waiting int64) *Account {
	a := &Account{Terms: terms, ledger: restore(saved), now: now, updated: now.Steady, credit: -1}
	a.followClock(now)
	switch {
	case a.Counts != terms.Unit:
		a.ledger = ledger{Counts: terms.Unit}
		a.place(&a.Calendar, now, now.Wall().UnixNano())
		a.Demand = newDemand(a.length())
	case a.isOver(now):
		a.turnOver()
	case !a.follows(&a.Calendar):
		a.place(&a.Calendar, now, a.Opened)
	}
	a.demanded = a.Spent + waiting
	a.setScale()
	a.checkExhausted()
	return a
}

// Advance lets time pass. If that ends a period, it returns how that went.
func (a *Account) Advance(now clock.Instant, waiting int64) (ended Period, hasEnded bool) {
	a.now = now
	a.followClock(now)
	hasEnded = a.isOver(now)
	elapsed, added := now.Steady.Sub(a.updated), a.Spent+waiting-a.demanded
	if !hasEnded && elapsed < a.length()/updates && added <= a.limit()/updates {
		return ended, false
	}
	if !a.Demand.isYoungerThan(firstBurst, a.length()) || float64(a.Spent+waiting) > largestBurst*float64(a.limit()) {
		a.Demand.Work += float64(added) * a.scale
	}
	a.Demand.pass(elapsed, max(0, a.left()), a.length())
	if hasEnded {
		ended = a.Period()
		a.turnOver()
	}
	a.updated, a.demanded = now.Steady, a.Spent+waiting
	a.setScale()
	return ended, hasEnded
}

func (a *Account) turnOver() {
	// At the widest scale, traffic says little about what it would be at 1.
	wasSaturated := a.Highest >= a.MaxScale
	a.ledger, a.state, a.credit = a.next(&a.Calendar, a.now), Flowing, -1
	fresh := newDemand(a.length())
	if wasSaturated {
		a.Demand = fresh
	}
	a.Demand.Span, a.Demand.Age = max(a.Demand.Span, fresh.Span), max(a.Demand.Age, fresh.Age)
}

func (a *Account) setScale() {
	const hundredths = 100
	needed := a.Demand.scaleOver(a.left()+time.Duration(horizon*float64(a.length())), a.room())
	a.scale = min(max(1, math.Ceil(needed*hundredths)/hundredths), a.MaxScale)
	if a.hasSeenTooLittle() {
		a.scale = 1
	}
	a.Highest = max(a.Highest, a.scale)
}

func (a *Account) hasSeenTooLittle() bool {
	return a.Demand.isYoungerThan(horizon, a.length()) && float64(a.demanded) <= leastEvidence*float64(a.limit())
}

// room returns what is left for new output.
func (a *Account) room() float64 { return (1-reserve)*float64(a.limit()) - float64(a.demanded) }

func (a *Account) limit() int64 { return max(1, int64(math.Round(a.share()*float64(a.Limit)))) }

func (a *Account) left() time.Duration { return a.Deadline().Sub(a.now.Steady) }

// Deadline returns when the period ends.
func (a *Account) Deadline() clock.Steady { return a.endsAt(a.now) }

// Scale returns the factor for tolerances, from 1 up.
func (a *Account) Scale() float64 { return a.scale }

// State returns the present one.
func (a *Account) State() State { return a.state }

// ForeseesStop reports whether traffic at its recent rate would not fit even at the widest scale.
func (a *Account) ForeseesStop() bool {
	return !a.hasSeenTooLittle() && a.Demand.scaleOver(a.left(), a.room()) > a.MaxScale
}

// NotePings says that so much of the spending is for those, which no scale would lessen.
func (a *Account) NotePings(cost int64) {
	a.demanded, a.Demand.Pings = a.demanded+cost, a.Demand.Pings+float64(cost)
}

// Spend takes what has been billed.
func (a *Account) Spend(amount int64) {
	a.Spent += amount
	a.checkExhausted()
}

func (a *Account) checkExhausted() {
	if !a.Covers(a.Goodbye() + a.leastUse()) {
		a.state = Exhausted
	}
}

// leastUse returns the least that makes a connection worth keeping.
func (a *Account) leastUse() int64 {
	if a.Unit == Messages {
		return 1
	}
	return a.Publish(1, 1)
}

// Covers reports whether the period can pay for so much more.
func (a *Account) Covers(amount int64) bool { return a.Spent+amount <= a.limit() }

// Admit reports whether a publish may leave now. If only what is under way is in its way, it may once that has been billed.
func (a *Account) Admit(cost, underWay int64, urgent bool) bool {
	keptBack := a.keptBack(a.limit(), a.left())
	if !urgent {
		if !a.Covers(cost + keptBack) {
			a.state = max(a.state, Stopped)
		}
		return a.state == Flowing && a.Covers(underWay+cost+keptBack)
	}
	switch {
	case a.Covers(cost + a.Goodbye()):
	case a.Covers(keptBack): // it is merely a large one
		a.state = max(a.state, Stopped)
	default:
		a.state = Exhausted
	}
	return a.state != Exhausted && a.Covers(underWay+cost+a.Goodbye())
}

// Exhaust ends the period's connections, since one more packet would be too much.
func (a *Account) Exhaust() { a.state = Exhausted }

// Save returns the account as it stands, for when no connection is left.
func (a *Account) Save() Saved { return a.save() }

// Credit returns what must be stored before more leaves, if anything must. It is a little
// ahead of the spending, so that a crash counts too much, and the disk is seldom needed.
func (a *Account) Credit(underWay int64) (saved Saved, isDue bool) {
	step, committed := int64(creditShare*float64(a.limit())), a.Spent+underWay+a.Closing()
	if committed+step/2 <= a.credit {
		return saved, false
	}
	ahead := a.ledger
	ahead.Spent, a.credit = committed+step, committed+step
	return ahead.save(), true
}

// Period is how one is going, or has gone.
type Period struct {
	Start, End   time.Time
	Limit, Spent int64
	Highest      float64
	State        State
}

// Period returns the present one.
func (a *Account) Period() Period {
	return Period{time.Unix(0, a.Opened).In(a.Zone), time.Unix(0, a.End).In(a.Zone), a.limit(), a.Spent, a.Highest, a.state}
}
