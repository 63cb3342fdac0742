package processor

import (
	"weir/message"
	"weir/message/wire"
)

// saveState is how a group stands towards the saved state.
type saveState struct {
	changed bool
	// inWaiting and inPressing say which of the journal's lists hold the group.
	inWaiting, inPressing bool
	// stored says that a record holds some version of the group.
	stored bool
}

// journal lists what has changed since it was last saved. It stays empty unless it is on.
type journal struct {
	on bool
	// entries holds changes to pipelines and gates, which are all pressing.
	entries [][]byte
	// forgotten is saved ahead of any group, since that may have one of its keys.
	forgotten        []forgottenGroup
	forgottenPresses bool
	// These may hold numbers that have passed to other groups; the groups' flags decide.
	pressing, waiting []groupNumber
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

func (j *journal) note(t *table, row int, pressing bool) {
	switch g := t.groups.At(row); {
	case !j.on:
	case pressing && !g.inPressing:
		g.inPressing, j.pressing = true, append(j.pressing, groupNumber{t, row})
	case !g.inPressing && !g.inWaiting:
		g.inWaiting, j.waiting = true, append(j.waiting, groupNumber{t, row})
	}
}

// noteMoved lists a group again, under its new number.
func (j *journal) noteMoved(t *table, row int) {
	if g := t.groups.At(row); g.inPressing || g.inWaiting {
		pressing := g.inPressing
		g.inPressing, g.inWaiting = false, false
		j.note(t, row, pressing)
	}
}

// noteForgotten concerns the group whose turn it is.
func (j *journal) noteForgotten(t *table, pressing bool) {
	if g := t.current(); j.on && g.stored {
		j.forgotten = append(j.forgotten, forgottenGroup{t, g.key})
		j.forgottenPresses = j.forgottenPresses || pressing || g.inPressing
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
