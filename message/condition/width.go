package condition

import (
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// expr counts in Go's int. On a 32-bit machine that cannot even hold a time in milliseconds, so floats stand in for it there.
const intIsNarrow = bits.UintSize < 64

// widenLiterals spells the whole numbers that no int holds as floats.
func widenLiterals(source string) string {
	tokens, err := lexer.Lex(file.NewSource(source))
	if !intIsNarrow || err != nil { // the parser reports that
		return source
	}
	text := []rune(source)
	for _, token := range slices.Backward(tokens) {
		if _, err := strconv.Atoi(token.Value); token.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) && !strings.ContainsAny(token.Value, ".eE") {
			text = slices.Insert(text, token.To, '.', '0')
		}
	}
	return string(text)
}

// widenOperand keeps a sum, a difference or a product from overflowing.
func widenOperand(n *ast.BinaryNode) {
	if !intIsNarrow || (n.Operator != "+" && n.Operator != "-" && n.Operator != "*") {
		return
	}
	if literal, isLiteral := n.Left.(*ast.IntegerNode); isLiteral { // it keeps its type for the check
		ast.Patch(&n.Left, &ast.FloatNode{Value: float64(literal.Value)})
	} else {
		ast.Patch(&n.Left, call("$wide", n.Left))
	}
}

func wide(args []value) value {
	if whole, isWhole := args[0].(int); isWhole {
		return float64(whole)
	}
	return args[0]
}
