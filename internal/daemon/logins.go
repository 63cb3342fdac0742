package daemon

import (
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
)

// followLogins draws the conclusions from the connections that have begun. It comes before each turn's input.
func (d *Loop) followLogins(now clock.Steady) {
	for _, s := range d.brokers.sides {
		for _, login := range s.TakeLogins() {
			d.engine.NoteMissed()
			s.presence.due = s.presence.due || login.Publishes
			if login.Subscribes && s.keepsRetained {
				d.followSession(now, s, login.SessionPresent)
			}
		}
	}
}

// followSession takes a broker that has lost Weir's session to have lost what it retained too. Only this one login tells, so that is synced at once.
func (d *Loop) followSession(now clock.Steady, s *side, present bool) {
	switch {
	case !s.session().HasKept:
		s.changeSession(func(stored *store.SideSession) { stored.HasKept = true })
	case present:
		return
	default:
		d.log.info(now, "a broker has lost Weir's session, so what it should retain is carried there again")
		d.askAgain(d.engine.CarryAgain(s.name))
	}
	d.saver.outputNeedsSync = true
}

// followDestination has all carried to a broker that retain: keep has not been publishing to.
func (d *Loop) followDestination(s *side) {
	keptIn := ""
	if s.keepsRetained {
		keptIn = s.session().Name
	}
	if keptIn != s.session().KeptIn {
		s.changeSession(func(stored *store.SideSession) { stored.KeptIn, stored.HasKept = keptIn, false })
		d.askAgain(d.engine.CarryAgain(s.name))
	}
}

// askAgain takes, for each side, the filters whose retained messages are needed.
func (d *Loop) askAgain(filters [len(message.Sides)][]string) {
	for _, s := range d.brokers.sides {
		s.Subscriber().AskAgain(filters[s.name])
	}
}
