package cost

import (
	"slices"
	"strings"
	"time"

	"weir/processor"
)

// MaxMarks is how many of a pipeline's glitches, and of its alarms, are listed.
const MaxMarks = 10_000

// Mark is a glitch that was blocked, or a time in which an alarm was on. Its times are those that readings have.
type Mark struct {
	Group string
	// Text is the start of the glitch's payload, or names the alarm.
	Text string
	// End is zero for a glitch, and for an alarm that never ended.
	Start, End time.Time
}

// Marks are of one kind, in the order in which they were found. Count includes those past MaxMarks.
type Marks struct {
	List  []*Mark
	Count int
}

func (m *Marks) add(effect *processor.Effect, text string, at time.Time) *Mark {
	const longestText = 200
	mark := &Mark{Group: strings.Clone(effect.Group), Text: strings.Clone(text[:min(len(text), longestText)]), Start: at}
	m.Count++
	if len(m.List) < MaxMarks {
		m.List = append(m.List, mark)
	}
	return mark
}

// ownTime returns the message's own time, or else that of the effect.
func ownTime(effect *processor.Effect) time.Time {
	if effect.Time.IsZero() {
		return effect.At.Wall()
	}
	return effect.Time
}

// alarmKey names one alarm in one group.
type alarmKey struct{ group, alarm string }

func (p *Pipeline) noteAlarm(effect *processor.Effect) {
	key := alarmKey{effect.Group, effect.Reason}
	if effect.Kind == processor.AlarmStarted {
		p.on[alarmKey{strings.Clone(key.group), key.alarm}] = p.Alarms.add(effect, effect.Reason, ownTime(effect))
	} else if mark := p.on[key]; mark != nil {
		mark.End = slices.MaxFunc([]time.Time{mark.Start, ownTime(effect)}, time.Time.Compare)
		delete(p.on, key)
	}
}

// endScreening returns the effect of a message that was confirmed or blocked, as of its arrival.
func (p *Pipeline) endScreening(effect *processor.Effect) *processor.Effect {
	arrived := *effect
	arrived.At = p.screening[effect.Arrival]
	delete(p.screening, effect.Arrival)
	return &arrived
}
