package condition

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// expr counts in Go's int. On a 32-bit machine that cannot even hold a time in milliseconds, so floats stand in for it there.
const intIsNarrow = bits.UintSize < 64

// widenLiterals spells the whole numbers that no int holds as floats.
func widenLiterals(source string) string {
	if !intIsNarrow {
		return source
	}
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports an error
	text := []rune(source)
	for _, token := range slices.Backward(tokens) {
		whole, err := strconv.ParseInt(token.Value, 0, 64)
		if token.Kind == lexer.Number && err == nil && whole > math.MaxInt32 {
			text = slices.Replace(text, token.From, token.To, []rune(strconv.FormatInt(whole, 10)+".0")...)
		}
	}
	return string(text)
}

// preventOverflow has a sum, a difference or a product worked out in floats, and made an int again where that fits.
func preventOverflow(node *ast.Node, n *ast.BinaryNode) {
	if !intIsNarrow || (n.Operator != "+" && n.Operator != "-" && n.Operator != "*") {
		return
	}
	a, isLiteral := literalNumber(n.Left)
	b, areLiterals := literalNumber(n.Right)
	if isLiteral && areLiterals && (math.Abs(a)+1)*(math.Abs(b)+1) < math.MaxInt32 { // it keeps its type for the check
		return
	}
	ast.Patch(&n.Left, call("$wide", n.Left))
	ast.Patch(node, call("$narrow", n))
}

func wide(args []value) value {
	if whole, isWhole := args[0].(int); isWhole {
		return float64(whole)
	}
	return args[0]
}

func narrow(args []value) value {
	if x, isFloat := args[0].(float64); isFloat && x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32 {
		return int(x)
	}
	return args[0]
}
