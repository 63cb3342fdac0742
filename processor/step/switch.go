package step

import (
	"cmp"
	"strings"

	"weir/message"
	"weir/message/wire"
)

// position is what a control topic has said. The values are stored.
type position uint8

const (
	unheard position = iota
	opened
	closed
)

func positionIn(text string) position {
	const longest = len("closed")
	text = strings.Trim(text, " \t\r\n\x00\uFEFF")
	if len(text) > longest {
		return unheard
	}
	switch strings.ToLower(text) {
	case "true", "on", "1", "open":
		return opened
	case "false", "off", "0", "closed":
		return closed
	}
	return unheard
}

// Switch is a gate's position, which belongs to the pipeline and not to a group.
//
// While Weir may have missed a word the switch is unsure, and what the gate would block waits instead.
type Switch struct {
	// retained is the word that the broker is taken to retain. A replay counts only if it is another, since a live one may have overruled it.
	current, retained position
	startsClosed      bool
	unsure            bool
	// holds says that messages may be waiting, and discards what has last been decided for those.
	holds, discards bool
}

func (s *Switch) isClosed() bool {
	return s.current == closed || (s.current == unheard && s.startsClosed)
}

// Waits reports whether a message would wait at the gate.
func (s *Switch) Waits() bool { return s.unsure && s.isClosed() }

// Holds reports whether messages may be waiting.
func (s *Switch) Holds() bool { return s.holds }

// NoteHeld says that they are, after a restart.
func (s *Switch) NoteHeld() { s.holds = true }

// Doubt says that the position may be out of date.
func (s *Switch) Doubt() { s.unsure = true }

// Trust decides by the present position from now on, for the waiting messages too.
func (s *Switch) Trust() {
	s.unsure = false
	s.decide(s.isClosed())
}

// LetThrough has the waiting messages pass, and leaves the position in doubt.
func (s *Switch) LetThrough() { s.decide(false) }

func (s *Switch) decide(discards bool) { s.holds, s.discards = false, discards }

// Hear applies a control message or a cue. It reports whether that was understood, and whether it decides on the
// waiting messages. Reminded says that a live word will be followed by a Reminder, if anything is retained.
func (s *Switch) Hear(in *message.Incoming, reminded bool) (understood, decides bool) {
	said, held := positionIn(in.Payload), s.holds
	switch {
	case in.Cue == message.Absence:
		s.Doubt()
	case in.Cue.EndsAbsence():
		s.Trust()
	case said == unheard:
		return false, false
	case in.Cue == message.Reminder:
		s.retained = said
	case in.MayBeReplay():
		s.hearReplay(said)
	default:
		s.hearLive(said, in.QoS > 0, reminded)
	}
	return true, held && !s.holds
}

func (s *Switch) hearReplay(said position) {
	if said != s.retained {
		s.current, s.retained = said, said
	}
	if !s.isClosed() {
		s.decide(false)
	}
}

// hearLive judges what waits by the word before, since it came ahead of this one. But
// a word that the broker does not queue may have been said earlier too, unheard.
func (s *Switch) hearLive(said position, queued, reminded bool) {
	s.decide(cmp.Or(s.current, said) == closed && (queued || said == closed))
	s.current = said
	if said == closed && reminded { // until the reminder says otherwise, a retained "open" is newer
		s.retained = closed
	}
}

// Inherit takes over the position of another gate on the same control topic.
func (s *Switch) Inherit(other *Switch) {
	s.current, s.retained, s.unsure = other.current, other.retained, other.unsure
}

// StoresLike reports whether Save would write the same for both.
func (s *Switch) StoresLike(other *Switch) bool {
	return s.current == other.current && s.retained == other.retained
}

// Save appends the switch.
func (s *Switch) Save(out *wire.Encoder) {
	out.Uint(uint64(s.current))
	out.Uint(uint64(s.retained))
}

// Restore reads what Save wrote.
func (s *Switch) Restore(in *wire.Decoder) {
	s.current, s.retained = position(in.Uint()), position(in.Uint())
}
