package ref

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind says what sort of thing a Value is.
type Kind uint8

// The kinds of value.
const (
	// Absent is what a message lacks.
	Absent Kind = iota
	// Nothing is JSON's null.
	Nothing
	// Text is a JSON string, a topic, or a payload that is no JSON object or array.
	Text
	// Numeric is whatever else stands unquoted in JSON, nan too.
	Numeric
	Boolean
	Object
	Array
)

// Value is something found in a message, with which it shares memory.
type Value struct {
	Kind Kind
	// Text is a string's contents, or anything else as it was written.
	Text string
}

// String shows the value to people, cut short and with any text quoted.
func (v Value) String() string {
	switch v.Kind {
	case Absent:
		return "missing"
	case Object:
		return "an object"
	case Array:
		return "an array"
	case Nothing, Boolean:
		return v.Text
	default:
	}
	if n, ok := v.Number(); ok && n.Unit() == "" {
		return n.String()
	}
	return fmt.Sprintf("%.60q", v.Text)
}

// Nested reports whether the value is an object or an array.
func (v Value) Nested() bool { return v.Kind >= Object }

// Number returns the number that the value holds, bare or as text.
func (v Value) Number() (Number, bool) {
	if v.Kind != Text && v.Kind != Numeric {
		return Number{}, false
	}
	return ParseNumber(v.Text)
}

// PayloadValue returns the whole of a payload as a value.
func PayloadValue(payload string) Value {
	switch body := jsonBody(payload); {
	case body == "":
		return Value{Text, payload}
	case body[0] == '{':
		return Value{Object, body}
	default:
		return Value{Array, body}
	}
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

func valueOf(found gjson.Result) Value {
	switch found.Type {
	case gjson.String:
		return Value{Text, found.Str}
	case gjson.Number:
		return Value{Numeric, found.Raw}
	case gjson.True, gjson.False:
		return Value{Boolean, found.Raw}
	case gjson.JSON:
		return PayloadValue(found.Raw)
	}
	switch found.Raw {
	case "":
		return Value{}
	case "null":
		return Value{Nothing, found.Raw}
	}
	return Value{Numeric, found.Raw} // gjson takes nan for null
}
