// Package condition evaluates expr expressions over a message's payload and
// topic. A condition reads only the fields that it names, so a payload need not
// be valid JSON elsewhere. What cannot be evaluated is unknown, not false.
package condition

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"weir/message/ref"
)

// Condition is an expression, compiled. It never changes.
//
// expr stops at the first thing that it cannot evaluate. So the logic at the top is
// kept out of it, as a tree with a program for each leaf.
type Condition struct {
	source string
	logic  logic
	// operands are those of the logic; program and uses belong to a leaf.
	operands []*Condition
	program  *vm.Program
	uses     []*Use
	// comparison is set for a leaf that has that form.
	comparison *comparison
}

type logic uint8

const (
	leaf logic = iota
	or
	and
	not
	ifThenElse
)

// Use is a field that a condition reads.
type Use struct {
	Field ref.Reference
	// Number says that only a number will do.
	Number bool
	// MayLack says that the field stands under ??, or is compared with nil.
	MayLack bool
}

// Parse checks and compiles source.
func Parse(source string) (*Condition, error) {
	source = strings.TrimSpace(source)
	spelt, err := respell(source)
	if err != nil {
		return nil, err
	}
	c, err := compile(widenLiterals(spelt))
	if err != nil {
		if located, ok := errors.AsType[*file.Error](err); ok {
			err = errors.New(located.Message)
			if spelt == source {
				err = fmt.Errorf("%w at column %d", err, located.Column+1)
			}
		}
		return nil, fmt.Errorf("%w; write a condition over payload and topic, such as payload.temperature > 80", err)
	}
	c.source = source
	return c, nil
}

type builder struct {
	rewriter
	config *conf.Config
	source file.Source
}

func compile(source string) (*Condition, error) {
	config := conf.New(&scope{})
	for name, function := range functions {
		expr.Function(name, func(args ...value) (value, error) { return function(args), nil })(config)
	}
	config.Disabled["now"] = true // it would make a replay differ from a live run
	delete(config.Builtins, "now")
	tree, err := parser.ParseWithConfig(source, config)
	if err != nil {
		return nil, err
	}
	b := builder{rewriter{reads: map[ast.Node]*Use{}}, config, tree.Source}
	return b.build(tree.Node)
}

func (b *builder) build(node ast.Node) (*Condition, error) {
	logic, operands := split(node)
	if logic == leaf {
		return b.buildLeaf(node)
	}
	c := &Condition{logic: logic}
	for _, operand := range operands {
		built, err := b.build(operand)
		if err != nil {
			return nil, err
		}
		c.operands = append(c.operands, built)
	}
	return c, nil
}

func split(node ast.Node) (logic, []ast.Node) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if isNegation(n) {
			return not, []ast.Node{n.Node}
		}
	case *ast.ConditionalNode:
		return ifThenElse, []ast.Node{n.Cond, n.Exp1, n.Exp2}
	case *ast.BinaryNode:
		switch n.Operator {
		case "||", "or":
			return or, []ast.Node{n.Left, n.Right}
		case "&&", "and":
			return and, []ast.Node{n.Left, n.Right}
		}
	}
	return leaf, nil
}

func (b *builder) buildLeaf(node ast.Node) (*Condition, error) {
	comparison := asComparison(node)
	ast.Walk(&node, &b.rewriter)
	if b.err != nil {
		return nil, b.err
	}
	tree := &parser.Tree{Node: node, Source: b.source}
	// Only the check expects a bool: the compiler would turn nil into false.
	b.config.Expect, b.config.ExpectAny = reflect.Bool, true
	_, err := checker.Check(tree, b.config)
	b.config.Expect = reflect.Invalid
	if err != nil {
		return nil, err
	}
	program, err := compiler.Compile(tree, b.config)
	return &Condition{program: program, uses: b.usesIn(node), comparison: comparison}, err
}

// String returns the condition as it was written.
func (c *Condition) String() string { return c.source }

// Same reports whether two conditions are written alike, but for spaces.
func (c *Condition) Same(other *Condition) bool {
	return strings.ReplaceAll(c.source, " ", "") == strings.ReplaceAll(other.source, " ", "")
}

// MarshalText implements encoding.TextMarshaler.
func (c *Condition) MarshalText() ([]byte, error) { return []byte(c.source), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Condition) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*c = *parsed
	}
	return err
}

// Alternatives returns the operands of an outermost ||, or else the condition itself.
func (c *Condition) Alternatives() []*Condition {
	if c.logic != or {
		return []*Condition{c}
	}
	return slices.Concat(c.operands[0].Alternatives(), c.operands[1].Alternatives())
}

// Uses returns each field that the condition reads, once.
func (c *Condition) Uses() []Use { return c.appendUses(nil) }

func (c *Condition) appendUses(uses []Use) []Use {
	for _, operand := range c.operands {
		uses = operand.appendUses(uses)
	}
	for _, use := range c.uses {
		if i := slices.IndexFunc(uses, func(known Use) bool { return known.Field.Same(&use.Field) }); i >= 0 {
			uses[i].Number, uses[i].MayLack = uses[i].Number || use.Number, uses[i].MayLack || use.MayLack
		} else {
			uses = append(uses, *use)
		}
	}
	return uses
}
