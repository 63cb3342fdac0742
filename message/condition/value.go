package condition

import (
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"weir/message/ref"
)

// value is what expr computes with. Its type is known only at run time.
type value = any

// maxDepth bounds the work of decoding a nested value; what lies deeper is nil.
const maxDepth = 16

// read returns what expr makes of a value. A payload that is no JSON object or
// array is its own text.
func read(v ref.Value) value {
	switch v.Kind {
	case ref.Text:
		return v.Text
	case ref.Boolean:
		return v.Text == "true"
	case ref.Numeric:
		return parseNumber(v.Text)
	case ref.Object, ref.Array:
		return decode(gjson.Parse(v.Text), maxDepth)
	default:
		return nil
	}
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
	if n.Float() != math.Trunc(n.Float()) {
		return n.Float()
	}
	if math.Abs(n.Float()) < math.MaxInt32 {
		return int(n.Float())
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
