package ref

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"weir/message"
	"weir/message/topic"
)

// Template is text with references in braces.
type Template struct {
	text  string
	parts []part
}

// part is a reference or, without one, literal text.
type part struct {
	literal string
	ref     *Reference
	// standIn is used where the payload has no value for the reference. Without it, that is a fault.
	standIn string
}

// ParseTemplate reads a template.
func ParseTemplate(text string) (Template, error) {
	t := Template{text: text}
	for rest := text; rest != ""; {
		literal, inside, opened := strings.Cut(rest, "{")
		if strings.Contains(literal, "}") {
			return t, fmt.Errorf("%q has a } with no { before it", text)
		}
		if literal != "" {
			t.parts = append(t.parts, part{literal: literal})
		}
		if !opened {
			break
		}
		name, after, closed := strings.Cut(inside, "}")
		if !closed || strings.Contains(name, "{") {
			return t, fmt.Errorf("%q has a { that is not closed; write references in single braces, as in {topic}", text)
		}
		p, err := parsePart(name)
		if err != nil {
			return t, err
		}
		t.parts = append(t.parts, p)
		rest = after
	}
	return t, nil
}

// parsePart reads what stands between braces.
func parsePart(text string) (part, error) {
	name, standIn, hasStandIn := strings.Cut(text, "??")
	if hasStandIn {
		name, standIn = strings.TrimSpace(name), strings.Trim(standIn, ` "'`)
	}
	r, err := Parse(name)
	if err == nil && hasStandIn && (standIn == "" || !r.ReadsPayload()) {
		err = fmt.Errorf("{%s} is not accepted; write a field before ?? and a word after it, as in {channel ?? none}", text)
	}
	return part{ref: &r, standIn: standIn}, err
}

// ParseTopic reads a template whose literal text can stand in a topic.
func ParseTopic(text string) (Template, error) {
	t, err := ParseTemplate(text)
	if err != nil {
		return t, err
	}
	if err := topic.CheckName(t.Sketch(func(*Reference) string { return "x" })); err != nil {
		return t, fmt.Errorf("cannot publish to %q: %w", text, err)
	}
	return t, nil
}

// Key is a template that may also be written as one reference without braces.
type Key struct{ Template }

// ParseKey reads a key.
func ParseKey(text string) (Key, error) {
	if strings.Contains(text, "{") {
		t, err := ParseTemplate(text)
		return Key{t}, err
	}
	r, err := Parse(text)
	return Key{Template{text: text, parts: []part{{ref: &r}}}}, err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// Same reports whether both are the same text around the same references, however those are spelt.
func (t *Template) Same(other Template) bool {
	return slices.EqualFunc(t.parts, other.parts, func(a, b part) bool {
		return a.literal == b.literal && a.standIn == b.standIn && (a.ref == nil || a.ref.Same(b.ref))
	})
}

// String returns the template as it was written.
func (t Template) String() string { return t.text }

// MarshalText implements encoding.TextMarshaler, for topic templates.
func (t Template) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler, for topic templates.
func (t *Template) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTemplate(string(text))
	return err
}

// Sketch fills in the template with what value gives for each reference.
func (t *Template) Sketch(value func(*Reference) string) string {
	var text strings.Builder
	for _, p := range t.parts {
		if p.ref == nil {
			text.WriteString(p.literal)
		} else {
			text.WriteString(value(p.ref))
		}
	}
	return text.String()
}

// SketchOn fills in the template for a topic, with what unknown gives for each payload value and each level that the topic lacks.
// The topic may be a filter.
func (t *Template) SketchOn(name string, unknown func(*Reference) string) string {
	var text []byte
	for i, p := range t.parts {
		if p.ref == nil {
			text = append(text, p.literal...)
			continue
		}
		value, fault := p.ref.Text(&message.Message{Topic: name})
		switch isEmpty := p.ref.isEmptyTail(name); {
		case p.ref.ReadsPayload(), fault.Failed(), isEmpty && strings.HasSuffix(name, "#"):
			text = append(text, unknown(p.ref)...)
		case isEmpty:
			text = t.dropSlashBefore(i, text)
		default:
			text = append(text, value...)
		}
	}
	return string(text)
}

// dropSlashBefore takes what has been filled in up to a part.
func (t *Template) dropSlashBefore(part int, filled []byte) []byte {
	if part > 0 && strings.HasSuffix(t.parts[part-1].literal, "/") {
		return filled[:len(filled)-1]
	}
	return filled
}

// References returns the references, in order.
func (t *Template) References() (references []Reference) {
	for _, p := range t.parts {
		if p.ref != nil {
			references = append(references, *p.ref)
		}
	}
	return references
}

// Required returns the references that have no stand-in.
func (t *Template) Required() (references []Reference) {
	for _, p := range t.parts {
		if p.ref != nil && p.standIn == "" {
			references = append(references, *p.ref)
		}
	}
	return references
}

// Reach returns a filter that matches every topic that the template can give for a
// message whose topic matches the plain filter from, those starting with $ aside.
func (t *Template) Reach(from string) string {
	levels := strings.Split(t.SketchOn(from, func(r *Reference) string {
		if r.ReadsPayload() {
			return "+"
		}
		return "#" // the level may lie under a # of from
	}), "/")
	for i, level := range levels {
		if strings.Contains(level, "#") {
			// A # also matches no level at all, and then what follows it joins the level before.
			if i > 0 && level[0] == '#' && level != "#" {
				i--
			}
			return strings.Join(append(levels[:i], "#"), "/")
		}
		if strings.Contains(level, "+") {
			levels[i] = "+"
		}
	}
	return strings.Join(levels, "/")
}

// AppendText appends the template filled in with m's values as they are.
func (t *Template) AppendText(dst []byte, reader *Reader, m *message.Message) ([]byte, Fault) {
	return t.fill(dst, reader, m, false)
}

// Topic returns the template filled in as a topic, in which each payload value
// stays inside its level. It overwrites and reuses scratch.
func (t *Template) Topic(scratch []byte, reader *Reader, m *message.Message) ([]byte, Fault) {
	name, fault := t.fill(scratch[:0], reader, m, true)
	if !fault.Failed() && (len(name) == 0 || len(name) > topic.MaxLength) {
		fault = Fault{Cause: BadTopic, Subject: t.text}
	}
	return name, fault
}

func (t *Template) fill(dst []byte, reader *Reader, m *message.Message, escape bool) ([]byte, Fault) {
	for i, p := range t.parts {
		if p.ref == nil {
			dst = append(dst, p.literal...)
			continue
		}
		value, fault := reader.Text(p.ref, m)
		if fault.Failed() && p.standIn != "" {
			value, fault = p.standIn, Fault{}
		}
		switch {
		case fault.Failed():
			return dst, fault
		case value == "" && p.ref.isEmptyTail(m.Topic):
			dst = t.dropSlashBefore(i, dst)
		case escape:
			dst = appendEscaped(dst, value, p.ref.ReadsPayload())
		default:
			dst = append(dst, value...)
		}
	}
	return dst, Fault{}
}

// appendEscaped escapes what no topic may hold, which some brokers deliver all the same.
// It stops once the topic is too long, whatever is left of value.
func appendEscaped(name []byte, value string, oneLevel bool) []byte {
	const hex = "0123456789ABCDEF"
	plain := 0
	for plain < len(value) && plain <= topic.MaxLength && (value[plain]-'0' < 0x7F-'0' || (value[plain] == '/' && !oneLevel)) {
		plain++ // digits, letters and most punctuation
	}
	name, value = append(name, value[:plain]...), value[plain:]
	for value != "" && len(name) <= topic.MaxLength {
		r, size := utf8.DecodeRuneInString(value)
		if isForbidden(r, size) || (oneLevel && (r == '%' || r == '/' || (r == '$' && len(name) == 0))) {
			for i := range size {
				name = append(name, '%', hex[value[i]>>4], hex[value[i]&0xF])
			}
		} else {
			name = append(name, value[:size]...)
		}
		value = value[size:]
	}
	return name
}

func isForbidden(r rune, size int) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7F || r == '+' || r == '#'
	}
	return size == 1 || topic.Forbidden(r)
}
