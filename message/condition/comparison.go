package condition

import (
	"cmp"
	"math"

	"github.com/expr-lang/expr/ast"

	"weir/message/ref"
)

// comparison is a leaf that holds one field against a number or nil, as most alarms do.
// It settles the usual values at a fraction of what running the leaf's program costs.
type comparison struct {
	// outcomes are for a value below the limit, equal to it, and above it. Against nil, any value is above.
	outcomes [3]Truth
	limit    float64
	isNil    bool
}

var outcomes = map[string][3]Truth{
	"<": {True, False, False}, "<=": {True, True, False}, "==": {False, True, False},
	">": {False, False, True}, ">=": {False, True, True}, "!=": {True, False, True},
}

// exactFloats bounds the whole numbers that a float64 tells apart.
const exactFloats = 1 << 53

// asComparison takes a leaf before it is rewritten, and returns nil for any other form.
func asComparison(node ast.Node) *comparison {
	n, isBinary := node.(*ast.BinaryNode)
	if !isBinary || !isField(n.Left) {
		return nil
	}
	truths, compares := outcomes[n.Operator]
	limit, isNumber := literalNumber(n.Right)
	_, isNil := n.Right.(*ast.NilNode)
	if compares && ((isNumber && math.Abs(limit) < exactFloats) || (isNil && truths[0] == truths[2])) {
		return &comparison{truths, limit, isNil}
	}
	return nil
}

func isField(node ast.Node) bool {
	if member, isMember := node.(*ast.MemberNode); isMember {
		_, constant := memberName(member.Property)
		return constant && !member.Method && isField(member.Node)
	}
	name, isName := node.(*ast.IdentifierNode)
	return isName && name.Value == "payload"
}

func literalNumber(node ast.Node) (x float64, isNumber bool) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return float64(n.Value), true
	case *ast.FloatNode:
		return n.Value, true
	case *ast.UnaryNode:
		x, isNumber = literalNumber(n.Node)
		return -x, isNumber && n.Operator == "-"
	}
	return 0, false
}

// settle reports false for a value that it leaves to the program.
func (c *comparison) settle(v ref.Value) (_ Truth, settled bool) {
	switch {
	case c.isNil && (v.Kind == ref.Absent || v.Kind == ref.Nothing):
		return c.outcomes[1], true
	case c.isNil && v.Kind != ref.Numeric:
		return c.outcomes[2], true
	case v.Kind != ref.Numeric && v.Kind != ref.Text:
		return Unknown, false
	}
	number, isNumber := ref.ParseNumber(v.Text)
	if c.isNil {
		return c.outcomes[2], isNumber
	}
	return c.outcomes[1+cmp.Compare(number.Float(), c.limit)], isNumber && math.Abs(number.Float()) < exactFloats
}
