package condition

import (
	"slices"
	"strconv"

	"github.com/expr-lang/expr/vm/runtime"
	"github.com/tidwall/gjson"

	"weir/message/ref"
)

// value is what expr computes with. Its type is known only at run time.
type value = any

// maxDepth bounds the work of decoding a nested value; what lies deeper is nil.
const maxDepth = 16

// read returns the value at path. A payload that is no JSON object or array is
// its own text.
func read(payload string, path ref.Path) value {
	if len(path) == 0 && !ref.IsJSON(payload) {
		return payload
	}
	return decode(path.Find(payload), maxDepth)
}

func decode(json gjson.Result, depth int) value {
	switch {
	case json.Type == gjson.String:
		return json.Str
	case json.IsBool():
		return json.Bool()
	case json.Type == gjson.Number:
		return parseNumber(json.Raw)
	case depth > 0 && json.IsArray():
		items := []value{}
		json.ForEach(func(_, item gjson.Result) bool {
			items = append(items, decode(item, depth-1))
			return true
		})
		return items
	case depth > 0 && json.IsObject():
		members := map[string]value{}
		json.ForEach(func(name, member gjson.Result) bool {
			members[name.Str] = decode(member, depth-1)
			return true
		})
		return members
	}
	return nil
}

// parseNumber returns an int where that keeps every digit, else a float64, or
// nil for what is no finite number.
func parseNumber(text string) value {
	n, ok := ref.ParseNumber(text)
	if !ok {
		return nil
	}
	if whole, err := strconv.Atoi(n.String()); err == nil {
		return whole
	}
	return n.Float()
}

// asNumber turns numeric text into its number and leaves the rest alone.
func asNumber(v value) value {
	if text, ok := v.(string); ok {
		if n := parseNumber(text); n != nil {
			return n
		}
	}
	return v
}

func isNumber(v value) bool {
	switch v.(type) {
	case int, float64:
		return true
	}
	return false
}

func equal(a, b value) bool {
	if isNumber(a) || isNumber(b) {
		a, b = asNumber(a), asNumber(b)
	}
	return runtime.Equal(a, b)
}

func contains(collection, item value) bool {
	switch items := collection.(type) {
	case []value:
		return slices.ContainsFunc(items, func(other value) bool { return equal(item, other) })
	case []int:
		return slices.ContainsFunc(items, func(other int) bool { return equal(item, other) })
	}
	return runtime.In(item, collection)
}
