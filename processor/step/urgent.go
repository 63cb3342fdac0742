package step

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"go.yaml.in/yaml/v3"

	"weir/message/condition"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/wire"
)

// Urgent marks the messages that the thinning steps let through. It runs as a step
// ahead of a pipeline's first.
type Urgent struct {
	When    *condition.Condition `json:"when,omitempty"`
	Crosses []alarm              `json:"crosses,omitempty"`
	Changed []ref.Reference      `json:"changed,omitempty"`
	// Ignore is what does not count in the whole payload, which is then all of Changed.
	Ignore []ref.Reference `json:"ignore,omitempty"`
}

// ReadUrgent reads the keys when, crosses and changed.
func ReadUrgent(m form.Mapping) *Urgent {
	m.AtLeastOne("when", "crosses", "changed")
	s := &Urgent{When: form.Parsed(m.Get("when"), condition.Parse)}
	if changed := m.Get("changed"); changed.Is(yaml.MappingNode) {
		s.Changed = []ref.Reference{ref.WholePayload()}
		s.Ignore = form.ParsedEach(changed.Mapping("ignore").Require("ignore", "[ts, celsius]").SomeItems(), parseMember)
	} else {
		s.Changed = form.ParsedEach(changed.SomeItems(), ref.ParseField)
	}
	for _, item := range m.Get("crosses").SomeItems() {
		if a := readAlarm(item); a.When != nil || a.Silent > 0 {
			s.Crosses = append(s.Crosses, a)
		}
	}
	if n := len(s.alarms()); n > maxAlarms {
		m.Get("crosses").Fail("there are %d alarms, counting each side of a ||; write at most %d", n, maxAlarms)
	}
	return s
}

// alarms returns those that are each on or off by themselves.
func (s *Urgent) alarms() (alarms []alarm) {
	for _, a := range s.Crosses {
		if a.Until != nil || a.isTimed() {
			alarms = append(alarms, a)
			continue
		}
		for _, alternative := range a.When.Alternatives() {
			alarms = append(alarms, alarm{When: alternative})
		}
	}
	return alarms
}

// Describe implements Spec.
func (s *Urgent) Describe() string {
	var reasons []string
	if s.When != nil {
		reasons = append(reasons, s.When.String())
	}
	for _, a := range s.Crosses {
		switch {
		case a.Silent > 0:
			reasons = append(reasons, "it ends a silence of "+form.FormatDuration(a.Silent))
		case a.For > 0:
			reasons = append(reasons, fmt.Sprintf("it ends the alarm (%s)", a))
		case a.Until != nil:
			reasons = append(reasons, fmt.Sprintf("an alarm starts at %s or ends at %s", a.When, a.Until))
		case len(a.When.Alternatives()) > 1:
			reasons = append(reasons, fmt.Sprintf("any part of %s turns true or false", a.When))
		default:
			reasons = append(reasons, a.When.String()+" turns true or false")
		}
	}
	if len(s.Ignore) > 0 {
		reasons = append(reasons, "anything in the payload but "+form.JoinWords(form.Texts(s.Ignore), "and")+" changes")
	} else if len(s.Changed) > 0 {
		reasons = append(reasons, form.JoinWords(form.Texts(s.Changed), "or")+" changes")
	}
	return "when " + strings.Join(reasons, ", or when ")
}

// DescribeTimed says when each alarm with for or silent turns on.
func (s *Urgent) DescribeTimed() (moments []string) {
	for _, a := range s.Crosses {
		if a.Silent > 0 {
			moments = append(moments, "a group has been silent for "+form.FormatDuration(a.Silent))
		} else if a.For > 0 {
			moments = append(moments, fmt.Sprintf("%s has held for %s", a.When, form.FormatDuration(a.For)))
		}
	}
	return moments
}

// HasTimed reports whether an alarm has for or silent, and so turns on without a message.
func (s *Urgent) HasTimed() bool { return slices.ContainsFunc(s.Crosses, alarm.isTimed) }

// Traits implements Spec.
func (s *Urgent) Traits() Traits {
	needs := slices.Concat(conditionNeeds(s.When), NeedEach(AnyValue, s.Changed...), NeedEach(RightSpelling, s.Ignore...))
	for _, a := range s.Crosses {
		needs = slices.Concat(needs, conditionNeeds(a.When), conditionNeeds(a.Until))
	}
	return Traits{ByGroup: len(s.Crosses)+len(s.Changed) > 0, Needs: needs}
}

// Start implements Spec.
func (s *Urgent) Start() Step {
	u := &urgency{Urgent: s, each: s.alarms()}
	for _, ignored := range s.Ignore {
		u.top.rules = append(u.top.rules, rule{path: ignored.Path()})
	}
	g := &groups[watch, *watch]{behaviour: u}
	return Step{Groups: g, Alarms: &Alarms{u.each, &g.states}}
}

type urgency struct {
	untimed[watch]
	*Urgent
	each    []alarm
	machine condition.Machine
	// top has the rules of Ignore, for the dissector.
	top       level
	dissector dissector
}

// watch is what urgency knows of a group.
type watch struct {
	// on has a bit for each alarm that is on, and unsure for each that may be either.
	on, unsure uint64
	// values has the last one seen of each of Changed, once there has been any.
	values []memory
}

func (w *watch) code(c *wire.Codec) {
	wire.Integer(c, &w.on)
	wire.Integer(c, &w.unsure)
	wire.List(c, &w.values, func(m *memory) { m.code(c) })
}

func (w *watch) mayBeOn(alarms uint64) bool { return (w.on|w.unsure)&alarms != 0 }

func (w *watch) isRaised() bool { return w.on|w.unsure != 0 }

func (w *watch) turnOn(alarm uint64)  { w.on, w.unsure = w.on|alarm, w.unsure&^alarm }
func (w *watch) turnOff(alarm uint64) { w.on, w.unsure = w.on&^alarm, w.unsure&^alarm }

func (w *watch) size() int   { return len(w.values) * int(unsafe.Sizeof(memory{})) }
func (w *watch) empty() bool { return !w.isRaised() && len(w.values) == 0 }

func (u *urgency) take(t Turn, w *watch, m Item) Fate {
	why, news := "", Warning
	holds := u.When != nil && u.machine.Evaluate(u.When, t, &m.Message) == condition.True
	if holds {
		why = "urgent: its condition holds"
	}
	if u.anyChanged(t, w, &m) {
		t.Changed()
		why = "urgent: a watched field is new or has changed"
	}
	if u.anyCrossed(t, w, &m) {
		t.Changed()
		why = "urgent: an alarm has started or ended"
		switch {
		case w.isRaised():
		case holds:
			news = AllClearAndWarning
		default:
			news = AllClear
		}
	}
	if why != "" {
		m.Urgent = true
		t.Announce(m, news)
	}
	return t.Pass(m, why)
}

func (u *urgency) anyCrossed(t Turn, w *watch, m *Item) bool {
	on, unsure := w.on, w.unsure
	for i, a := range u.each {
		bit := uint64(1) << i
		switch u.judge(t, a, w, bit, m) {
		case condition.True:
			w.turnOn(bit)
		case condition.False:
			w.turnOff(bit)
		case condition.Unknown:
		}
		if (w.on^on)&bit != 0 {
			t.NoteAlarm(a, w.on&bit != 0, m.Time)
		}
	}
	return w.on != on || w.unsure != unsure
}

// judge says whether a message leaves an alarm on.
func (u *urgency) judge(t Turn, a alarm, w *watch, bit uint64, m *Item) condition.Truth {
	switch {
	case a.Silent > 0:
		return condition.False
	case a.For > 0 && !w.mayBeOn(bit): // that is for its countdown to say
		return condition.False
	case a.Until != nil && w.on&bit != 0:
		return -u.machine.EvaluateAlarm(a.Until, t, &m.Message)
	}
	return u.machine.EvaluateAlarm(a.When, t, &m.Message)
}

func (u *urgency) anyChanged(t Turn, w *watch, m *Item) (changed bool) {
	for i := range u.Changed {
		value := t.Fields().Value(&u.Changed[i], &m.Message)
		if value.Kind == ref.Absent {
			continue
		}
		if len(w.values) == 0 {
			w.values = make([]memory, len(u.Changed))
		}
		now := memory{u.digest(value), known}
		if w.values[i].status == inherited {
			w.values[i].confirm(t, format1Text(&u.Changed[i], m), now)
		}
		changed, w.values[i] = changed || w.values[i] != now, now
	}
	return changed
}

func (u *urgency) digest(value ref.Value) ref.Digest {
	if len(u.Ignore) == 0 {
		return value.Digest()
	}
	var rest reading
	u.dissector.read(&rest, value, &u.top)
	return rest.digest
}
