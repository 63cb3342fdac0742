package processor

import (
	"weir/message"
	"weir/message/wire"
)

// saveState is how a group stands towards the saved state.
type saveState struct {
	changed bool
	// A required change must be stored before its message is acknowledged, and a deferred one may wait.
	// These say which of the journal's lists hold the group.
	inDeferred, inRequired bool
	// stored says that a record holds some version of the group.
	stored bool
}

// journal lists what has changed since it was last saved. It stays empty unless it is on.
type journal struct {
	on bool
	// entries holds changes to pipelines and gates, which are all required.
	entries [][]byte
	// forgotten is saved ahead of any group, since that may have one of its keys.
	forgotten           []forgottenGroup
	forgottenIsRequired bool
	// These may hold numbers that have passed to other groups; the groups' flags decide.
	required, deferred []group
	// unwritten is the rest of the group that is being written.
	unwritten []unwritten
}

type forgottenGroup struct {
	table *table
	key   string
}

func (j *journal) note(g group, required bool) {
	switch r := g.record(); {
	case !j.on:
	case required && !r.inRequired:
		r.inRequired, j.required = true, append(j.required, g)
	case !r.inRequired && !r.inDeferred:
		r.inDeferred, j.deferred = true, append(j.deferred, g)
	}
}

// noteMoved lists a group again, under its new number.
func (j *journal) noteMoved(g group) {
	if r := g.record(); r.inRequired || r.inDeferred {
		required := r.inRequired
		r.inRequired, r.inDeferred = false, false
		j.note(g, required)
	}
}

func (j *journal) noteForgotten(g group, required bool) {
	if r := g.record(); j.on && r.stored {
		j.forgotten = append(j.forgotten, forgottenGroup{g.table, r.key})
		j.forgottenIsRequired = j.forgottenIsRequired || required || r.inRequired
	}
}

func (j *journal) noteEntry(save func(*wire.Encoder)) {
	if j.on {
		var out wire.Encoder
		save(&out)
		j.entries = append(j.entries, out.Bytes)
	}
}

func (j *journal) noteDefined(p *pipeline) { j.noteEntry(p.save) }
func (j *journal) noteGates(p *pipeline)   { j.noteEntry(p.saveGates) }
func (j *journal) noteRetired(p *pipeline) { j.noteEntry(p.saveRetirement) }

func (j *journal) noteListening(e *Engine, side message.Side) {
	if e.inputs[side].storedDeaf || e.countsSilence(side) {
		j.noteEntry(func(out *wire.Encoder) { e.saveListening(out, side) })
	}
}

// pop takes the last of a list, and lets go of the list's memory once a long one is empty.
func pop[T any](list *[]T) (last T) {
	const maxIdle = 4096
	n := len(*list) - 1
	last, (*list)[n] = (*list)[n], last
	*list = (*list)[:n]
	if n == 0 && cap(*list) > maxIdle {
		*list = nil
	}
	return last
}
