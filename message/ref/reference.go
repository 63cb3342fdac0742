// Package ref reads values out of messages: references such as deviceId or
// topic.1, and templates that hold them in braces.
package ref

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"weir/message"
)

type source uint8

const (
	jsonField source = iota
	wholePayload
	topicLevel
	topicTail // the whole topic is the tail from level 0
)

// Reference names a JSON field, the payload, or levels of the topic.
type Reference struct {
	text   string
	source source
	level  int
	path   Path
	id     unique.Handle[string] // of path
}

var (
	levelPattern   = regexp.MustCompile(`^topic\.(\d{1,5})(:?)$`)
	bracketPattern = regexp.MustCompile(`\[(\d+|\*|'[^']*'|"[^"]*")\]`)
)

// Parse reads a reference. Its errors offer the right spelling.
func Parse(text string) (Reference, error) {
	r := Reference{text: text}
	if dotted := fromJSONPath(text); dotted != text {
		return r, fmt.Errorf("%q is JSONPath; write %s", text, dotted)
	}
	switch level := levelPattern.FindStringSubmatch(text); {
	case text == "":
		return r, errors.New("the reference is empty; name a field such as deviceId, or topic, topic.1 or payload")
	case text == "payload":
		r.source = wholePayload
	case text == "topic":
		r.source = topicTail
	case level != nil:
		r.source = topicLevel
		if level[2] != "" {
			r.source = topicTail
		}
		r.level, _ = strconv.Atoi(level[1]) // five digits at most
	case strings.HasPrefix(text, "topic."):
		return r, fmt.Errorf("%q is no topic level; write topic.1 for one level, topic.1: for the rest, "+
			"or payload.%s for a JSON field", text, text)
	default:
		var err error
		if r.path, err = parsePath(strings.TrimPrefix(text, "payload.")); err != nil {
			return r, fmt.Errorf("%q %w", text, err)
		}
		r.id = r.path.identity()
	}
	return r, nil
}

// ParseField is Parse for a place where no template may stand.
func ParseField(text string) (Reference, error) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return Reference{}, fmt.Errorf("braces belong in templates; write %q", strings.Trim(text, "{}"))
	}
	return Parse(text)
}

// fromJSONPath respells JSONPath as a reference and leaves other text alone.
func fromJSONPath(text string) string {
	if text == "$" {
		return "payload"
	}
	dotted := bracketPattern.ReplaceAllStringFunc(text, func(index string) string {
		return "." + strings.ReplaceAll(strings.Trim(index, `[]'"`), ".", `\.`)
	})
	if strings.HasPrefix(text, "[") && dotted != text {
		dotted = strings.TrimPrefix(dotted, ".")
	}
	return strings.TrimPrefix(dotted, "$.")
}

// WholePayload returns the reference payload.
func WholePayload() Reference { return Reference{text: "payload", source: wholePayload} }

// String returns the reference as it was written.
func (r Reference) String() string { return r.text }

// MarshalText implements encoding.TextMarshaler.
func (r Reference) MarshalText() ([]byte, error) { return []byte(r.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Reference) UnmarshalText(text []byte) (err error) {
	*r, err = Parse(string(text))
	return err
}

// ReadsPayload reports whether the value comes from the payload and not the topic.
func (r *Reference) ReadsPayload() bool { return r.source == jsonField || r.source == wholePayload }

// Path returns the way from the payload to a JSON field. It is empty for anything else.
func (r *Reference) Path() Path { return r.path }

// Member returns the reference to a member or an index of the payload or field r.
func (r *Reference) Member(name string) Reference { return r.extend(named(name), name) }

// First returns the reference to the first member of the payload or field r.
func (r *Reference) First() Reference { return r.extend(Segment{first: true}, "*") }

func (r *Reference) extend(s Segment, name string) Reference {
	parent, path := r.text, append(slices.Clip(r.path), s)
	if r.source == wholePayload {
		parent = ""
	}
	return Reference{text: spellMember(parent, name), path: path, id: path.identity()}
}

// Same reports whether both refer to the same thing, however they are spelt.
func (r *Reference) Same(other *Reference) bool {
	return r.source == other.source && r.level == other.level && r.id == other.id
}

// Holds reports whether inner is r, or lies within it.
func (r *Reference) Holds(inner *Reference) bool {
	if !r.ReadsPayload() || !inner.ReadsPayload() {
		return r.Same(inner)
	}
	return len(r.path) <= len(inner.path) && slices.Equal(r.path, inner.path[:len(r.path)])
}

// Text is Reader.Text for a single use.
func (r *Reference) Text(m *message.Message) (string, Fault) { return (*Reader)(nil).Text(r, m) }

// Number returns the value, if it is a finite number.
func (r *Reference) Number(m *message.Message) (Number, bool) {
	text, _ := r.Text(m) // which is empty at a fault
	return ParseNumber(text)
}

func (r *Reference) outsideJSON(m *message.Message) Value {
	if r.source == wholePayload {
		return PayloadValue(m.Payload)
	}
	rest := m.Topic
	for range r.level {
		var more bool
		_, rest, more = strings.Cut(rest, "/")
		if !more && !r.isEmptyTail(m.Topic) {
			return Value{}
		}
	}
	if r.source == topicLevel {
		rest, _, _ = strings.Cut(rest, "/")
	}
	return Value{Text, rest}
}

// isEmptyTail reports whether r is the levels after a topic's last, as topic.2: is for a/b, which a/b/# matches.
func (r *Reference) isEmptyTail(name string) bool {
	return r.source == topicTail && r.level == strings.Count(name, "/")+1
}
