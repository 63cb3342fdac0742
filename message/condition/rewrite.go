package condition

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"weir/message/ref"
)

// rewriter turns payload.a.b into a read of that one field, lets numeric text count
// as a number, and makes comparisons and logic three-valued. expr shows it each
// node after the node's children.
type rewriter struct {
	reads map[ast.Node]*Use
	err   error
}

// Visit implements ast.Visitor.
func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "payload" {
			r.read(node, ref.WholePayload())
		}
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.ChainNode:
		if r.reads[n.Node] != nil {
			*node = n.Node
		}
	case *ast.UnaryNode:
		if isNegation(n) {
			ast.Patch(node, call("$not", n.Node))
		} else {
			r.numeric(&n.Node, true)
		}
	case *ast.BuiltinNode:
		r.builtin(node, n)
	case *ast.CallNode:
		r.age(node, n)
	case *ast.BinaryNode:
		r.binary(node, n)
	}
}

func (r *rewriter) member(node *ast.Node, n *ast.MemberNode) {
	parent := r.reads[n.Node]
	name, constant := memberName(n.Property)
	switch {
	case parent == nil || !constant || n.Method:
	case name == firstMember:
		r.read(node, parent.Field.First())
	default:
		r.read(node, parent.Field.Member(name))
	}
}

// age keeps the read of its field, so that this still counts as a use.
func (r *rewriter) age(node *ast.Node, n *ast.CallNode) {
	if name, isName := n.Callee.(*ast.IdentifierNode); !isName || name.Value != "age" {
		return
	}
	if len(n.Arguments) != 1 || r.reads[n.Arguments[0]] == nil {
		r.err = errors.New("age takes one field that holds a time, as in age(payload.ts)")
		return
	}
	ast.Patch(node, call("$age", &ast.IdentifierNode{Value: "$input"}, &ast.ConstantNode{Value: r.reads[n.Arguments[0]]}, n.Arguments[0]))
}

func isAge(node ast.Node) bool {
	c, isCall := node.(*ast.CallNode)
	return isCall && c.Callee.String() == "$age"
}

// isDuration reports whether a node may be meant as one, as "10m" and duration("10m") are.
func isDuration(node ast.Node) bool {
	builtin, isBuiltin := node.(*ast.BuiltinNode)
	return isText(node) || (isBuiltin && builtin.Name == "duration")
}

func (r *rewriter) builtin(node *ast.Node, n *ast.BuiltinNode) {
	switch n.Name {
	case "abs", "ceil", "floor", "round", "min", "max":
		for i := range n.Arguments {
			r.numeric(&n.Arguments[i], false)
		}
	case "string", "lower", "upper", "trim", "trimPrefix", "trimSuffix", "split", "replace",
		"indexOf", "hasPrefix", "hasSuffix", "fromJSON":
		for i := range n.Arguments {
			r.textual(&n.Arguments[i])
		}
	case "any", "all", "none":
		ast.Patch(node, call("$"+n.Name, &ast.BuiltinNode{Name: "map", Arguments: n.Arguments}))
	}
}

func (r *rewriter) binary(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "contains", "startsWith", "endsWith", "matches":
		r.textual(&n.Left)
	case "in":
		ast.Patch(node, call("$in", n.Left, n.Right))
	case "==", "!=":
		r.matchLiteral(&n.Left, &n.Right)
		r.matchLiteral(&n.Right, &n.Left)
		ast.Patch(node, call("$"+n.Operator, n.Left, n.Right))
	case "??":
		r.exempt(*node)
	case "||", "or":
		ast.Patch(node, shortCircuit("$any", true, n))
	case "&&", "and":
		ast.Patch(node, shortCircuit("$all", false, n))
	case "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "**", "^":
		r.arithmetic(node, n)
	}
}

func (r *rewriter) arithmetic(node *ast.Node, n *ast.BinaryNode) {
	if (isAge(n.Left) && isDuration(n.Right)) || (isDuration(n.Left) && isAge(n.Right)) {
		r.err = errors.New("age is a number of seconds; for 10 minutes write age(payload.ts) > 600")
	}
	if isTopic(n.Left) || isTopic(n.Right) {
		return // so that the type check sees that the topic is no number
	}
	if !isText(n.Left) && !isText(n.Right) {
		mayBeTexts := strings.ContainsAny(n.Operator, "<>+") && !isLiteralNumber(n.Left) && !isLiteralNumber(n.Right)
		r.numeric(&n.Left, !mayBeTexts)
		r.numeric(&n.Right, !mayBeTexts)
		preventOverflow(node, n)
	}
	if function := "$" + n.Operator; functions[function] != nil {
		ast.Patch(node, call(function, n.Left, n.Right))
	}
}

// shortCircuit leaves the right side alone where the left one decides.
func shortCircuit(function string, decisive bool, n *ast.BinaryNode) ast.Node {
	return &ast.ConditionalNode{
		Cond: &ast.BinaryNode{Operator: "==", Left: call("$truth", n.Left), Right: &ast.BoolNode{Value: decisive}},
		Exp1: &ast.BoolNode{Value: decisive},
		Exp2: call(function, &ast.ArrayNode{Nodes: []ast.Node{n.Left, n.Right}}),
	}
}

func (r *rewriter) read(node *ast.Node, field ref.Reference) {
	use := &Use{Field: field}
	ast.Patch(node, call("$read", &ast.IdentifierNode{Value: "$input"}, &ast.ConstantNode{Value: use}))
	r.reads[*node] = use
}

// textual makes a use of the whole payload mean its text, even if that is JSON.
func (r *rewriter) textual(node *ast.Node) (wasWholePayload bool) {
	use := r.reads[*node]
	if use == nil || len(use.Field.Path()) > 0 {
		return false
	}
	ast.Patch(node, &ast.IdentifierNode{Value: "$raw"})
	return true
}

// matchLiteral compares the whole payload as text with a string or a boolean.
func (r *rewriter) matchLiteral(operand, literal *ast.Node) {
	switch l := (*literal).(type) {
	case *ast.NilNode:
		r.exempt(*operand)
	case *ast.StringNode:
		r.textual(operand)
	case *ast.BoolNode:
		if r.textual(operand) {
			ast.Patch(literal, &ast.StringNode{Value: strconv.FormatBool(l.Value)})
		}
	}
}

func (r *rewriter) numeric(node *ast.Node, needed bool) {
	if use := r.reads[*node]; use != nil && needed {
		use.Number = true
	}
	if !isLiteralNumber(*node) && !isTopic(*node) {
		ast.Patch(node, call("$number", *node))
	}
}

func (r *rewriter) exempt(node ast.Node) {
	for _, use := range r.usesIn(node) {
		use.MayLack = true
	}
}

// usesIn returns the reads that remain in a rewritten node.
func (r *rewriter) usesIn(node ast.Node) (uses []*Use) {
	ast.Find(node, func(n ast.Node) bool {
		if use := r.reads[n]; use != nil && !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
		return false
	})
	return uses
}

func isNegation(n *ast.UnaryNode) bool { return n.Operator == "!" || n.Operator == "not" }

func isTopic(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "topic"
}

func isLiteralNumber(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IntegerNode, *ast.FloatNode:
		return true
	case *ast.UnaryNode:
		return isLiteralNumber(n.Node)
	}
	return false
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

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}
