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
	required, deferred []groupNumber
	// unwritten is the rest of the group that is being written.
	unwritten []unwritten
}

type groupNumber struct {
	table *table
	row   int
}

type forgottenGroup struct {
	table *table
	key   string
}

func (j *journal) note(t *table, row int, required bool) {
	switch g := t.groups.At(row); {
	case !j.on:
	case required && !g.inRequired:
		g.inRequired, j.required = true, append(j.required, groupNumber{t, row})
	case !g.inRequired && !g.inDeferred:
		g.inDeferred, j.deferred = true, append(j.deferred, groupNumber{t, row})
	}
}

// noteMoved lists a group again, under its new number.
func (j *journal) noteMoved(t *table, row int) {
	if g := t.groups.At(row); g.inRequired || g.inDeferred {
		required := g.inRequired
		g.inRequired, g.inDeferred = false, false
		j.note(t, row, required)
	}
}

// noteForgotten concerns the group whose turn it is.
func (j *journal) noteForgotten(t *table, required bool) {
	if g := t.current(); j.on && g.stored {
		j.forgotten = append(j.forgotten, forgottenGroup{t, g.key})
		j.forgottenIsRequired = j.forgottenIsRequired || required || g.inRequired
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
