package step

import (
	"fmt"
	"strings"
	"time"
	"unsafe"

	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/wire"
	"weir/selection"
	"weir/window"
)

// ScheduleEnded is why a message is an error at a cron window that will never close again.
var ScheduleEnded = &ref.Cause{Label: "schedule_ended", Phrase: "has no further time"}

// windowSpec has exactly one of Time, Length and Cron.
type windowSpec struct {
	Time    time.Duration    `json:"time,omitempty"`
	Length  int64            `json:"length,omitempty"`
	Timeout time.Duration    `json:"timeout,omitempty"`
	Cron    *window.Schedule `json:"cron,omitempty"`
	Zone    form.Zone        `json:"timezone,omitzero"`
	Select  selection.Roles  `json:"select"`
	Field   *ref.Reference   `json:"field,omitempty"`
}

func readWindow(n form.Node) windowSpec {
	m := n.Mapping("time", "length", "cron", "select", "field", "timeout", "timezone")
	m.ExactlyOne("time", "length", "cron")
	m.OnlyWith("timeout", "length")
	m.OnlyWith("timezone", "cron")
	s := windowSpec{
		Time:    m.Get("time").Duration(),
		Length:  m.Get("length").Integer(1, 1e9, 0),
		Timeout: m.Get("timeout").Duration(),
	}
	if cron := m.Get("cron"); cron.Present() {
		s.Zone = m.Get("timezone").Zone()
		s.Cron = readCron(cron, s.Zone.Location)
	}
	for _, role := range form.ParsedEach(m.Get("select").SomeItems(), selection.Parse) {
		s.Select |= role
	}
	if !m.Get("select").Present() {
		s.Select = selection.Last
	}
	if s.Select.NeedsValue() {
		s.Field = new(form.Parsed(m.Require("field", "temperature"), ref.ParseField))
	} else if field := m.Get("field"); field.Present() && s.Select != 0 {
		field.Fail("field has no effect unless select has min or max; remove it, or did you mean group_by?")
	}
	return s
}

func readCron(n form.Node, zone *time.Location) *window.Schedule {
	return form.Parsed(n, func(text string) (*window.Schedule, error) {
		schedule, err := window.ParseCron(text, zone)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		n.WarnIf(func(now time.Time) bool { return schedule.Next(now).IsZero() },
			fmt.Sprintf("%q has no further time, so every message that reaches this window is an error", text))
		return schedule, nil
	})
}

func (s windowSpec) Describe() string {
	kept := "every message"
	if !s.Select.Has(selection.All) {
		kept = "the " + form.JoinWords(s.Select.List(), "and") + " message"
		if s.Field != nil {
			kept += " (by " + s.Field.String() + "), and the last without that number,"
		}
	}
	switch {
	case s.Time > 0:
		return fmt.Sprintf("keeps %s of each %s window and releases it at the close", kept, form.FormatDuration(s.Time))
	case s.Timeout > 0:
		return fmt.Sprintf("keeps %s of every %d, closing a partial window after %s", kept, s.Length, form.FormatDuration(s.Timeout))
	case s.Length > 0:
		return fmt.Sprintf("keeps %s of every %d", kept, s.Length)
	}
	return fmt.Sprintf("keeps %s of each window, closing on the schedule %q in %s", kept, s.Cron, s.Zone.Describe())
}

func (s windowSpec) Traits() Traits {
	traits := Traits{ByGroup: true, FollowsTime: s.Length == 0 || s.Timeout > 0, Counts: s.Length > 0 && !s.Select.Has(selection.All)}
	if s.Cron != nil {
		traits.Schedule = s.Cron.In(s.Zone.Location)
	}
	if s.Field != nil {
		traits.Numbers, traits.Needs = []ref.Reference{*s.Field}, NeedEach(ANumber, *s.Field)
	}
	return traits
}

func (s windowSpec) Widened(scale float64) string {
	if s.Time == 0 {
		return ""
	}
	return "windows of " + form.FormatDuration(stretch(s.Time, scale))
}

func (s windowSpec) Start() Step {
	w := &windowStep{windowSpec: s, compares: s.Select.NeedsValue() && !s.Select.Has(selection.All)}
	switch {
	case s.Time > 0:
		w.rule = &w.time
	case s.Length > 0:
		w.rule = window.Length{Count: s.Length, Timeout: s.Timeout}
	default:
		w.rule = &window.Cron{Schedule: s.Traits().Schedule}
		w.ended = ref.Fault{Subject: fmt.Sprintf("the schedule %q", s.Cron), Cause: ScheduleEnded}
	}
	if s.Length == 0 && (s.Select == selection.First || s.Select == selection.Last || s.Select.Has(selection.All)) {
		return start[none](plainWindow{w})
	}
	return start[openWindow](w)
}

// plainWindow spares the commonest windows their state: they count nothing, and
// what they hold can have but one role.
type plainWindow struct{ step *windowStep }

func (p plainWindow) take(t Turn, _ *none, m Item) Fate {
	return p.step.take(t, &openWindow{roles: [selection.MaxKept]selection.Roles{p.step.Select}}, m)
}

func (p plainWindow) expire(t Turn, _ *none, due clock.Steady) { p.step.expire(t, &openWindow{}, due) }

type windowStep struct {
	windowSpec
	rule window.Rule
	// time is the rule of a time window, under the present scale.
	time     window.Time
	compares bool
	ended    ref.Fault
}

// openWindow is what a group's window has seen.
type openWindow struct {
	// count is kept for a length window only.
	count int32
	// roles has those of each held message, unless all are selected.
	roles    [selection.MaxKept]selection.Roles
	extremes *extremes
}

// extremes outlives its window while it has a unit to compare the next reading's with.
type extremes struct {
	min, max ref.Amount
	known    bool
	unit     string
}

func (w *openWindow) code(c *wire.Codec) {
	wire.Integer(c, &w.count)
	for i := range w.roles {
		wire.Integer(c, &w.roles[i])
		if w.roles[i] == 0 {
			break
		}
	}
	if wire.Optional(c, &w.extremes) {
		w.extremes.min.Code(c)
		w.extremes.max.Code(c)
		c.Bool(&w.extremes.known)
		c.Text(&w.extremes.unit)
	}
}

func (w *openWindow) size() int {
	if e := w.extremes; e != nil {
		return int(unsafe.Sizeof(*e)) + e.min.Size() + e.max.Size() + len(e.unit)
	}
	return 0
}

func (w *openWindow) kept() (n int) {
	for n < len(w.roles) && w.roles[n] != 0 {
		n++
	}
	return n
}

func (w *openWindow) empty() bool { return *w == openWindow{} }

func (s *windowStep) scaledRule(t Turn) window.Rule {
	s.time = window.Time(stretch(s.Time, t.Scale()))
	return s.rule
}

func (s *windowStep) fits(w *openWindow, held int) bool {
	return s.Select.Has(selection.All) || held == w.kept()
}

func (s *windowStep) take(t Turn, w *openWindow, m Item) Fate {
	var number ref.Number
	var isNumber bool
	if s.compares {
		number, isNumber = t.Fields().Value(s.Field, &m.Message).Number()
	}
	if newUnit := isNumber && w.extremes != nil && w.extremes.unit != number.Unit(); newUnit || m.Urgent {
		s.close(t, w)
		if isNumber {
			w.rememberUnit(t, number.Unit())
		}
		if m.Urgent {
			return t.Pass(m, "")
		}
		return t.Pass(m, "its unit has changed")
	}
	standing := selection.Standing{Opens: t.Holds() == 0, NoNumber: !isNumber}
	if standing.Opens && !t.Timing() {
		switch at, kind := s.scaledRule(t).Open(t.Now()); kind {
		case window.Ended:
			return t.Fail(m, s.ended)
		case window.Timed:
			t.SetTimer(at)
		case window.Untimed:
		}
	}
	if isNumber {
		standing.BelowMin, standing.AboveMax = w.compare(number, s.Select)
	}
	fate := s.offer(t, w, &m, s.Select.Award(standing))
	if s.Length > 0 {
		t.Changed()
		w.count++
		if s.rule.Full(int64(w.count)) {
			s.close(t, w)
		}
	}
	return fate
}

func (w *openWindow) rememberUnit(t Turn, unit string) {
	t.Changed()
	w.extremes = nil
	if unit != "" {
		w.extremes = &extremes{unit: strings.Clone(unit)}
	}
}

// compare notes a new extreme of those selected. The earlier message wins a tie.
func (w *openWindow) compare(n ref.Number, selected selection.Roles) (belowMin, aboveMax bool) {
	if w.extremes == nil {
		w.extremes = &extremes{unit: strings.Clone(n.Unit())}
	}
	e := w.extremes
	belowMin = selected.Has(selection.Min) && (!e.known || n.Compare(e.min.Number()) < 0)
	if belowMin {
		e.min = n.Detach()
	}
	aboveMax = selected.Has(selection.Max) && (!e.known || n.Compare(e.max.Number()) > 0)
	if aboveMax {
		e.max = n.Detach()
	}
	e.known = true
	return belowMin, aboveMax
}

func (s *windowStep) offer(t Turn, w *openWindow, m *Item, won selection.Roles) Fate {
	switch won {
	case 0:
		return t.Block(*m, s.explain(t, w, m))
	case selection.All:
		return hold(t, *m)
	}
	before, kept := w.roles, 0
	clear(w.roles[:])
	for _, roles := range before[:t.Holds()] {
		w.roles[kept] = roles.Yield(won)
		if w.roles[kept] == 0 {
			t.BlockHeld(kept, "replaced by a later message in its window")
		} else {
			kept++
		}
	}
	w.roles[kept] = won
	return t.Hold(kept, *m)
}

func (s *windowStep) explain(t Turn, w *openWindow, m *Item) string {
	why := "not selected in its window"
	if !t.Explains() || !s.compares {
		return why
	}
	why += fmt.Sprintf("; %s is %s", s.Field, t.Fields().Value(s.Field, &m.Message))
	if s.Select.Has(selection.Min) {
		why += "; the lowest is " + w.extremes.min.Number().String()
	}
	if s.Select.Has(selection.Max) {
		why += "; the highest is " + w.extremes.max.Number().String()
	}
	return why
}

func (s *windowStep) close(t Turn, w *openWindow) {
	last := w.extremes
	*w = openWindow{}
	if last != nil {
		w.rememberUnit(t, last.unit)
	}
	t.StopTimer()
	PassHeld(t, "selected in its window")
}

func (s *windowStep) expire(t Turn, w *openWindow, due clock.Steady) {
	if t.Holds() == 0 {
		return
	}
	s.close(t, w)
	if next, follows := s.scaledRule(t).Follow(due); follows {
		t.SetTimer(next)
	}
}
