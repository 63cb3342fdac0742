package ref

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// Path leads to a value in a JSON payload. Following it reads no more of the
// payload than it must and validates none of it.
type Path []segment

type segment struct {
	query string // one member name or index, escaped for gjson
	first bool   // the first member, whatever its name
}

// Member returns the path to a member or index of what p leads to.
func (p Path) Member(name string) Path {
	return append(p[:len(p):len(p)], segment{query: gjson.Escape(name)})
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
			path = append(path, segment{first: true})
			name.Reset()
		default:
			path = path.Member(name.String())
			name.Reset()
		}
	}
	return path, nil
}

// Find returns the value at p, which does not exist if the payload lacks it.
func (p Path) Find(payload string) gjson.Result {
	value := gjson.Result{Type: gjson.JSON, Raw: jsonBody(payload)}
	if value.Raw == "" {
		return gjson.Result{}
	}
	for _, s := range p {
		switch {
		case value.Type != gjson.JSON:
			return gjson.Result{}
		case s.first:
			value = firstMember(value)
		default:
			value = gjson.Get(value.Raw, s.query)
		}
	}
	return value
}

func firstMember(container gjson.Result) (first gjson.Result) {
	container.ForEach(func(_, member gjson.Result) bool {
		first = member
		return false
	})
	return first
}

// IsJSON reports whether payload starts as a JSON object or array does.
func IsJSON(payload string) bool { return jsonBody(payload) != "" }

// jsonBody returns payload from its opening bracket, or "" if it starts with
// none. Left alone, gjson would search plain text for a bracket.
func jsonBody(payload string) string {
	if payload != "" && payload[0] == '{' {
		return payload
	}
	body := strings.TrimLeft(payload, " \t\r\n\uFEFF")
	if body == "" || (body[0] != '{' && body[0] != '[') {
		return ""
	}
	return body
}

func scalarText(value gjson.Result) (string, *Cause) {
	switch {
	case value.Type == gjson.String:
		return value.Str, nil
	case value.Type == gjson.JSON:
		return "", NotScalar
	case value.Type != gjson.Null:
		return value.Raw, nil
	case value.Exists():
		return "", Null
	default:
		return "", Missing
	}
}
