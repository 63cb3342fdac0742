package step

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"

	"go.yaml.in/yaml/v3"

	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/wire"
)

// deadband passes changes. It remembers the values of the last message passed. Its
// timer is the heartbeat, after which the next message is as good as a first one.
type deadband struct {
	Fields    []ref.Reference `json:"field"`
	Ignore    []ref.Reference `json:"ignore,omitempty"`
	Changes   []change        `json:"change,omitempty"`
	Heartbeat time.Duration   `json:"heartbeat,omitempty"`
	ResetOn   []string        `json:"reset_on,omitempty"`
}

func readDeadband(n form.Node) deadband {
	m := n.Mapping("field", "change", "ignore", "heartbeat", "reset_on")
	s := deadband{Fields: form.ParsedEach(m.Get("field").SomeItems(), ref.ParseField), Heartbeat: m.Get("heartbeat").Duration()}
	if len(s.Fields) == 0 {
		s.Fields = []ref.Reference{ref.WholePayload()}
	}
	s.ResetOn = form.ParsedEach(m.Get("reset_on").Items(), form.ParseFilter)
	s.Ignore = form.ParsedEach(m.Get("ignore").Items(), s.parseIgnored)
	amounts := m.Get("change")
	if amounts.Present() && !amounts.Is(yaml.MappingNode) {
		s.Changes = []change{form.Parsed(amounts, parseChange)}
	}
	for field, amount := range amounts.ByField() {
		c := form.Parsed(amount, parseChange)
		c.Field = &field
		switch within := func(outer ref.Reference) bool { return outer.Holds(&field) }; {
		case slices.ContainsFunc(s.Fields, func(f ref.Reference) bool { return s.compares(&f, &field) }):
		case slices.ContainsFunc(s.Ignore, within):
			amount.Fail("%s is ignored, so its change has no effect; remove one of the two", field)
		case !slices.ContainsFunc(s.Fields, within) && !slices.ContainsFunc(s.Fields, func(f ref.Reference) bool { return field.Holds(&f) }):
			amount.Fail("%s is not compared, so its change has no effect; add it to field, or write its whole path", field)
		}
		s.Changes = append(s.Changes, c)
	}
	return s
}

// compares reports whether inner is compared as a part of listed, which is one of Fields.
// A field that is both listed and ignored is left out of the fields around it, and compared by itself.
func (s *deadband) compares(listed, inner *ref.Reference) bool {
	hides := func(ignored ref.Reference) bool {
		return listed.Holds(&ignored) && !listed.Same(&ignored) && ignored.Holds(inner)
	}
	return listed.Holds(inner) && !slices.ContainsFunc(s.Ignore, hides)
}

// parseMember reads an item of ignore. Only the payload has anything to ignore, so even topic names a field of it.
func parseMember(text string) (ref.Reference, error) {
	name := strings.TrimPrefix(text, "payload.")
	if first, _, _ := strings.Cut(name, "."); first == "topic" || first == "payload" {
		name = "payload." + name
	}
	return ref.ParseField(name)
}

func (s *deadband) parseIgnored(text string) (ref.Reference, error) {
	ignored, err := parseMember(text)
	if err == nil && !slices.ContainsFunc(s.Fields, func(f ref.Reference) bool { return f.Holds(&ignored) && !f.Same(&ignored) }) {
		err = fmt.Errorf("%s lies within none of field, so ignoring it has no effect; remove it, or write its whole path", text)
	}
	return ignored, err
}

// unheeded returns the ignored fields that are not compared by themselves either.
func (s *deadband) unheeded() []ref.Reference {
	return slices.DeleteFunc(slices.Clone(s.Ignore), func(ignored ref.Reference) bool {
		return slices.ContainsFunc(s.Fields, func(f ref.Reference) bool { return f.Same(&ignored) })
	})
}

func (s deadband) Describe() string {
	text := "passes a message when " + form.JoinWords(form.Texts(s.Fields), "or")
	if unheeded := s.unheeded(); len(unheeded) > 0 {
		text += ", apart from " + form.JoinWords(form.Texts(unheeded), "and") + ","
	}
	text += " differs from the last one passed"
	var amounts []string
	for _, c := range s.Changes {
		subject := "a number"
		if c.Field != nil {
			subject = c.Field.String()
		}
		amounts = append(amounts, subject+" by at least "+c.under(1))
	}
	if len(amounts) > 0 {
		text += " (" + strings.Join(amounts, ", ") + ", anything else at all)"
	}
	if s.Heartbeat > 0 {
		text += ", or when that was " + form.FormatDuration(s.Heartbeat) + " ago"
	}
	if len(s.ResetOn) > 0 {
		text += "; a message on " + form.JoinWords(s.ResetOn, "or") + " makes it start afresh, and is not passed on"
	}
	return text
}

func (s deadband) Widened(scale float64) string {
	if !slices.ContainsFunc(s.Changes, func(c change) bool { return c.amount(2) > c.amount(1) }) {
		return ""
	}
	amounts := make([]string, len(s.Changes))
	for i, c := range s.Changes {
		amounts[i] = c.under(scale)
		if c.Field != nil {
			amounts[i] += " in " + c.Field.String()
		}
	}
	return "a change of " + form.JoinWords(amounts, "or")
}

// longList is the length past which field or change is taken to be written for many kinds of
// device, so that some of its fields may well never come.
const longList = 8

func (s deadband) Traits() Traits {
	wantOfFields, wantOfChanges := AnyValue, ANumberWithin
	if len(s.Fields) > longList {
		wantOfFields = RightSpelling
	}
	if len(s.Changes) > longList {
		wantOfChanges = RightSpelling
	}
	traits := Traits{ByGroup: true, FollowsTime: s.Heartbeat > 0, Ignored: s.unheeded(), ComparesWithOutput: true, ResetOn: s.ResetOn}
	traits.Needs = append(NeedEach(wantOfFields, s.Fields...), NeedEach(RightSpelling, s.Ignore...)...)
	for _, c := range s.Changes {
		numbers := s.Fields
		if c.Field != nil {
			numbers = []ref.Reference{*c.Field}
		}
		traits.Numbers, traits.Needs = append(traits.Numbers, numbers...), append(traits.Needs, Need{numbers, wantOfChanges})
	}
	return traits
}

func (s deadband) Start() Step {
	d := &deadbandStep{deadband: s, fields: make([]compared, len(s.Fields))}
	for i := range d.fields {
		d.fields[i].top = s.levelOf(&s.Fields[i])
	}
	d.readsPayload = slices.ContainsFunc(s.Fields, func(f ref.Reference) bool { return f.ReadsPayload() })
	if len(s.ResetOn) > 0 {
		return startResettable(d)
	}
	return start[lastPassed](d)
}

// levelOf returns the rules as they stand for one of Fields.
func (s *deadband) levelOf(field *ref.Reference) (top level) {
	depth := len(field.Path())
	for _, ignored := range s.Ignore {
		if field.Holds(&ignored) && !field.Same(&ignored) {
			top.rules = append(top.rules, rule{path: ignored.Path()[depth:]})
		}
	}
	for i := range s.Changes {
		switch c := &s.Changes[i]; {
		case c.Field == nil:
			top.change, top.shared = c, len(s.Fields) > 1
		case c.Field.Holds(field):
			if top.change == nil || top.change.Field.Holds(c.Field) {
				top.change, top.shared = c, !c.Field.Same(field)
			}
		case field.Holds(c.Field):
			top.rules = append(top.rules, rule{c.Field.Path()[depth:], c})
		}
	}
	return top
}

type deadbandStep struct {
	deadband
	readsPayload bool
	fields       []compared
	dissector    dissector
}

// compared is one of Fields, and its value in the message at hand.
type compared struct {
	top  level
	kind ref.Kind
	reading
}

// lastPassed is what a deadband knows of a group.
type lastPassed struct {
	// fields has a value for each of Fields, once any has come.
	fields []rememberedField
	// plain is the last message passed, if that was text with none of the fields. Otherwise its status says whether that was retained.
	plain memory
}

type rememberedField struct {
	memory
	numbers []rememberedNumber
}

type rememberedNumber struct {
	place  ref.Digest
	amount ref.Amount
}

func (l *lastPassed) code(c *wire.Codec) {
	l.plain.code(c)
	wire.List(c, &l.fields, func(f *rememberedField) {
		f.code(c)
		wire.List(c, &f.numbers, func(n *rememberedNumber) {
			wire.Bits(c, &n.place)
			n.amount.Code(c)
		})
	})
}

func (l *lastPassed) size() int {
	size := len(l.fields) * int(unsafe.Sizeof(rememberedField{}))
	for i := range l.fields {
		for _, n := range l.fields[i].numbers {
			size += int(unsafe.Sizeof(n)) + n.amount.Size()
		}
	}
	return size
}

func (l *lastPassed) empty() bool { return len(l.fields) == 0 && l.plain.status == unknown }

func (d *deadbandStep) take(t Turn, last *lastPassed, m Item) Fate {
	var plain memory
	var changed bool
	var why string
	switch {
	case d.read(t, &m):
		changed, why = d.compare(t, last, &m)
		if m.Retain {
			plain.status = retainFlag
		}
		if !changed && m.Retain != (last.plain.status == retainFlag) {
			changed, why = true, "its retain flag has changed"
		}
	case ref.IsJSON(m.Payload):
		changed, why = true, "it has none of the fields"
	default:
		plain = memory{ref.DigestOf(m.Payload), known}
		if m.Retain {
			plain.digest = plain.digest.Then(ref.Digest(retainFlag))
		}
		changed, why = plain != last.plain, "it has none of the fields"
		if !changed {
			why = "it repeats the last message passed"
		}
	}
	if m.Urgent {
		why = ""
	} else if !changed {
		return t.Block(m, why)
	}
	fate := t.Pass(m, why)
	if fate != Failed {
		d.remember(last, plain)
		t.Changed()
		if d.Heartbeat > 0 {
			t.SetTimer(after(t, d.Heartbeat))
		}
	}
	return fate
}

func (*deadbandStep) expire(_ Turn, last *lastPassed, _ clock.Steady) { *last = lastPassed{} }

// read takes m's fields apart, and reports whether there is one to judge its payload by.
func (d *deadbandStep) read(t Turn, m *Item) (found bool) {
	for i := range d.fields {
		f, field := &d.fields[i], &d.Fields[i]
		value := t.Fields().Value(field, &m.Message)
		f.kind = value.Kind
		if f.kind == ref.Absent {
			continue
		}
		f.top.name = ""
		if t.Explains() {
			f.top.name = field.String()
		}
		d.dissector.read(&f.reading, value, &f.top)
		found = found || field.ReadsPayload() || !d.readsPayload
	}
	return found
}

func (d *deadbandStep) compare(t Turn, last *lastPassed, m *Item) (changed bool, why string) {
	if len(last.fields) == 0 {
		return true, "there is nothing to compare it with: it is the first, a heartbeat, or follows a reset"
	}
	why = "too little change since the last message passed"
	for i := range d.fields {
		now, before := &d.fields[i], &last.fields[i]
		if now.kind == ref.Absent {
			continue
		}
		if before.status == inherited {
			before.confirm(t, d.format1Text(i, m), memory{now.digest, known})
		}
		if before.memory != (memory{now.digest, known}) {
			return true, "a state, a unit or the set of fields has changed"
		}
		for j := range now.numbers {
			n := &now.numbers[j]
			was := before.number(j, n.place)
			if n.change.counts(was, n.amount.Number(), t.Scale()) || (n.shared && isSwitch(was, n.amount.Number())) {
				return true, n.explain(t, "a number has changed", was)
			}
			why = n.explain(t, why, was)
		}
	}
	return false, why
}

// number returns the remembered number at a place, which is most likely the i-th.
func (f *rememberedField) number(i int, place ref.Digest) ref.Number {
	if i >= len(f.numbers) || f.numbers[i].place != place {
		i = slices.IndexFunc(f.numbers, func(n rememberedNumber) bool { return n.place == place })
	}
	if i < 0 {
		return ref.Number{} // only if two digests collide
	}
	return f.numbers[i].amount.Number()
}

// explain adds the comparison to a reason, if reasons are composed.
func (n *measured) explain(t Turn, why string, was ref.Number) string {
	const maxLength = 500
	if n.name == "" || len(why) > maxLength {
		return why
	}
	return fmt.Sprintf("%s; %s is %s, was %s, needs %s", why, strings.TrimPrefix(n.name, "payload."), n.amount.Number(), was, n.change.under(t.Scale()))
}

func (d *deadbandStep) remember(last *lastPassed, plain memory) {
	last.plain = plain
	if plain.status == known {
		last.fields = nil
		return
	}
	for i := range d.fields {
		now := &d.fields[i]
		if now.kind == ref.Absent {
			continue
		}
		if len(last.fields) == 0 {
			last.fields = make([]rememberedField, len(d.fields))
		}
		f := &last.fields[i]
		f.memory = memory{now.digest, known}
		if len(f.numbers) != len(now.numbers) {
			f.numbers = make([]rememberedNumber, len(now.numbers))
		}
		for j, n := range now.numbers {
			f.numbers[j] = rememberedNumber{n.place, n.amount}
		}
	}
}
