package step

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"weir/message/clock"
	"weir/message/condition"
	"weir/message/ref"
	"weir/selection"
)

// This file reads what state format 1 holds of steps. There every step kept its state
// in the same three things: a mark, a memo, and a mark on each held message.

// Format1Slot is a step's state for one group. The held messages have their marks in Due.
type Format1Slot struct {
	Mark     int64
	Memo     string
	Deadline clock.Steady
	// Held returns a held message.
	Held func(i int) Item
}

// heir is a behaviour whose state can be made from a Format1Slot.
type heir[S any] interface {
	inherit(t Turn, state *S, old Format1Slot)
}

func (g *groups[S, P]) Inherit(t Turn, group int, old Format1Slot) {
	if h, ok := g.behaviour.(heir[S]); ok {
		h.inherit(t, g.states.At(group), old)
	}
}

// Format1Definition reads a stored step.
func Format1Definition(stored []byte) (definition Definition, err error) {
	var old struct {
		Gate     *struct{ When string }
		Deadband *struct {
			Field     []ref.Reference
			Ignore    []string
			Change    *ref.Number
			Percent   bool
			Heartbeat time.Duration
		}
	}
	err = json.Unmarshal(stored, &old)
	switch {
	case err != nil:
		return definition, err
	case old.Gate != nil && old.Gate.When != "":
		when, err := format1Condition(old.Gate.When)
		return Definition{"gate", gate{When: when}}, err
	case old.Deadband == nil:
		err = json.Unmarshal(stored, &definition)
		return definition, err
	}
	s := deadband{Fields: old.Deadband.Field, Heartbeat: old.Deadband.Heartbeat}
	payload := ref.WholePayload()
	if len(s.Fields) == 0 {
		s.Fields = []ref.Reference{payload}
	}
	for _, name := range old.Deadband.Ignore {
		s.Ignore = append(s.Ignore, payload.Member(name))
	}
	if old.Deadband.Change != nil {
		s.Changes = []change{{Amount: *old.Deadband.Change, Percent: old.Deadband.Percent}}
	}
	return Definition{"deadband", s}, nil
}

// Format1Urgent is a stored Urgent.
type Format1Urgent struct {
	When, Crosses string
	Changed       []ref.Reference
}

// Urgent returns the present form.
func (old *Format1Urgent) Urgent() (*Urgent, error) {
	when, whenErr := format1Condition(old.When)
	crosses, crossesErr := format1Condition(old.Crosses)
	s := &Urgent{When: when, Changed: old.Changed}
	if crosses != nil {
		s.Crosses = []alarm{{When: crosses}}
	}
	return s, errors.Join(whenErr, crossesErr)
}

func format1Condition(source string) (*condition.Condition, error) {
	if source == "" {
		return nil, nil
	}
	return condition.Parse(condition.Subtracting(source))
}

func (s *windowStep) inherit(t Turn, w *openWindow, old Format1Slot) {
	w.count = int32(old.Mark)
	for i := 0; i < min(t.Holds(), len(w.roles)) && !s.Select.Has(selection.All); i++ {
		m := old.Held(i)
		w.roles[i] = selection.Roles(m.Due)
		if w.roles[i].NeedsValue() {
			number, _ := s.Field.Number(&m.Message)
			if w.extremes == nil {
				w.compare(number, s.Select)
			}
			w.compare(number, w.roles[i])
		}
	}
}

func (s *debounce) inherit(t Turn, b *burst, old Format1Slot) {
	if t.Timing() {
		*b = burst{heard: old.Deadline - clock.Steady(s.Quiet), limit: clock.Steady(old.Mark)}
	}
}

func (*await) inherit(t Turn, a *awaited, _ Format1Slot) {
	for i := range t.Holds() {
		a.filters = append(a.filters, int32(t.Due(i)))
	}
}

// inherit knows only whether some alarm was on. Of several, each is then taken to cross when first evaluated.
func (u *urgency) inherit(_ Turn, w *watch, old Format1Slot) {
	w.on = uint64(old.Mark)
	if old.Mark != 0 && len(u.each) > 1 {
		w.on, w.unsure = 0, 1<<len(u.each)-1
	}
	for i, text := range format1Memo(old.Memo, len(u.Changed)) {
		if len(w.values) == 0 {
			w.values = make([]memory, len(u.Changed))
		}
		w.values[i] = memory{ref.DigestOf(text), inherited}
	}
}

func (d *deadbandStep) inherit(_ Turn, last *lastPassed, old Format1Slot) {
	for i, text := range format1Memo(old.Memo, len(d.fields)) {
		if len(last.fields) == 0 {
			last.fields = make([]rememberedField, len(d.fields))
		}
		last.fields[i].memory = memory{ref.DigestOf(text), inherited}
		if number, ok := ref.ParseNumber(text); ok && len(d.Changes) > 0 {
			var r reading
			r.addNumber(&level{}, number)
			last.fields[i] = rememberedField{memory{r.digest, known}, []rememberedNumber{{amount: number.Detach()}}}
		}
	}
}

func (Replays) inherit(_ Turn, s *seen, old Format1Slot) {
	for _, text := range format1Memo(old.Memo, 2) { // the last replay, then the last live message
		s.last = memory{ref.DigestOf(text), inherited}
	}
}

// format1Memo yields the known ones of a memo's values, by position. Each is two bytes of
// its length plus one, then its bytes; an unknown one is two zero bytes.
func format1Memo(memo string, values int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, rest := 0, memo; i < values && len(rest) >= 2; i++ {
			length := min(int(rest[0])|int(rest[1])<<8, len(rest)-1)
			rest = rest[2:]
			if length == 0 {
				continue
			}
			if !yield(i, rest[:length-1]) {
				return
			}
			rest = rest[length-1:]
		}
	}
}

// fingerprint returns what is equal for equal texts only, and short however long the text is.
func fingerprint(text string) string {
	if len(text) < sha256.Size {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return string(sum[:])
}

// confirm replaces an inherited memory with now, if that is of the same text. A long
// text was stored as a hash, so this had to wait until it came again.
func (m *memory) confirm(t Turn, text string, now memory) {
	if m.status == inherited && m.digest == ref.DigestOf(fingerprint(text)) {
		*m = now
		t.Changed()
	}
}

func format1Text(field *ref.Reference, m *Item) string {
	text, fault := field.Text(&m.Message)
	if fault.Failed() {
		return m.Payload + "\x00" // which no remembered field can have been
	}
	return text
}

// format1Text returns the text that format 1 compared for one of the fields.
func (d *deadbandStep) format1Text(field int, m *Item) string {
	payload := ref.PayloadValue(m.Payload)
	switch {
	case len(d.Ignore) == 0:
		return format1Text(&d.Fields[field], m)
	case payload.Kind != ref.Object:
		return "text " + m.Payload
	}
	var members []string
	whole := ref.WholePayload()
	gjson.Parse(payload.Text).ForEach(func(name, value gjson.Result) bool {
		if member := whole.Member(name.Str); !slices.ContainsFunc(d.Ignore, func(r ref.Reference) bool { return r.Same(&member) }) {
			if value.Type == gjson.JSON {
				value = gjson.Get(value.Raw, "@ugly")
			}
			members = append(members, strconv.Quote(name.Str)+":"+value.Raw)
		}
		return true
	})
	slices.Sort(members)
	return strings.Join(members, ",")
}
