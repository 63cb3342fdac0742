package processor

import (
	"errors"
	"fmt"

	"weir/config"
	"weir/message/clock"
	"weir/message/ref"
	"weir/selection"
	"weir/window"
)

// windowStep holds a window's candidates, each marked with its roles. The slot's
// mark counts the messages of a length window.
type windowStep struct {
	rule   window.Rule
	counts bool
	keep   selection.Roles
	field  *ref.Reference
	ended  ref.Fault
}

func newWindow(spec *config.Window) (step, *window.Cron, error) {
	w := &windowStep{keep: spec.Select, field: spec.Field}
	if w.keep.NeedsValue() && w.field == nil {
		return nil, nil, errors.New("min and max need a field")
	}
	switch {
	case spec.Time > 0:
		w.rule = window.Time(spec.Time)
	case spec.Length > 0:
		w.rule, w.counts = window.Length{Count: spec.Length, Timeout: spec.Timeout}, true
	default:
		schedule, err := spec.Schedule()
		cron := &window.Cron{Schedule: schedule}
		w.rule, w.ended = cron, ref.Fault{Subject: fmt.Sprintf("the schedule %q", spec.Cron), Cause: scheduleEnded}
		return w, cron, err
	}
	return w, nil, nil
}

func (w *windowStep) take(c cursor, m item) {
	if m.urgent {
		w.close(c)
		c.pass(m)
		return
	}
	standing, fault := w.compare(c, &m)
	if fault.Failed() {
		c.fail(m, fault)
		return
	}
	if standing.Opens && !c.timing() {
		switch at, kind := w.rule.Open(c.now()); kind {
		case window.Ended:
			c.fail(m, w.ended)
			return
		case window.Timed:
			c.setTimer(at)
		case window.Untimed:
		}
	}
	w.offer(c, m, w.keep.Award(standing))
	if w.counts {
		if c.setMark(c.mark + 1); w.rule.Full(c.mark) {
			w.close(c)
		}
	}
}

func (w *windowStep) compare(c cursor, m *item) (selection.Standing, ref.Fault) {
	standing := selection.Standing{Opens: len(c.held) == 0}
	if !w.keep.NeedsValue() {
		return standing, ref.Fault{}
	}
	value, fault := w.field.Number(&m.Message)
	if fault.Failed() || w.keep.Has(selection.All) {
		return standing, fault
	}
	for i := range c.held {
		if roles := selection.Roles(c.held[i].mark); roles.NeedsValue() {
			heldValue, _ := w.field.Number(&c.held[i].Message) // it was read on arrival
			order := value.Compare(heldValue)
			standing.BelowMin = standing.BelowMin || (roles.Has(selection.Min) && order < 0)
			standing.AboveMax = standing.AboveMax || (roles.Has(selection.Max) && order > 0)
		}
	}
	return standing, ref.Fault{}
}

func (w *windowStep) offer(c cursor, m item, won selection.Roles) {
	if won == 0 {
		c.block(m, "not selected in its window")
		return
	}
	for i := 0; won != selection.All && i < len(c.held); {
		if kept := selection.Roles(c.held[i].mark).Yield(won); kept == 0 {
			c.block(c.remove(i), "replaced by a later message in its window")
		} else {
			c.remark(i, int64(kept))
			i++
		}
	}
	m.mark = int64(won)
	c.hold(m)
}

func (w *windowStep) close(c cursor) {
	c.passHeld()
	c.reset()
}

func (w *windowStep) expire(c cursor, due clock.Steady) {
	if len(c.held) == 0 {
		return
	}
	w.close(c)
	if next, follows := w.rule.Follow(due); follows {
		c.setTimer(next)
	}
}
