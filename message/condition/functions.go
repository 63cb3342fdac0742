package condition

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"

	"weir/message/clock"
)

// functions are what the rewriter calls. Their names cannot clash with a user's.
// Where they cannot tell, they return Unknown.
var functions = map[string]func(args []value) value{
	"$read": func(args []value) value {
		in, _ := args[0].(*input)
		use, _ := args[1].(*Use)
		return read(in.reader.Value(&use.Field, &in.message))
	},
	"$wide":   wide,
	"$narrow": narrow,
	"$age":    age,
	"$number": func(args []value) value { return asNumber(args[0]) },
	"$%":      remainder,

	"$==": known(equal),
	"$!=": known(func(a, b value) bool { return !equal(a, b) }),
	"$in": known(isIn),
	"$<":  ordering(runtime.Less),
	"$<=": ordering(runtime.LessOrEqual),
	"$>":  ordering(runtime.More),
	"$>=": ordering(runtime.MoreOrEqual),

	"$truth": func(args []value) value { return truthOf(args[0]).value() },
	"$not":   func(args []value) value { return (-truthOf(args[0])).value() },
	"$any":   func(args []value) value { return most(args[0], 1).value() },
	"$all":   func(args []value) value { return (-most(args[0], -1)).value() },
	"$none":  func(args []value) value { return (-most(args[0], 1)).value() },
}

func age(args []value) value {
	in, _ := args[0].(*input)
	use, _ := args[1].(*Use)
	now := in.around.Wall()
	at, readable := clock.ParseTime(in.reader.Value(&use.Field, &in.message).Text, now.Location(), 0)
	if !readable {
		return Unknown
	}
	return now.Sub(at).Seconds()
}

func truthOf(v value) Truth {
	switch holds, isBool := v.(bool); {
	case !isBool:
		return Unknown
	case holds:
		return True
	}
	return False
}

func (t Truth) value() value {
	if t == Unknown {
		return Unknown
	}
	return t == True
}

// most returns the largest of a list's truths, each multiplied by sign.
func most(list value, sign Truth) Truth {
	largest := False
	items, _ := list.([]value)
	for _, item := range items {
		largest = max(largest, sign*truthOf(item))
	}
	return largest
}

func isUnknown(v value) bool {
	_, unknown := v.(Truth)
	return unknown
}

func known(test func(a, b value) bool) func([]value) value {
	return func(args []value) value {
		if slices.ContainsFunc(args, isUnknown) {
			return Unknown
		}
		return test(args[0], args[1])
	}
}

func ordering(test func(a, b value) bool) func([]value) value {
	return func(args []value) value {
		a, b := args[0], args[1]
		if a == nil || b == nil || isNumber(a) != isNumber(b) {
			return Unknown
		}
		return test(a, b)
	}
}

func remainder(args []value) value {
	if !isNumber(args[0]) || !isNumber(args[1]) || runtime.ToFloat64(args[1]) == 0 {
		return Unknown
	}
	a, wholeA := args[0].(int)
	if b, wholeB := args[1].(int); wholeA && wholeB {
		return a % b
	}
	return math.Mod(runtime.ToFloat64(args[0]), runtime.ToFloat64(args[1]))
}

func equal(a, b value) bool {
	if isNumber(a) || isNumber(b) {
		a, b = asNumber(a), asNumber(b)
	}
	return runtime.Equal(a, b)
}

func isIn(item, collection value) bool {
	switch items := collection.(type) {
	case []value:
		return slices.ContainsFunc(items, func(other value) bool { return equal(item, other) })
	case []int:
		return slices.ContainsFunc(items, func(other int) bool { return equal(item, other) })
	}
	return runtime.In(item, collection)
}
