package condition

import (
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"weir/message/ref"
)

// The functions that the rewriter calls. Their names cannot clash with a user's.
const (
	readFunction   = "$read"
	numberFunction = "$number"
	equalFunction  = "$equal"
	memberFunction = "$member"
)

// rewriter turns payload.a.b into a read of that one field, and lets numeric
// text count as a number. expr shows it each node after the node's children.
type rewriter struct {
	paths []ref.Path
	reads map[ast.Node]ref.Path
}

func newRewriter() *rewriter { return &rewriter{reads: map[ast.Node]ref.Path{}} }

func (r *rewriter) functions() []expr.Option {
	return []expr.Option{
		expr.Function(readFunction, func(args ...value) (value, error) {
			payload, _ := args[0].(string)
			index, _ := args[1].(int)
			return read(payload, r.paths[index]), nil
		}),
		expr.Function(numberFunction, func(args ...value) (value, error) {
			return asNumber(args[0]), nil
		}),
		expr.Function(equalFunction, func(args ...value) (value, error) {
			return equal(args[0], args[1]), nil
		}),
		expr.Function(memberFunction, func(args ...value) (value, error) {
			return contains(args[1], args[0]), nil
		}),
	}
}

// Visit implements ast.Visitor.
func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "payload" {
			r.read(node, nil)
		}
	case *ast.MemberNode:
		path, isRead := r.reads[n.Node]
		if name, constant := memberName(n.Property); isRead && constant && !n.Method {
			r.read(node, path.Member(name))
		}
	case *ast.ChainNode:
		if _, isRead := r.reads[n.Node]; isRead {
			*node = n.Node
		}
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			numeric(&n.Node)
		}
	case *ast.BuiltinNode:
		switch n.Name {
		case "abs", "ceil", "floor", "round", "min", "max":
			for i := range n.Arguments {
				numeric(&n.Arguments[i])
			}
		case "string", "lower", "upper", "trim", "trimPrefix", "trimSuffix", "split", "replace",
			"indexOf", "hasPrefix", "hasSuffix", "fromJSON":
			for i := range n.Arguments {
				r.textual(&n.Arguments[i])
			}
		}
	case *ast.BinaryNode:
		r.binary(node, n)
	}
}

func (r *rewriter) binary(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "contains", "startsWith", "endsWith", "matches":
		r.textual(&n.Left)
	case "in":
		ast.Patch(node, call(memberFunction, n.Left, n.Right))
	case "==", "!=":
		r.matchLiteral(&n.Left, &n.Right)
		r.matchLiteral(&n.Right, &n.Left)
		test := call(equalFunction, n.Left, n.Right)
		if n.Operator == "!=" {
			test = &ast.UnaryNode{Operator: "!", Node: test}
		}
		ast.Patch(node, test)
	case "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "**", "^":
		if !isText(n.Left) && !isText(n.Right) {
			numeric(&n.Left)
			numeric(&n.Right)
		}
	}
}

func (r *rewriter) read(node *ast.Node, path ref.Path) {
	ast.Patch(node, call(readFunction, rawPayload(), &ast.IntegerNode{Value: len(r.paths)}))
	r.paths = append(r.paths, path)
	r.reads[*node] = path
}

// textual makes a use of the whole payload mean its text, even if that is JSON.
func (r *rewriter) textual(node *ast.Node) (wasWholePayload bool) {
	path, isRead := r.reads[*node]
	if !isRead || len(path) > 0 {
		return false
	}
	ast.Patch(node, rawPayload())
	return true
}

// matchLiteral compares the whole payload as text with a string or a boolean.
func (r *rewriter) matchLiteral(operand, literal *ast.Node) {
	switch l := (*literal).(type) {
	case *ast.StringNode:
		r.textual(operand)
	case *ast.BoolNode:
		if r.textual(operand) {
			ast.Patch(literal, &ast.StringNode{Value: strconv.FormatBool(l.Value)})
		}
	}
}

func numeric(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NilNode:
	case *ast.IdentifierNode:
		// Wrapping would hide from the type check that topic is no number.
		if n.Value != "topic" {
			ast.Patch(node, call(numberFunction, n))
		}
	default:
		ast.Patch(node, call(numberFunction, n))
	}
}

func isText(node ast.Node) bool {
	if sum, ok := node.(*ast.BinaryNode); ok && sum.Operator == "+" {
		return isText(sum.Left) || isText(sum.Right)
	}
	_, ok := node.(*ast.StringNode)
	return ok
}

func memberName(property ast.Node) (name string, constant bool) {
	switch p := property.(type) {
	case *ast.StringNode:
		return p.Value, true
	case *ast.IntegerNode:
		return strconv.Itoa(p.Value), true
	}
	return "", false
}

func rawPayload() ast.Node { return &ast.IdentifierNode{Value: "$raw"} }

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}
