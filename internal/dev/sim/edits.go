package sim

import (
	"slices"
	"strings"
	"time"

	"weir/internal/daemon"
)

// This file has what a user does to a running Weir: to its file, and to its state directory.

func (r *run) reload() func() {
	r.edit()
	if r.dice.oneIn(4) && !r.weir.settings.stateless {
		r.changeClientID(pick(r.dice, "a", "b"))
	}
	if b := r.weir.settings.bridging; b != nil && r.dice.oneIn(4) && !r.weir.settings.stateless {
		b.clientID, r.injected = pick(r.dice, "c", "d"), append(r.injected, fault{name: "another client id"})
	}
	r.weir.reload()
	return nil
}

func (r *run) changeClientID(id string) {
	r.weir.settings.clientID, r.injected = id, append(r.injected, fault{name: "another client id"})
}

func (r *run) editAndRestart() func() {
	if r.weir.loop != nil { // one that is starting has read its file, and cannot be stopped yet
		r.edit()
	}
	r.weir.stop()
	return nil
}

func (r *run) edit() {
	d, s := r.dice, &r.weir.settings
	switch d.IntN(8) {
	case 0:
		s.plainQoS = pick(d, "1", "2")
	case 1:
		if r.scenario.capacity > 1<<30 {
			s.hold = pick(d, holdingSteps...)
		}
	case 2:
		s.ackBatch, s.maxRate = pick(d, 0, 1, 50), pick(d, 0, 200)
	case 3:
		s.keepAlive = pick(d, 0, 5*time.Second, 20*time.Second)
	case 4:
		s.mqtt5 = !s.mqtt5 || (s.bridging != nil && s.bridging.keeps)
		if s.has(state) || (s.has(quiet) && s.processRetained) { // filters overlap while they are replaced
			r.injected = append(r.injected, fault{name: "another version"})
		}
	case 5:
		s.revision++
		if s.bridging != nil {
			s.bridging.hold, s.bridging.overlaps = pick(d, "", "delay: 1s"), d.oneIn(2)
		}
	case 6:
		if !s.chainCounts { // an edit starts a length window anew
			s.renamesLink, r.hasRenamed = !s.renamesLink, true
		}
	default:
		if !s.has(extra) {
			s.kinds = append(slices.Clone(s.kinds), extra)
		}
	}
}

// removeState takes the whole directory away, or one segment. Only what lay in segments may be lost.
func (r *run) removeState() func() {
	w := r.weir
	if w.loop == nil || w.stopping || w.removed != nil {
		return nil
	}
	r.readRejected()
	names, _ := w.disk.Names()
	segments := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "outbox-") })
	if len(segments) > 0 {
		r.lostOutput = true
		for _, m := range r.ledger.readings {
			m.excused = true
		}
	}
	if len(segments) > 0 && r.dice.oneIn(2) {
		w.disk.Lose(pick(r.dice, segments...))
	} else {
		w.removed = w.disk.Files()
		w.disk.LoseAll()
	}
	r.after(r.dice.upTo(daemon.CheckStateEvery), func() { w.errand(w.checkState) })
	return nil
}

// undoRemoval follows the end of a process. One that had no time to store its state anew could save nothing, so the run goes on with the old files.
func (w *weir) undoRemoval() {
	if w.removed != nil && len(w.disk.File("state.log")) == 0 {
		w.insertDisk(w.removed)
		w.hasOldState = true
	}
	w.removed = nil
}

func (w *weir) checkState() { w.loop.CheckState() }
