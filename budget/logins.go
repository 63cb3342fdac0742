package budget

import (
	"time"

	"weir/message/clock"
)

// Failed connections may take failureBurst of a period's budget at once, and failureRate more in its course.
const failureBurst, failureRate = 0.01, 0.04

// LoginCost returns what to expect of the next login.
func (a *Account) LoginCost() int64 {
	if a.Unit == Messages {
		return 0
	}
	return max(a.Login(), min(a.LastLogin+a.LastLogin/8, a.Limit/2)) // a whole period always gets a try
}

// NoteLogin takes what an accepted one has cost. Spend has had that too.
func (a *Account) NoteLogin(cost int64) { a.LastLogin, a.demanded = cost, a.demanded+cost }

// NoteFailure takes what a failed connection has cost. Spend has had that too.
func (a *Account) NoteFailure(cost int64) { a.Failed, a.LastFailure = a.Failed+cost, cost }

// IsBrief reports whether a connection that has lasted so long was hardly worth its login.
func (a *Account) IsBrief(lasted time.Duration) bool { return lasted < min(time.Minute, a.Usual()/100) }

// CanConnect reports whether the period has room for another connection.
func (a *Account) CanConnect() bool {
	return a.state != Exhausted && a.Covers(a.LoginCost()+a.Goodbye()+a.leastUse())
}

// ConnectFrom returns the earliest time to dial: when the period can afford that to fail as the last attempt did.
func (a *Account) ConnectFrom() clock.Steady {
	if !a.CanConnect() {
		return a.Deadline()
	}
	share := float64(a.Failed+a.LastFailure) / float64(a.limit())
	if a.Failed == 0 || share <= failureBurst {
		return 0
	}
	toCome := max(0, 1-(share-failureBurst)/failureRate)
	return a.Deadline() - clock.Steady(toCome*float64(a.length()))
}
