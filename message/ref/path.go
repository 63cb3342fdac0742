package ref

import (
	"errors"
	"strconv"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
)

// Path leads to a value in a JSON payload. Following it reads no more of the
// payload than it must and validates none of it.
type Path []Segment

// Segment is one step of a Path: a member by its name or index, or the first member.
type Segment struct {
	name  string
	index int    // the name as an array's index, or -1
	query string // the name, escaped for gjson; empty for the first member
	first bool
}

func named(name string) Segment {
	index, err := strconv.Atoi(name)
	if err != nil {
		index = -1
	}
	return Segment{name: name, index: index, query: gjson.Escape(name)}
}

// Matches reports whether the segment leads to the member.
func (s *Segment) Matches(m *Member) bool {
	switch {
	case s.first:
		return m.Index == 0
	case m.InArray:
		return m.Index == s.index
	}
	return m.Name == s.name
}

func parsePath(text string) (Path, error) {
	var path Path
	var name strings.Builder
	for i := 0; i <= len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\.`):
			name.WriteByte('.')
			i++
		case i < len(text) && text[i] != '.':
			name.WriteByte(text[i])
		case name.Len() == 0:
			return nil, errors.New(`has an empty part; separate names with one dot, and write \. for a dot in a name`)
		case name.String() == "*":
			path = append(path, Segment{first: true})
			name.Reset()
		default:
			path = append(path, named(name.String()))
			name.Reset()
		}
	}
	return path, nil
}

// identity is equal for equal paths only.
func (p Path) identity() unique.Handle[string] {
	var text []byte
	for _, s := range p {
		text = strconv.AppendBool(strconv.AppendQuote(text, s.name), s.first)
	}
	return unique.Make(string(text))
}

func (p Path) find(payload string) Value {
	value := PayloadValue(payload)
	for i := range p {
		if !value.Nested() {
			return Value{}
		}
		value = p[i].follow(value)
	}
	return value
}

// follow scans the plain members that most payloads consist of, in half the time that
// gjson takes. That is better at passing over what is nested, escaped or malformed.
func (s *Segment) follow(container Value) Value {
	members := Scanner{plainOnly: true}
	for members.Start(container); members.Next(); {
		if s.Matches(&members.Member) {
			return members.Value
		}
	}
	switch {
	case !members.broken:
		return Value{}
	case s.first:
		return firstMember(container.Text)
	}
	return valueOf(gjson.Get(container.Text, s.query))
}

func firstMember(container string) (first Value) {
	gjson.Result{Type: gjson.JSON, Raw: container}.ForEach(func(_, member gjson.Result) bool {
		first = valueOf(member)
		return false
	})
	return first
}
