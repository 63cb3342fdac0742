package daemon

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"weir/budget"
	"weir/internal/daemon/admin"
	"weir/message"
	"weir/message/clock"
)

// spending ties the budget of output_broker to its meter, its outbox and the engine.
type spending struct {
	*Loop
	// told is the state that the log has last given in this period, and hasWarned says that it has foreseen a stop.
	told      budget.State
	hasWarned bool
	// spentBefore is the spending at the turn's start. Straddling is what a turn has spent that outlasted its period, as on a stalled disk.
	spentBefore, straddling int64
}

func (s *spending) account() *budget.Account { return s.brokers.uplink.Meter.Account }

func (s *spending) holdsOutput() bool {
	return s.account() != nil && s.account().State() != budget.Flowing
}

// configure keeps what is spent.
func (s *spending) configure(now clock.Instant, terms *budget.Terms) {
	saved := s.store.Ledger()
	if old := s.account(); old != nil {
		saved = old.Save()
	}
	meter := s.brokers.uplink.Meter
	meter.Account, meter.Store, s.told, s.hasWarned = nil, s.save, budget.Flowing, false
	s.saver.storesSkew = terms != nil
	s.engine.SetScale(1)
	if terms != nil {
		meter.Account = budget.Open(*terms, saved, now, s.waitingCost(terms))
		meter.Secure()
		period := meter.Account.Period()
		s.log.Info("the budget is in force", zap.String("spent", terms.Unit.Format(period.Spent)), zap.String("limit", terms.Unit.Format(period.Limit)), zap.Time("until", period.End))
		s.engine.SetScale(meter.Account.Scale())
	}
}

// waitingCost leaves out what is under way, since the meter has that.
func (s *spending) waitingCost(terms *budget.Terms) int64 {
	messages, bytes := s.brokers.uplink.size()
	bytes -= int64(messages) * message.OutboxOverhead
	sent, sentBytes := s.brokers.uplink.Sender.UnderWay()
	return terms.Backlog(int64(max(0, messages-sent)), max(0, bytes-sentBytes))
}

// save cannot hold output back when it fails, since that may be what frees the disk.
func (s *spending) save(saved budget.Saved) {
	s.saver.disk.enter()
	defer s.saver.disk.leave()
	if err := s.store.SetLedger(saved); err != nil {
		s.log.warn(s.Now(), "cannot store what is spent of the budget, so a crash would forget some of it", zap.Error(err))
	}
}

// advance begins each turn.
func (s *spending) advance(now clock.Instant) {
	a := s.account()
	if a == nil {
		return
	}
	if ended, hasEnded := a.Advance(now, s.waitingCost(&a.Terms)); hasEnded {
		s.told, s.hasWarned = budget.Flowing, false
		a.Spend(s.straddling) // it may have left in either period
		s.brokers.uplink.Meter.Secure()
		s.log.Info("a period of the budget has ended", zap.String("spent", a.Unit.Format(ended.Spent)), zap.Float64("highest_scale", ended.Highest))
	}
	s.spentBefore, s.straddling = a.Spent, 0
	s.engine.SetScale(a.Scale())
}

// tell ends each turn.
func (s *spending) tell() {
	a := s.account()
	if a == nil {
		return
	}
	if s.Now() >= a.Deadline() {
		s.straddling = max(0, a.Spent-s.spentBefore)
	}
	if a.State() > s.told || (!s.hasWarned && a.ForeseesStop()) {
		s.told, s.hasWarned = a.State(), true
		s.log.Warn(describeTrouble(a))
	}
}

// describeTrouble returns "" if there is none.
func describeTrouble(a *budget.Account) string {
	until := a.Period().End.Format(time.DateTime + " MST")
	switch {
	case a.State() == budget.Exhausted:
		return fmt.Sprintf("the budget is spent, so Weir stays away from output_broker until %s, and all output waits; %s", until, a.Remedies())
	case a.State() == budget.Stopped:
		return fmt.Sprintf("the budget is spent but for its reserve, so only urgent output leaves until %s; %s", until, a.Remedies())
	case a.ForeseesStop():
		return fmt.Sprintf("at this rate the budget will not last until %s, and output will have to wait; %s", until, a.Remedies())
	}
	return ""
}

func (s *spending) deadline() clock.Steady {
	if a := s.account(); a != nil {
		return a.Deadline()
	}
	return clock.Never
}

func (s *spending) describe(now clock.Steady, status *admin.Status) {
	a := s.account()
	if a == nil {
		return
	}
	status.Budget = &admin.Budget{Period: a.Period(), Unit: a.Unit, Scale: a.Scale(), Left: a.Deadline().Sub(now), ForeseesStop: a.ForeseesStop()}
	if trouble := describeTrouble(a); trouble != "" {
		status.Warnings = append(status.Warnings, trouble)
	}
}

// close stores the exact spending, once no connection is left.
func (s *spending) close() {
	if a := s.account(); a != nil {
		s.save(a.Save())
	}
}
